"""The command that shows what a stage puts out."""

import json
import math
import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Exit, Option

from pipeline.errors import InputError
from pipeline.text import printable
from sapri.cli.options import ConfigFile, ModelFile, PixelSize, RunId, StartTime, StreamName
from sapri.cli.signals import INTERRUPTED, stopped_by_signals
from sapri.taps.finding import await_run, find_run

if TYPE_CHECKING:
    from sapri.taps.stream import Origin, Stream


class _Wishes(NamedTuple):
    as_json: bool
    png: Path | None
    save: Path | None
    messages: float
    turns: float
    seconds: float


def tap(
    stage: Annotated[str, Argument(metavar="STAGE", help="Such as acquisition, features or tactical.")],
    more: Annotated[list[Path] | None, Argument(metavar="", hidden=True)] = None,
    as_json: Annotated[bool, Option("--json", help="Print each message as a line of JSON.")] = False,
    png: Annotated[Path | None, Option(metavar="DIR", help="Draw a picture of each turn.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the messages, to replay them.")] = None,
    count: Annotated[int | None, Option(min=1, metavar="N", help="End after N messages.")] = None,
    turns: Annotated[int | None, Option(min=1, metavar="N", help="End after N turns, or N images.")] = None,
    seconds: Annotated[
        float | None, Option(min=0.001, metavar="N", help="End after N seconds of data.")
    ] = None,
    run: RunId = None,
    wait: Annotated[bool, Option("--wait", help="Wait for a chain to start.")] = False,
    inputs: Annotated[
        list[Path] | None,
        Option("--input", metavar="FILE...", help="Run the stage on a saved tap, or on what replay takes."),
    ] = None,
    config: ConfigFile = None,
    model: ModelFile = None,
    stream: StreamName = None,
    pixel_m: PixelSize = None,
    start: StartTime = None,
) -> None:
    """Watch, draw or save what a stage puts out. It takes files, or a chain, which it never slows."""
    from sapri.taps import live
    from sapri.taps.file import check_tap_path

    if inputs and (run or wait):
        raise InputError("--run and --wait apply to a running chain, not to --input")
    if not inputs and (more or config or model or stream or pixel_m or start):
        raise InputError("files, --config, --model, --stream, --pixel-m and --from need --input")
    if inputs and more and len(inputs) > 1:
        raise InputError(
            "give --input once before all the files, or before each, so that their order is clear"
        )
    paths = [*(inputs or ()), *(more or ())]
    if save:
        check_tap_path(save)
        if save.exists() and any(path.exists() and save.samefile(path) for path in paths):
            raise InputError(f"{save}: is the input, so it will not be overwritten")
    wishes = _Wishes(as_json, png, save, count or math.inf, turns or math.inf, seconds or math.inf)
    with stopped_by_signals() as stop:
        if paths:
            from sapri.taps.offline import play

            origin, messages = play(
                paths, stage, config, model, stream=stream, pixel_m=pixel_m, start=start, drawn=bool(png)
            )
            with closing(messages):
                _deliver(messages, origin, wishes, stop, live=False)
            raise Exit(INTERRUPTED if stop.is_set() else 0)
        if wait:
            print("Waiting for a chain.", file=sys.stderr, flush=True)
            await_run(stop)
        if not stop.is_set():
            directory = find_run(run)
            with closing(live.watch(directory, stage, drawn=bool(png))) as messages:
                next(messages)
                _deliver(messages, live.origin_of(directory, stage), wishes, stop, live=True)


def _deliver(messages: "Stream", origin: "Origin", wishes: _Wishes, stop: Event, *, live: bool) -> None:
    from sapri.describe import as_data, as_line
    from sapri.taps.file import saving
    from sapri.taps.stream import NOTES, Clock, Losses

    clock, losses, seen, album = Clock(), Losses(), 0, None
    if wishes.png:
        from sapri.taps.album import Album

        album = Album(wishes.png, origin)
    with ExitStack() as files:
        writer = files.enter_context(saving(wishes.save, origin)) if wishes.save else None
        for message in messages:
            clock.take(message)
            if stop.is_set() or clock.turns >= wishes.turns or clock.seconds > wishes.seconds:
                break
            losses.take(message)
            if writer:
                writer.add(message, clock.now_s)
            if album:
                album.add(message, clock.turns)
            if isinstance(message, NOTES):
                continue
            seen += 1
            if wishes.as_json or not (writer or album):
                line = json.dumps(as_data(message)) if wishes.as_json else printable(as_line(message))
                if not _print(line):
                    break
            if seen >= wishes.messages:
                break
    if album:
        album.draw()
        _tell(f"Pictures drawn in {wishes.png}: {album.pictures:,}.")
    if writer:
        remarks = "; ".join(losses.remarks()) or "it missed nothing"
        _tell(f"Saved a tap of {seen:,} messages in {wishes.save}: {remarks}.")
    elif live and losses.missed:
        _tell(f"sapri: too slow to see {losses.missed:,} of the messages")


def _print(line: str) -> bool:
    """Whether anyone still reads."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would fail to flush
        return False
    return True


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)
