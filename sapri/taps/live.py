"""Taps a running chain."""

import json
from contextlib import ExitStack, suppress
from dataclasses import asdict
from threading import Event

from pipeline.errors import InputError, RunError
from pipeline.files import write_whole
from pipeline.graph import RunReport
from pipeline.messages import End
from pipeline.remote import Tap
from pipeline.run_directory import RunDirectory
from sapri.config import Config
from sapri.recording.description import Description
from sapri.taps.stream import Companion, Gap, Lull, Origin, Stream

NOTICE = "settings.json"
QUEUE = 1024  # rides out the drawing of a picture, or a slow disk
NOTICE_LOOKS, NOTICE_EVERY_S = 200, 0.05


class Notice:
    """Leaves a run's settings and model beside its sockets, for taps to record."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._posted = False

    def show(self, report: RunReport) -> None:
        if report.directory and not self._posted:
            self._posted = True
            _, description, classes = Origin.of("", self._config)
            with suppress(OSError), write_whole(report.directory / NOTICE) as file:
                file.write(json.dumps([asdict(description), classes]).encode())


def origin_of(directory: RunDirectory, stage: str) -> Origin:
    for _ in range(NOTICE_LOOKS):
        with suppress(FileNotFoundError):
            description, classes = json.loads((directory.path / NOTICE).read_bytes())
            return Origin(stage, Description(**description), tuple(classes))
        if not directory.is_running():
            break
        Event().wait(NOTICE_EVERY_S)
    raise RunError(f"run {directory.run_id} does not tell its settings")


def check_stage(stage: str, stages: tuple[str, ...]) -> None:
    if stage == "harvester":
        raise InputError("the harvester puts out nothing to tap; `sapri inspect STORE` shows what it kept")
    if stage not in stages:
        others = ", ".join(each for each in stages if each != "harvester")
        raise InputError(f"no stage is called {stage!r}; there are {others}")


def watch(directory: RunDirectory, stage: str, *, drawn: bool = False) -> Stream:
    """It begins with a lull, once it has connected."""
    check_stage(stage, directory.stages)
    companion = Companion(stage, drawn=drawn)
    with ExitStack() as taps:
        tap = taps.enter_context(Tap(directory, stage, QUEUE))
        before = taps.enter_context(Tap(directory, companion.stage, QUEUE)) if companion.stage else None
        yield Lull()
        held, missed, begun = None, 0, False
        while (envelope := tap.take()) or directory.is_running():
            while before and (held := held or before.take(0)):
                if envelope and held.sent_s > envelope.sent_s:
                    break
                yield from companion.notes(held.message)
                held = None
            if not envelope:
                yield Lull()
                continue
            late = 0 if begun else envelope.sequence
            if late or tap.missed > missed:
                yield Gap(late, tap.missed - missed)
            missed, begun = tap.missed, True
            yield envelope.message
            if isinstance(envelope.message, End):
                return
