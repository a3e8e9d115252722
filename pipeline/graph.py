"""What a runner is given, and what it gives back."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.messages import Message
from pipeline.stage import Counters, Source, Stage

REPORT_EVERY_S = 0.1
LIVE_REPORT_EVERY_S = 0.5  # a live stage is mostly idle, so reports would be much of its work


@dataclass(frozen=True)
class Node:
    """A stage and the names of those that feed it. `build` runs in the stage's process, so it must pickle."""

    name: str
    build: Callable[[], Stage | Source]
    inputs: tuple[str, ...] = ()


class Graph:
    """One source, then stages, each listed after all that feed it.

    A `live` graph never waits for a slow or dead stage: it drops messages, and counts them.
    """

    def __init__(self, source: Node, *stages: Node, live: bool = False) -> None:
        known = {source.name}
        for node in stages:
            if node.name in known:
                raise ValueError(f"two stages are called {node.name}")
            if not node.inputs or not known.issuperset(node.inputs):
                raise ValueError(f"stage {node.name} must be fed by stages listed before it")
            known.add(node.name)
        self.live = live
        self.source = source
        self.stages = stages
        self.nodes = (source, *stages)

    def consumers(self, name: str) -> list[str]:
        return [node.name for node in self.stages if name in node.inputs]


@dataclass
class StageReport:
    pid: int
    busy_s: float = 0.0  # processor time of the work loop
    counters: Counters = field(default_factory=dict)
    snapshot: list[Message] = field(default_factory=list)
    messages: int = 0  # sent so far
    delay_s: float = 0.0  # the longest that a message waited for it, since its last report
    dropped: int = 0
    made_s: float = field(default_factory=time.monotonic)
    restarts: int = 0
    up: bool = True


@dataclass
class RunReport:
    stages: dict[str, StageReport] = field(default_factory=dict)  # those that are built so far
    started: bool = False
    wall_s: float = 0.0  # since the source started
    directory: Path | None = None  # where the taps are, if the run has any


Watcher = Callable[[RunReport], None]
