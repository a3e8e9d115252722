"""Runs a graph with a process for each stage, joined by ZeroMQ."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from threading import Event

from pipeline.errors import RunError
from pipeline.graph import REPORT_EVERY_S, Graph, RunReport, StageReport, Watcher
from pipeline.logs import write_log_line
from pipeline.run_directory import new_run_directory
from pipeline.worker import Assignment, Signal

DRAIN_TIMEOUT_S = 20.0
# Each stage is one of many processes; a pool of threads in each would only fight for the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_in_processes(
    graph: Graph, watch: Watcher = lambda _: None, stop: Event | None = None, *, verbose: bool = False
) -> RunReport:
    """Run to the end of the source, or until `stop` is set, and drain. `watch` sees the progress.

    A stage that fails or dies fails the run. However it ends, no process or socket is left.
    """
    with new_run_directory([node.name for node in graph.nodes]) as directory, ExitStack() as cleanup:
        children = [cleanup.enter_context(_spawn(node.name)) for node in graph.nodes]
        for child, node in zip(children, graph.nodes, strict=True):
            child.tell(Assignment(node, graph.consumers(node.name), directory, verbose))
        return _Supervisor(children, RunReport(directory=directory.path), watch).supervise(stop or Event())


@dataclass
class _Child:
    name: str
    process: subprocess.Popen[bytes]
    line: Connection
    drained: bool = False

    def tell(self, order: object) -> None:
        with suppress(ConnectionError):  # a death shows on reading, with its cause
            self.line.send(order)

    def hear(self) -> object:
        try:
            return self.line.recv()
        except (EOFError, ConnectionError):
            status = self.process.wait()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise RunError(f"stage {self.name} died ({cause})") from None


@contextmanager
def _spawn(name: str) -> Iterator[_Child]:
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from pipeline.worker import main; main()", name],
            stdin=theirs.fileno(),
            close_fds=False,  # a file may be one of the shell's, such as /dev/fd/63
            process_group=0,  # Ctrl-C reaches only the supervisor, which drains the stages in order
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    with ours, process:
        try:
            yield _Child(name, process, ours)
        finally:
            process.kill()


class _Supervisor:
    def __init__(self, children: list[_Child], report: RunReport, watch: Watcher) -> None:
        self._children = children
        self._report = report
        self._watch = watch
        self._start = self._watched = 0.0

    def supervise(self, stop: Event) -> RunReport:
        source = self._children[0]
        while len(self._report.stages) < len(self._children):
            if stop.is_set():
                return self._report
            self._listen()
        self._report.stages = {child.name: self._report.stages[child.name] for child in self._children}
        self._report.started, self._start = True, time.monotonic()
        source.tell(Signal.START)
        while self._undrained() and not stop.is_set():
            self._listen()
        source.tell(Signal.STOP)
        deadline = time.monotonic() + DRAIN_TIMEOUT_S
        while self._undrained():
            if time.monotonic() > deadline:
                raise RunError(f"stopped before these stages had drained: {', '.join(self._undrained())}")
            self._listen()
        self._watch(self._report)
        return self._report

    def _undrained(self) -> list[str]:
        return [child.name for child in self._children if not child.drained]

    def _listen(self) -> None:
        ready = wait([child.line for child in self._children], REPORT_EVERY_S)
        for child in self._children:
            if child.line in ready:
                self._take(child, child.hear())
        now = time.monotonic()
        if self._report.started:
            self._report.wall_s = now - self._start
        if now > self._watched + REPORT_EVERY_S:
            self._watched = now
            self._watch(self._report)

    def _take(self, child: _Child, news: object) -> None:
        match news:
            case StageReport():
                self._report.stages[child.name] = news
            case str():
                write_log_line(news)
            case Exception():
                raise news
            case Signal.DRAINED:
                child.drained = True
