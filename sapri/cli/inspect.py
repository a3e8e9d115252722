"""The command that says what a file holds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pipeline.errors import InputError
from pipeline.text import printable
from sapri.cli.options import AsJson, StreamName


def inspect(
    path: Annotated[Path, Argument(metavar="INPUT", help="A capture, raw CAT240, an image or a plot file.")],
    png: Annotated[Path | None, Option(metavar="FILE", help="Draw a turn of the video.")] = None,
    turn: Annotated[
        int | None, Option(min=0, metavar="N", help="Which turn; by default the first whole one.")
    ] = None,
    stream: StreamName = None,
    as_json: AsJson = False,
) -> None:
    """Say what a file holds, and draw a turn of its video."""
    from sapri import inspection

    if not png and turn is not None:
        raise InputError("--turn chooses what --png draws, so give that too")
    if png and (png.suffix.lower() != ".png"):
        raise InputError(f"{png}: the picture's name must end in .png")
    report = inspection.inspect(path, stream)
    if png:
        from sapri.pictures import draw_turn

        if not report["streams"]:
            raise InputError(f"{path}: holds no radar video to draw")
        turn, frames = inspection.one_turn(path, stream, turn)
        draw_turn(frames, f"{printable(path.name)}, turn {turn}", png)
    print(json.dumps(report) if as_json else "\n".join(map(printable, _lines(report))))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    if report["kind"] == "image":
        yield "{file}: an image of {width} x {height} pixels, with values up to {peak:g}".format_map(report)
    if report["kind"] == "plots":
        yield "{file}: {plots:,} plots in {scans:,} scans over {data_s:.0f} s".format_map(report)
    for stream in report["streams"]:
        ranges = ", ".join(f"{range_m / 1852:.3g}" for range_m in stream["ranges_m"])
        address = "" if stream["sender"] == "0.0.0.0" else " on {stream} from {sender}".format_map(stream)
        yield f"{report['file']}: {stream['format']} video{address}"
        yield "  Video     {spokes:,} spokes, {turns:,} whole turns, {data_s:.1f} s".format_map(stream)
        yield "  Cells     {cells} a spoke, {bits} bits".format_map(stream) + ", Doppler" * stream["doppler"]
        yield f"  Range     {ranges + ' NM' if ranges else 'unknown'}"
        yield "  Heading   true on {spokes_with_heading:,} spokes".format_map(stream)
        yield "  Sensors   {fixes:,} fixes of own ship, {ais_vessels:,} AIS vessels".format_map(stream)
        yield "  Skipped   {malformed:,} malformed, {incomplete:,} incomplete".format_map(stream)
