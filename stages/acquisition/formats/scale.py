"""Keeps a stream on one range scale while its spokes differ by a few cells."""

import math
from collections.abc import Iterator

import numpy as np

from stages.acquisition.decoder import runs
from stages.messages import Bytes, Floats, Integers

MAX_CELLS = 2048
TOLERANCE = 0.005  # of range; neighbouring range settings differ by 10 % or more


class SteadyScale:
    """Echoes cannot be joined across a change of scale, so only a real change is let through.

    The cell size stays until a spoke's differs by more than TOLERANCE. Until then, spokes are
    padded with empty cells to the longest so far.
    """

    def __init__(self) -> None:
        self._cell_m = math.nan
        self._cells = 0

    def split(self, video: Bytes, cell_m: Floats, cells: Integers) -> Iterator[tuple[slice, Bytes, float]]:
        """The rows, video and cell size of each frame. A row of `video` is zero beyond its `cells`."""
        start = 0
        for run in runs(cell_m, cells):
            own_m, own_cells = float(cell_m[run.start]), int(cells[run.start])
            same = math.isclose(own_m, self._cell_m, rel_tol=TOLERANCE)
            if same and own_cells <= self._cells:
                continue
            yield from self._frame(video, slice(start, run.start))
            start = run.start
            self._cell_m, self._cells = self._cell_m if same else own_m, own_cells
        yield from self._frame(video, slice(start, len(video)))

    def _frame(self, video: Bytes, rows: slice) -> Iterator[tuple[slice, Bytes, float]]:
        if rows.start < rows.stop:
            missing = self._cells - video.shape[1]
            part = np.pad(video[rows], ((0, 0), (0, missing))) if missing > 0 else video[rows, : self._cells]
            yield rows, np.ascontiguousarray(part), self._cell_m
