"""The memory as the stage uses it."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Shore, Video
from stages.segmentation.detection import Runs
from stages.segmentation.memory import spokes as by_spoke
from stages.segmentation.memory.grid import BEARINGS, BLOCK, Grid, carry_over, centred_corner, learn, new_grid
from stages.segmentation.memory.land import LAND, find_land
from stages.segmentation.memory.spokes import Fit, Known
from stages.segmentation.polar import EAST, HEADING, NORTH, TIME
from stages.segmentation.resolution import Optics

# Land that shows less than this share of what is expected has moved: a fix is missing, or has jumped.
LEAST_MATCH, MATCH_TURNS, FEWEST_LOOKS = 0.88, 4, 3


class Memory:
    def __init__(self) -> None:
        self._fit = np.zeros(1, Fit.dtype)[0]
        self._scale = 1.0, 1.0  # the reach and the cell, in metres
        self._own, self._north_up, self._match = 0j, True, 1.0
        self.known = _unsurveyed(new_grid(*self._scale, self._own))

    def forget(self) -> None:
        self._fit["error_deg"], self._fit["mean_deg"], self._match = 0.0, 0.0, 1.0
        self.known = _unsurveyed(new_grid(*self._scale, self._own))

    def set_scale(self, reach_m: float, optics: Optics) -> None:
        if (reach_m, optics.cell_m) != self._scale:
            self._scale = reach_m, optics.cell_m
            self._survey(self._moved(), optics)

    def take(
        self, runs: Runs, first: int, video: Video, spokes: Floats, rows: slice, shown: Flags, optics: Optics
    ) -> Runs:
        """The runs from `first` on lie in these rows. Returns all the runs, less the land in those."""
        if math.isnan(spokes[HEADING, rows.start]) == self._north_up:
            self._north_up = not self._north_up
            self.forget()
        return by_spoke.take(self.known, self._fit, runs, first, video, spokes, rows.start, shown, optics)

    def next_turn(self, spoke: Floats, optics: Optics) -> Shore:
        grid, kinds, swept = self.known
        self._own = complex(spoke[NORTH], spoke[EAST])
        self._match += (_match(grid, kinds) - self._match) / MATCH_TURNS
        if self._match < LEAST_MATCH:
            np.minimum(grid.looks, np.maximum(grid.looks // 2, FEWEST_LOOKS), out=grid.looks)
        learn(grid, self._own, self._scale[0], swept)
        if centred_corner(self._own / grid.square_m, len(grid.rate)) != grid.corner:
            grid = self._moved()
        return Shore(float(spoke[TIME]), self._north_up, self._survey(grid, optics))

    def _moved(self) -> Grid:
        grid = new_grid(*self._scale, self._own)
        carry_over(self.known.grid, grid)
        return grid

    def _survey(self, grid: Grid, optics: Optics) -> Floats:
        kinds, shore_m = find_land(grid, self._own, optics)
        self.known = Known(grid, kinds, np.zeros(BEARINGS, bool))
        return shore_m


def _unsurveyed(grid: Grid) -> Known:
    return Known(grid, np.zeros(grid.rate.shape, np.uint8), np.zeros(BEARINGS, bool))


@compiled
def _match(grid: Grid, kinds: Bytes) -> float:
    """How much of the land has shown in this turn, as a share of what was expected."""
    shown = expected = 1.0
    for top, left in np.argwhere(grid.active):
        for row in range(top * BLOCK, (top + 1) * BLOCK, 2):
            for column in range(left * BLOCK, (left + 1) * BLOCK, 2):
                if kinds[row, column] == LAND:
                    shown, expected = shown + (grid.now[row, column] > 0), expected + grid.rate[row, column]
    return shown / expected
