"""The command that scores the whole chain."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipeline.errors import InputError
from sapri.cli.options import AsJson, ConfigFile, ModelFile, StreamName, refuse_options

if TYPE_CHECKING:
    from sapri.config import Config
    from sapri.reports.score.mosaic import Mosaics
    from sapri.reports.score.run import Run


def score(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="A --targets file, or recordings to play without AIS.")
    ],
    truth: Annotated[
        Path | None,
        Option(metavar="FILE", help="The simulator's truth, or a CSV; by default the recording's AIS."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Draw tracks, truth and each fault, as an HTML page.")
    ] = None,
    video: Annotated[
        list[Path] | None, Option(metavar="RECORDING", help="Video for the report of a --targets file.")
    ] = None,
    model: ModelFile = None,
    config: ConfigFile = None,
    stream: StreamName = None,
    as_json: AsJson = False,
) -> None:
    """Score targets against truth, or a recording against its own AIS."""
    from sapri.cli.reporting import check_page_path, write_html
    from sapri.reports.score.assessment import Assessment
    from sapri.reports.score.files import is_json_lines, read_targets, read_truth
    from sapri.reports.score.mosaic import Mosaics
    from sapri.reports.score.overlap import common_span
    from sapri.taps.offline import quiet_settings

    first, settings = inputs[0], quiet_settings(config, model)
    name = first.name if len(inputs) == 1 else f"{len(inputs)} files"
    if report:
        check_page_path(report)
    vessels = read_truth(truth) if truth else None
    if len(inputs) == 1 and is_json_lines(first):
        refuse_options(first, "a targets file", model=model, stream=None if video else stream)
        if vessels is None:
            raise InputError(f"{first}: a targets file needs --truth; only a recording has its own AIS")
        if video and not report:
            raise InputError("--video is what --report draws on, so give that too")
        targets, mosaics = read_targets(first), []
        if video:
            run, settings = _play(
                video, stream, settings, Mosaics(drawn=True), recorded=not config, tracked=False
            )
            mosaics = run.mosaics
    else:
        refuse_options(first, "a recording, which is its own video", video=video)
        ground = Mosaics(drawn=bool(report)) if report or not truth else None
        run, settings = _play(inputs, stream, settings, ground, recorded=not config, tracked=True)
        targets, mosaics = run.targets, run.mosaics
    if vessels is None or truth is None:
        from sapri.reports.score.ais import against_ais

        found, figures = against_ais(run, settings, first)
    else:
        span_s = common_span(targets, vessels, first, truth)
        found = Assessment(targets, vessels, settings.alarms, span_s)
        figures = found.score().figures() | {"truth": "file"}
    if video and not any(each.overlaps(found.scans.start_s, found.scans.end_s) for each in mosaics):
        raise InputError(f"{video[0]}: has no video of the time that is scored")
    title = f"{name} against {truth.name if truth else 'AIS'}"
    if report:
        from sapri.reports.score.page import page

        write_html(page(title, figures, found, mosaics), report)
    if as_json:
        print(json.dumps(figures))
    else:
        _print(title, figures)


def _play(
    paths: list[Path],
    stream: str | None,
    settings: "Config",
    mosaics: "Mosaics | None",
    *,
    recorded: bool,
    tracked: bool,
) -> tuple["Run", "Config"]:
    from pipeline.logs import configure_logs, write_log_line
    from sapri.chain import radar_chain
    from sapri.cli.reporting import progress
    from sapri.inputs import playlist, replay_settings
    from sapri.reports.score.run import play

    def log_all_but_alarms(line: str) -> None:
        if "warning: alarm " not in line:
            write_log_line(line)

    files = playlist(paths, stream)
    if files.kind in ("image", "image tap"):
        raise InputError(f"{paths[0]}: images give no tracks to score")
    if files.saved:
        files.saved.check_feeds("tactical")
    settings = replay_settings(paths, settings, recorded=recorded)
    configure_logs(log_all_but_alarms, level="warning")
    with progress("Playing", 100) as advance:
        run = play(radar_chain(files.open, settings, kind=files.kind), mosaics, advance, tracked=tracked)
    return run, settings


def _print(title: str, figures: dict[str, Any]) -> None:
    from sapri.cli.reporting import WIDTH, aligned, say
    from sapri.reports.score import words

    say(title, words.extent(figures))
    for rows in filter(None, (words.holding(figures), words.faults(figures), words.confusion(figures))):
        say("", *aligned(rows, words=1))
    for note in words.notes(figures):
        say("", *textwrap.wrap(note, WIDTH))
