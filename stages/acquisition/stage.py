"""The acquisition stage: video from any source, in sectors, with own ship's heading and fixes."""

from collections.abc import Iterator

from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Source
from stages.acquisition.sectors import SectorCutter
from stages.acquisition.sensors.own_ship import Navigator
from stages.acquisition.turns import VideoTally
from stages.messages import Frame
from stages.settings import AcquisitionSettings

MAX_WAIT_S = 0.5


class Acquisition(Source):
    """Aligns a source's frames and re-cuts them into sectors. Fixes and other messages leave at once."""

    def __init__(self, source: Source, settings: AcquisitionSettings) -> None:
        self._source = source
        self._cutter = SectorCutter(settings.sector_deg)
        self._navigator = Navigator(settings)
        self._video = VideoTally()

    def __iter__(self) -> Iterator[Message]:
        for message in self._source:
            if not isinstance(message, Frame):
                if isinstance(message, Tick) and message.time_s - self._cutter.oldest_s > MAX_WAIT_S:
                    yield from self._with_site(self._cutter.flush())
                yield from self._navigator.take(message)
            elif len(message.time_s):
                self._video.add(message)
                if frame := self._navigator.align(message):
                    yield from self._navigator.steps()
                    yield from self._with_site(self._cutter.cut(frame))
        yield from self._with_site(self._cutter.flush())

    def wind_down(self) -> bool:
        return self._source.wind_down()

    def counters(self) -> Counters:
        # The source comes last, since it may know better.
        return self._video.counters() | self._navigator.counters() | self._source.counters()

    def snapshot(self) -> list[Message]:
        return self._navigator.snapshot()

    def inherit(self, snapshot: list[Message]) -> None:
        self._navigator.inherit(snapshot)

    def _with_site(self, sectors: Iterator[Frame]) -> Iterator[Message]:
        for sector in sectors:
            yield from self._navigator.site_fixes(float(sector.time_s[-1]))
            yield sector
