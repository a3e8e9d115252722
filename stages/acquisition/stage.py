"""The acquisition stage: video from any source, in sectors."""

import math
from collections.abc import Iterator

from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Source
from stages.acquisition.sectors import SectorCutter
from stages.acquisition.turns import TurnCounter
from stages.messages import Frame
from stages.settings import AcquisitionSettings

MAX_WAIT_S = 0.5


class Acquisition(Source):
    """Re-cuts a source's frames into sectors, and passes its other messages on at once."""

    def __init__(self, source: Source, settings: AcquisitionSettings) -> None:
        self._source = source
        self._cutter = SectorCutter(settings.sector_deg)
        self._turns = TurnCounter()
        self._spokes = 0
        self._first_s = self._last_s = 0.0

    def __iter__(self) -> Iterator[Message]:
        for message in self._source:
            if isinstance(message, Frame):
                self._count(message)
                if not math.isnan(message.cell_m):
                    yield from self._cutter.cut(message)
                continue
            if isinstance(message, Tick) and message.time_s - self._cutter.oldest_s > MAX_WAIT_S:
                yield from self._cutter.flush()
            yield message
        yield from self._cutter.flush()

    def counters(self) -> Counters:
        return self._source.counters() | {
            "spokes": self._spokes,
            "turns": self._turns.turns,
            "data_s": self._last_s - self._first_s,
        }

    def _count(self, frame: Frame) -> None:
        if not len(frame.time_s):
            return
        if not self._spokes:
            self._first_s = float(frame.time_s[0])
        self._last_s = float(frame.time_s[-1])
        self._spokes += len(frame.time_s)
        self._turns.add(frame.angle_deg)
