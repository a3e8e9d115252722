"""Cuts a stream of spokes into sectors."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from stages.messages import Frame

MAX_SPOKES = 8192
MAX_CELLS = 16 << 20
_PER_SPOKE = ("video", "time_s", "angle_deg", "heading_deg")


class SectorCutter:
    """Regroups spokes, and leaves their sequence as it is.

    A sector ends where the angle crosses a multiple of `sector_deg` or the bow, where the scale
    changes, and at MAX_SPOKES spokes or MAX_CELLS cells, so that a stopped antenna fills no memory.
    """

    def __init__(self, sector_deg: float) -> None:
        self._sector_deg = sector_deg
        self._held: list[Frame] = []
        self._spokes = 0

    @property
    def oldest_s(self) -> float:
        """The time of the first spoke that is held; NaN if there is none."""
        return float(self._held[0].time_s[0]) if self._held else np.nan

    def cut(self, frame: Frame) -> Iterator[Frame]:
        spokes, cells = frame.video.shape
        if not spokes:
            return
        if self._held and self._held[0].scale != frame.scale:
            yield from self.flush()
        before = self._held[-1].angle_deg[-1:] if self._held else frame.angle_deg[:1]
        angle_deg = np.concatenate((before, frame.angle_deg)) % 360
        sector = np.floor(angle_deg / self._sector_deg)
        begins = (sector[1:] != sector[:-1]) | (angle_deg[1:] < angle_deg[:-1] - 180)
        limit = max(min(MAX_SPOKES, MAX_CELLS // max(cells, 1)), 1)
        for index, (start, stop) in enumerate(pairwise([0, *np.flatnonzero(begins).tolist(), spokes])):
            if index:
                yield from self.flush()
            while start < stop:
                count = min(stop - start, limit - self._spokes)
                self._held.append(_rows(frame, slice(start, start + count)))
                self._spokes += count
                start += count
                if self._spokes == limit:
                    yield from self.flush()

    def flush(self) -> Iterator[Frame]:
        held, self._held, self._spokes = self._held, [], 0
        if len(held) == 1:
            yield held[0]
        elif held:
            columns = {name: np.concatenate([getattr(frame, name) for frame in held]) for name in _PER_SPOKE}
            fields: dict[str, Any] = vars(held[0]) | columns
            yield Frame(**fields)


def _rows(frame: Frame, rows: slice) -> Frame:
    return Frame(**vars(frame) | {name: getattr(frame, name)[rows] for name in _PER_SPOKE})
