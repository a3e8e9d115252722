"""Plays a recording on radar alone, and keeps what a score needs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from pipeline.graph import Graph
from pipeline.in_process import outputs_of
from pipeline.messages import Message
from pipeline.stage import Source
from sapri.chain import up_to
from sapri.reports.score.mosaic import NO_FIX, Mosaic, Mosaics
from sapri.reports.score.rows import TARGET, Table, table
from stages.messages import AisReport, Classified, Frame, OwnShip, Sweep, Targets
from stages.tactical.outputs.rows import target_rows


@dataclass
class Run:
    targets: Table = field(default_factory=lambda: table((), TARGET))
    reports: list[AisReport] = field(default_factory=list)
    fixes: list[OwnShip] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    mosaics: list[Mosaic] = field(default_factory=list)


class _WithoutAis(Source):
    def __init__(self, source: Source, withheld: list[AisReport]) -> None:
        self._source, self._withheld = source, withheld

    def __iter__(self) -> Iterator[Message]:
        for message in self._source:
            if isinstance(message, AisReport):
                self._withheld.append(message)
            else:
                yield message


def play(chain: Graph, mosaics: Mosaics | None, advance: Callable[[], None], *, tracked: bool) -> Run:
    """`advance` is called once for each percent. Unless `tracked`, only the video is read."""
    run, source = Run(), cast(Source, chain.source.build())
    radar_alone = replace(chain.source, build=lambda: _WithoutAis(source, run.reports))
    graph = up_to(Graph(radar_alone, *chain.stages), "tactical" if tracked else "acquisition")
    tables, percent = [run.targets], 0
    for stage, message in outputs_of(graph, {"acquisition", "combiner", "tactical"}):
        match stage, message:
            case "acquisition", OwnShip() as fix if math.isfinite(fix.north_m + fix.east_m):
                run.fixes.append(fix)
            case "acquisition", Frame() as frame:
                if mosaics:
                    mosaics.add(frame, run.fixes[-1] if run.fixes else NO_FIX)
                if percent < 100 * source.counters().get("progress", 0):
                    percent += 1
                    advance()
            case "combiner", Classified() as plots:
                run.sweeps.append(plots.sweep)
            case "tactical", Targets() as targets:
                tables.append(table(target_rows(targets), TARGET))
    return replace(run, targets=np.concatenate(tables), mosaics=mosaics.finish() if mosaics else [])
