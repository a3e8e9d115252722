"""Taps for Python programs."""

from collections.abc import Generator, Iterable
from contextlib import closing
from os import PathLike
from pathlib import Path
from threading import Event

import structlog

from pipeline.errors import InputError
from pipeline.logs import configure_logs
from pipeline.messages import Message
from sapri.taps.finding import await_run, find_run
from sapri.taps.live import check_stage, watch
from sapri.taps.offline import play
from sapri.taps.stream import NOTES, Gap, Stream

File = str | PathLike[str]


def tap(stage: str, *, run: str | None = None, wait: bool = False) -> Generator[Message]:
    """What a stage of a running chain puts out. A slow reader misses messages, and is warned on stderr."""
    _log_to_stderr()
    if wait:
        await_run(Event())
    directory = find_run(run)
    check_stage(stage, directory.stages)
    return _messages(watch(directory, stage), warn=True)


def replay(
    inputs: File | Iterable[File],
    stage: str = "tactical",
    *,
    config: File | None = None,
    model: File | None = None,
    stream: str | None = None,
    pixel_m: float | None = None,
    start: float | str | None = None,
) -> Generator[Message]:
    """All that a stage puts out for these files. The chain runs in this process, as far as it is read."""
    _log_to_stderr()
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else [Path(each) for each in inputs]
    if not paths:
        raise InputError("no file to replay")
    files = [Path(file) if file else None for file in (config, model)]
    start = None if start is None else str(start)
    _, messages = play(paths, stage, *files, stream=stream, pixel_m=pixel_m, start=start)
    return _messages(messages, warn=False)


def _messages(stream: Stream, *, warn: bool) -> Generator[Message]:
    with closing(stream):
        for message in stream:
            if not isinstance(message, NOTES):
                yield message
            elif warn and isinstance(message, Gap) and message.missed:
                structlog.get_logger().warning(f"the tap was too slow to see {message.missed:,} messages")


def _log_to_stderr() -> None:
    if not structlog.is_configured():
        configure_logs(level="warning")
