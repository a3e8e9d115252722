"""The process of one stage. Its standard input is a two-way line to the supervisor."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection
from threading import Event, Thread

import structlog

from pipeline.codec import WireError
from pipeline.edges import Inlet, Outlet
from pipeline.errors import InputError, RunError, blamed_on
from pipeline.graph import REPORT_EVERY_S, Node, StageReport
from pipeline.logs import configure_logs
from pipeline.messages import Command, End, Message
from pipeline.run_directory import RunDirectory
from pipeline.stage import Source, Stage

log = structlog.get_logger()


@dataclass(frozen=True)
class Assignment:
    node: Node
    consumers: list[str]
    directory: RunDirectory
    verbose: bool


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
        node, directory = self._assignment.node, self._assignment.directory
        # Kept on self: closing a socket before the sink has drained would lose what it queues.
        self._inlet = Inlet(directory.inlet(node.name))
        self._outlet = Outlet(directory, node.name, self._assignment.consumers)
        built = node.build()
        self._line.send(StageReport(os.getpid()))
        messages = self._produce(built) if isinstance(built, Source) else self._consume(built)
        start, reported = time.thread_time(), 0.0

        def report() -> None:
            busy_s = time.thread_time() - start
            self._line.send(StageReport(os.getpid(), busy_s, built.counters(), built.snapshot()))

        for message in messages:
            self._outlet.send(message)
            if time.monotonic() > reported + REPORT_EVERY_S:
                report()
                reported = time.monotonic()
        self._outlet.send(End())
        report()
        self._line.send(Signal.DRAINED)

    def _produce(self, source: Source) -> Iterator[Message]:
        self._orders[Signal.START].wait()
        for message in source.until(self._orders[Signal.STOP]):
            yield message
            yield from self._commands()

    def _commands(self) -> Iterator[Command]:
        while self._inlet.has_message():
            try:
                if not isinstance(command := self._inlet.receive(), Command):
                    raise WireError("not a command")
                yield command
            except WireError as error:
                log.warning("ignored a message on the control socket", cause=str(error))

    def _consume(self, stage: Stage) -> Iterator[Message]:
        for _ in self._assignment.node.inputs:
            while not isinstance(message := self._inlet.receive(), End):
                yield from stage.process(message)
        yield from stage.finish()


def main() -> None:
    line = Connection(0)
    try:
        Worker(line, line.recv()).run()
    except (EOFError, ConnectionError):
        os._exit(0)  # the supervisor has gone
