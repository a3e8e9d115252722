"""The process of one stage. Its standard input is a two-way line to the supervisor."""

import gc
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection
from threading import Event, Thread

import structlog

from pipeline.codec import WireError
from pipeline.edges import Inlet, Outlet
from pipeline.errors import InputError, RunError, blamed_on
from pipeline.graph import LIVE_REPORT_EVERY_S, REPORT_EVERY_S, Node, StageReport
from pipeline.logs import configure_logs
from pipeline.messages import Command, End, Message
from pipeline.run_directory import RunDirectory
from pipeline.stage import Source, Stage

OLDEST_S = 2.0  # a live stage skips a perishable message that has waited longer

log = structlog.get_logger()


@dataclass(frozen=True)
class Assignment:
    node: Node
    consumers: list[str]
    directory: RunDirectory
    verbose: bool
    live: bool
    earlier: StageReport | None = None  # the last report of the process that this one replaces


class Signal(Enum):
    """Besides these, a worker sends its reports, its log lines and the error that ended it."""

    START = auto()  # to the source
    STOP = auto()  # to the source: end the stream here
    DRAINED = auto()  # from each worker, once it has passed the end of the stream on


class Worker:
    def __init__(self, line: Connection, assignment: Assignment) -> None:
        self._line = line
        self._assignment = assignment
        self._orders = {Signal.START: Event(), Signal.STOP: Event()}
        self._skipped, self._delay_s, self._reported_s = 0, 0.0, 0.0
        self._report_every_s = LIVE_REPORT_EVERY_S if assignment.live else REPORT_EVERY_S

    def run(self) -> None:
        name = self._assignment.node.name
        configure_logs(self._line.send, level="debug" if self._assignment.verbose else "info")
        structlog.contextvars.bind_contextvars(stage=name)
        listener = Thread(target=self._obey, daemon=True)
        listener.start()
        try:
            with blamed_on(name):
                self._work()
        except (InputError, RunError) as error:
            log.debug("failed", exc_info=True)
            self._line.send(error)
        listener.join()

    def _obey(self) -> None:
        try:
            while True:
                self._orders[self._line.recv()].set()
        except (EOFError, OSError):
            os._exit(0)  # the run is over, or the supervisor was killed

    def _work(self) -> None:
        node, directory, live = self._assignment.node, self._assignment.directory, self._assignment.live
        if not live:  # fewer, longer turns on a core keep the caches warm
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        # Kept on self: closing a socket before the sink has drained would lose what it queues.
        self._inlet = Inlet(directory.inlet(node.name), live)
        self._outlet = Outlet(directory, node.name, self._assignment.consumers, live)
        self._built = built = node.build()
        if earlier := self._assignment.earlier:
            built.resume(earlier.counters)
            built.inherit(earlier.snapshot)
        gc.freeze()
        gc.enable()
        self._start_s = time.thread_time()
        self._report()
        for message in self._produce(built) if isinstance(built, Source) else self._consume(built):
            self._outlet.send(message)
            self._report_if_due()
        self._outlet.send(End())
        self._report()
        self._line.send(Signal.DRAINED)

    def _report_if_due(self) -> None:
        if time.monotonic() > self._reported_s + self._report_every_s:
            self._report()

    def _report(self) -> None:
        """Sent from the work loop, so that a hung stage falls silent."""
        report = StageReport(
            os.getpid(),
            time.thread_time() - self._start_s,
            self._built.counters(),
            self._built.snapshot(),
            self._outlet.sent,
            self._delay_s,
            self._skipped + self._outlet.dropped,
        )
        self._line.send(report)
        self._delay_s, self._reported_s = 0.0, time.monotonic()

    def _produce(self, source: Source) -> Iterator[Message]:
        self._orders[Signal.START].wait()
        for message in source.until(self._orders[Signal.STOP]):
            yield message
            yield from (command for command in self._commands() if not source.obey(command))

    def _commands(self) -> Iterator[Command]:
        while self._inlet.has_message():
            try:
                envelope = self._inlet.receive()
                if not (envelope and isinstance(envelope.message, Command)):
                    raise WireError("not a command")
                yield envelope.message
            except WireError as error:
                log.warning("ignored a message on the control socket", cause=str(error))

    def _consume(self, stage: Stage) -> Iterator[Message]:
        live, open_inputs = self._assignment.live, len(self._assignment.node.inputs)
        while open_inputs:
            self._report_if_due()
            if not (envelope := self._inlet.receive()):
                continue
            *_, message, sent_s = envelope
            waited_s = time.monotonic() - sent_s
            self._delay_s = max(self._delay_s, waited_s)
            if isinstance(message, End):
                open_inputs -= 1
            elif live and message.perishable and waited_s > OLDEST_S:
                self._skipped += 1
            else:
                yield from stage.process(message)
        yield from stage.finish()


def main() -> None:
    line = Connection(0)
    try:
        Worker(line, line.recv()).run()
    except (EOFError, ConnectionError):
        os._exit(0)  # the supervisor has gone
