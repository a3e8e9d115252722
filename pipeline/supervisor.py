"""Runs a graph with a process for each stage, joined by ZeroMQ."""

import math
import time
from dataclasses import replace
from multiprocessing.connection import wait
from threading import Event

import structlog

from pipeline.children import STARTING_PATIENCE, Child
from pipeline.errors import RunError
from pipeline.graph import REPORT_EVERY_S, Graph, Node, RunReport, StageReport, Watcher
from pipeline.logs import write_log_line
from pipeline.run_directory import RunDirectory, new_run_directory
from pipeline.stage import Collector
from pipeline.worker import Assignment, Signal

DRAIN_TIMEOUT_S = 20.0
LONGEST_BACK_OFF_S = 30.0
SETTLED_S = 60.0  # a stage that has lasted so long starts its back-off anew
RESPONSIVE_S = 2.0

log = structlog.get_logger()


def run_in_processes(
    graph: Graph, watch: Watcher = lambda _: None, stop: Event | None = None, *, verbose: bool = False
) -> RunReport:
    """Run to the end of the source, or until `stop` is set, and drain. `watch` sees the progress.

    A stage that fails or dies fails the run, unless the graph is live and has started: then the
    stage is started again while the others go on. However it ends, no process or socket is left.
    """
    with new_run_directory([node.name for node in graph.nodes]) as directory:
        supervisor = _Supervisor(graph, directory, watch, verbose)
        try:
            return supervisor.supervise(stop or Event())
        finally:
            for child in supervisor.children.values():
                child.end()


class _Supervisor:
    def __init__(self, graph: Graph, directory: RunDirectory, watch: Watcher, verbose: bool) -> None:
        self.children: dict[str, Child] = {}
        self._graph, self._watch = graph, watch
        self._assignments = {
            node.name: Assignment(node, graph.consumers(node.name), directory, verbose, graph.live)
            for node in graph.nodes
        }
        self._report = RunReport(directory=directory.path)
        self._earlier: dict[str, StageReport] = {}  # each restarted stage's last report before its end
        self._back_off_s = dict.fromkeys(self._assignments, 0.0)
        self._due_s: dict[str, float] = {}  # the stages that wait for their restart
        self._stand_ins: set[str] = set()
        self._start_s = self._watched_s = 0.0

    def supervise(self, stop: Event) -> RunReport:
        for name in self._assignments:
            self.children[name] = Child(name)
        for name, child in self.children.items():
            child.tell(self._assignments[name])
        while len(self._report.stages) < len(self.children):
            if stop.is_set():
                return self._report
            self._listen()
            for name, child in self.children.items():
                if self._graph.live and name not in self._report.stages and child.is_hung(STARTING_PATIENCE):
                    raise RunError(f"stage {name} hangs as it starts")
        self._report.stages = {name: self._report.stages[name] for name in self._assignments}
        self._report.started, self._start_s = True, time.monotonic()
        source = self._graph.source.name
        self.children[source].expect_news()
        self.children[source].tell(Signal.START)
        while not stop.is_set() and self._goes_on():
            self._listen()
            if self._graph.live:
                self._heal()
        self._drain(self.children.get(source))
        self._watch(self._report)
        return self._report

    def _goes_on(self) -> bool:
        """A live stage cannot be restarted once the end of the stream is on its way."""
        drained = [child.drained for child in self.children.values()]
        return not (any(drained) if self._graph.live else all(drained))

    def _drain(self, source: Child | None) -> None:
        if source:
            source.tell(Signal.STOP)
        deadline_s = time.monotonic() + DRAIN_TIMEOUT_S
        while undrained := [
            *self._due_s,
            *(name for name, each in self.children.items() if not each.drained),
        ]:
            if time.monotonic() > deadline_s:
                cause = f"stopped before these stages had drained: {', '.join(undrained)}"
                if not self._graph.live:
                    raise RunError(cause)
                log.warning(cause)
                return
            if self._graph.live:
                self._stand_in()
            self._listen()

    def _stand_in(self) -> None:
        """For a dead or hung stage, one that only ends its stream, so that the others can drain."""
        self._find_hung()
        while self._due_s:
            name, _ = self._due_s.popitem()
            self._stand_ins.add(name)
            self.children[name] = Child(name)
            self.children[name].tell(replace(self._assignments[name], node=Node(name, Collector)))

    def _listen(self) -> None:
        ready = wait([child.line for child in self.children.values()], REPORT_EVERY_S)
        for child in [child for child in self.children.values() if child.line in ready]:
            self._take(child, child.hear())
        now_s = time.monotonic()
        if self._report.started:
            self._report.wall_s = now_s - self._start_s
        if now_s > self._watched_s + REPORT_EVERY_S:
            self._watched_s = now_s
            self._watch(self._report)

    def _take(self, child: Child, news: object) -> None:
        match news:
            case StageReport() if child.name not in self._stand_ins:
                if earlier := self._earlier.get(child.name):
                    news.restarts, news.dropped = earlier.restarts, earlier.dropped + news.dropped
                self._report.stages[child.name] = news
            case str():
                write_log_line(news)
            case Exception() if self._graph.live and self._report.started:
                self._give_up(child, str(news))
            case Exception():
                raise news
            case Signal.DRAINED:
                child.drained = True

    def _find_hung(self) -> None:
        for name, child in list(self.children.items()):
            if child.silent_s > RESPONSIVE_S and not child.drained:
                self._report.stages[name].up = False
            if child.is_hung() and not child.line.poll():  # else it is this process that was held up
                self._give_up(child, f"stage {name} hangs")

    def _heal(self) -> None:
        self._find_hung()
        for name in [name for name, due_s in self._due_s.items() if due_s <= time.monotonic()]:
            del self._due_s[name]
            child = self.children[name] = Child(name)
            child.tell(replace(self._assignments[name], earlier=self._earlier[name]))
            child.tell(Signal.START)

    def _give_up(self, child: Child, cause: str) -> None:
        """What was queued for the stage is lost with it, so no message can crash it twice."""
        name, now_s = child.name, time.monotonic()
        self.children.pop(name).end()
        wait_s = self._back_off_s[name] if now_s - child.born_s < SETTLED_S else 0.0
        self._due_s[name] = now_s + wait_s
        self._back_off_s[name] = min(max(2 * wait_s, 0.25), LONGEST_BACK_OFF_S)
        last = self._report.stages[name]
        self._report.stages[name] = replace(
            last, up=False, restarts=last.restarts + 1, delay_s=math.nan, snapshot=[]
        )
        # One that fails as it is built has added nothing to what it inherited.
        snapshot = last.snapshot if last.pid == child.pid else self._earlier[name].snapshot
        self._earlier[name] = replace(self._report.stages[name], snapshot=snapshot)
        log.error(cause, restart_in_s=wait_s)
