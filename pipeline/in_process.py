"""Runs a whole graph in the calling process, with no sockets."""

import os
import time
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import cast

from threadpoolctl import ThreadpoolController, threadpool_limits

from pipeline.errors import blamed_on
from pipeline.graph import REPORT_EVERY_S, Graph, RunReport, StageReport, Watcher
from pipeline.messages import Message
from pipeline.stage import Source, Stage


def run_in_process(graph: Graph, watch: Watcher = lambda _: None, stop: Event | None = None) -> RunReport:
    """Run to the end of the source, or until `stop` is set, and drain. `watch` sees the progress."""
    run = _Run(graph, watch)
    # As in a stage's own process: threads would change the order of sums, and so the output.
    with threadpool_limits(1):
        return run.to_the_end(stop or Event())


def outputs_of(graph: Graph, stages: Collection[str]) -> Generator[tuple[str, Message]]:
    """What these stages put out, each with its sender. The graph runs only as far as it is read."""
    run = _Run(graph, lambda _: None, stages)
    pools, steps = ThreadpoolController(), run.steps(Event())
    going = True
    while going:
        with pools.limit(limits=1):  # but not while the caller works
            going = next(steps, False)
        yield from run.tapped
        run.tapped.clear()


class _Run:
    def __init__(self, graph: Graph, watch: Watcher, taps: Collection[str] = ()) -> None:
        self.tapped: list[tuple[str, Message]] = []
        self._taps = taps
        self._graph = graph
        self._watch = watch
        self._report = RunReport()
        self._consumers = {node.name: graph.consumers(node.name) for node in graph.nodes}
        self._built: dict[str, Stage | Source] = {}
        for node in graph.nodes:
            watch(self._report)
            with blamed_on(node.name):
                self._built[node.name] = node.build()
            self._report.stages[node.name] = StageReport(os.getpid())

    def to_the_end(self, stop: Event) -> RunReport:
        start = time.monotonic()
        for _ in self.steps(stop):
            if time.monotonic() - start > self._report.wall_s + REPORT_EVERY_S:
                self._publish(start)
        self._publish(start)
        return self._report

    def steps(self, stop: Event) -> Iterator[bool]:
        """Pauses after each of the source's messages has gone through."""
        source = self._graph.source.name
        messages = cast(Source, self._built[source]).until(stop)
        while True:
            with self._working(source):
                message = next(messages, None)
            if message is None:
                break
            self._deliver(source, [message])
            yield True
        for node in self._graph.stages:
            with self._working(node.name):
                rest = list(cast(Stage, self._built[node.name]).finish())
            self._deliver(node.name, rest)

    def _deliver(self, sender: str, messages: Iterable[Message]) -> None:
        for message in messages:
            if sender in self._taps:
                self.tapped.append((sender, message))
            for name in self._consumers[sender]:
                with self._working(name):
                    outputs = list(cast(Stage, self._built[name]).process(message))
                self._deliver(name, outputs)

    @contextmanager
    def _working(self, name: str) -> Iterator[None]:
        before = time.thread_time()
        with blamed_on(name):
            yield
        self._report.stages[name].busy_s += time.thread_time() - before

    def _publish(self, start: float) -> None:
        self._report.started = True
        self._report.wall_s = time.monotonic() - start
        for name, built in self._built.items():
            self._report.stages[name].counters = built.counters()
            self._report.stages[name].snapshot = built.snapshot()
        self._watch(self._report)
