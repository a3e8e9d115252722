"""The command that says what a file holds."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pipeline.errors import InputError
from pipeline.text import printable
from sapri.cli.options import AsJson, StartTime, StreamName
from stages.units import NAUTICAL_MILE_M


def inspect(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="A capture, raw CAT240, an image, a plot file, a tap, a harvest, or recordings.",
        ),
    ],
    png: Annotated[Path | None, Option(metavar="FILE", help="Draw a turn of the video.")] = None,
    turn: Annotated[
        int | None, Option(min=0, metavar="N", help="Which turn; by default the first whole one.")
    ] = None,
    stream: StreamName = None,
    start: StartTime = None,
    as_json: AsJson = False,
) -> None:
    """Say what a file holds, and draw a turn of its video."""
    from sapri import inspection
    from sapri.inputs import are_recordings
    from sapri.recording.source import start_time

    if not png and turn is not None:
        raise InputError("--turn chooses what --png draws, so give that too")
    if png and (png.suffix.lower() != ".png"):
        raise InputError(f"{png}: the picture's name must end in .png")
    path = paths[0]
    if are_recordings(paths):
        if stream:
            raise InputError(f"{path}: --stream does not apply to recordings")
        from_s = start_time(paths, start)
        report = inspection.inspect_recordings(paths, from_s)
        one_turn = partial(inspection.one_recorded_turn, paths, from_s)
    elif len(paths) > 1 or start is not None:
        raise InputError(f"{path}: several files, and --from, apply only to Sapri's own recordings")
    else:
        report = inspection.inspect(path, stream)
        one_turn = partial(inspection.one_turn, path, stream)
    if png:
        from sapri.pictures import draw_turn

        if report["kind"] == "tap":
            raise InputError(f"{path}: draw it with `sapri tap {report['stage']} --input FILE --png DIR`")
        if not (report["streams"] or report.get("spokes")):
            raise InputError(f"{path}: holds no radar video to draw")
        turn, frames = one_turn(turn)
        draw_turn(frames, f"{printable(path.name)}, turn {turn}", png)
    print(json.dumps(report) if as_json else "\n".join(map(printable, _lines(report))))


def _recording_lines(report: dict[str, Any]) -> Iterator[str]:
    more = f" and {len(report['files']) - 1:,} more" * (len(report["files"]) > 1)
    span = "from {start} to {end}".format_map(report) if report["start"] else "with no data"
    ranges = ", ".join(f"{range_m / NAUTICAL_MILE_M:.3g}" for range_m in report["ranges_m"])
    yield f"{report['file']}{more}: a recording {span}"
    yield "  Video     {spokes:,} spokes, {turns:,} whole turns, {data_s:.1f} s".format_map(report)
    yield f"  Range     {ranges + ' NM' if ranges else 'unknown'}"
    yield "  Sensors   {messages[own_ship]:,} fixes of own ship, {ais_vessels:,} AIS vessels".format_map(
        report
    )
    yield "  Commands  {messages[command]:,}".format_map(report)
    if report["model"]:
        yield "  Model     {model}, SHA-256 {model_sha256}".format_map(report)


def _lines(report: dict[str, Any]) -> Iterator[str]:
    if report["kind"] == "image":
        yield "{file}: an image of {width} x {height} pixels, with values up to {peak:g}".format_map(report)
    if report["kind"] == "plots":
        yield "{file}: {plots:,} plots in {scans:,} scans over {data_s:.0f} s".format_map(report)
    if report["kind"] == "tap":
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report["messages"].items())
        yield "{file}: a saved tap of {stage}, over {turns:g} turns and {data_s:.1f} s".format_map(report)
        yield f"  Messages  {kinds or 'none'}"
        yield f"  Missed    {'; '.join(report['remarks']) or 'nothing'}"
        yield "  Model     {model}, SHA-256 {model_sha256}".format_map(report)
    if report["kind"] == "harvest":
        types = ", ".join(
            f"{count:,} of {code or 'none'}" for code, count in report["vessels_by_type"].items()
        )
        yield "{file}: harvest of {echoes:,} echoes from {vessels:,} vessels in {data_s:,.0f} s".format_map(
            report
        )
        yield f"  AIS types {types or 'none'}"
        yield "  Lengths   known for {vessels_with_length:,} vessels".format_map(report)
        if report["range_m"]:
            yield "  Range     {range_m[0]:,.0f} to {range_m[1]:,.0f} m".format_map(report)
        yield "  Unknown   {unknown:,} echoes to review".format_map(report)
    if report["kind"] == "recording":
        yield from _recording_lines(report)
    for stream in report["streams"]:
        ranges = ", ".join(f"{range_m / NAUTICAL_MILE_M:.3g}" for range_m in stream["ranges_m"])
        address = "" if stream["sender"] == "0.0.0.0" else " on {stream} from {sender}".format_map(stream)
        yield f"{report['file']}: {stream['format']} video{address}"
        yield "  Video     {spokes:,} spokes, {turns:,} whole turns, {data_s:.1f} s".format_map(stream)
        yield "  Cells     {cells} a spoke, {bits} bits".format_map(stream) + ", Doppler" * stream["doppler"]
        yield f"  Range     {ranges + ' NM' if ranges else 'unknown'}"
        yield "  Heading   true on {spokes_with_heading:,} spokes".format_map(stream)
        yield "  Sensors   {fixes:,} fixes of own ship, {ais_vessels:,} AIS vessels".format_map(stream)
        yield "  Skipped   {malformed:,} malformed, {incomplete:,} incomplete".format_map(stream)
