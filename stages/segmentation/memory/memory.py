"""The memory as the stage uses it."""

import cmath
import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Shore, Video
from stages.segmentation.detection import Runs
from stages.segmentation.memory import spokes as by_spoke
from stages.segmentation.memory.grid import (
    BEARINGS,
    BLOCK,
    Grid,
    carry_over,
    centred_corner,
    learn,
    new_grid,
    square_of,
)
from stages.segmentation.memory.land import LAND, RAIN, find_land
from stages.segmentation.memory.spokes import Fit, Known
from stages.segmentation.polar import EAST, HEADING, NORTH, TIME
from stages.segmentation.resolution import Optics

# Land that shows less than this share of what is expected has moved: a fix is missing, or has jumped.
LEAST_MATCH, MATCH_TURNS, FEWEST_LOOKS = 0.88, 4, 3
SETTLING_TURNS, SURVEY_TURNS = 8, 4  # the land is sought in every turn at first, and then this often


class Memory:
    def __init__(self) -> None:
        self._scale = 1.0, 1.0  # the reach and the cell, in metres
        self._own, self._north_up = 0j, True
        self.forget()

    def forget(self) -> None:
        self._fit, self._match, self._turns = np.zeros(1, Fit.dtype)[0], 1.0, 0
        self._aside: Grid | None = None  # the map of the ground, while there is no heading
        grid = new_grid(*self._scale, self._own)
        self.known = _known(grid, np.zeros_like(grid.looks))

    def set_scale(self, reach_m: float, optics: Optics) -> None:
        if (reach_m, optics.cell_m) != self._scale:
            self._scale, self._turns = (reach_m, optics.cell_m), 0
            self._survey(self._moved(), optics)

    def take(
        self, runs: Runs, first: int, video: Video, spokes: Floats, rows: slice, shown: Flags, optics: Optics
    ) -> Runs:
        """The runs from `first` on lie in these rows. Returns all the runs, less the land in those."""
        if math.isnan(spokes[HEADING, rows.start]) == self._north_up:
            self._north_up, known, aside = not self._north_up, self.known, self._aside
            self._own = complex(spokes[NORTH, rows.start], spokes[EAST, rows.start])
            self.forget()
            if not self._north_up:
                self._aside = known.grid
            elif aside:
                carry_over(aside, self.known.grid)
                self._survey(self.known.grid, optics)
        return by_spoke.take(self.known, self._fit, runs, first, video, spokes, rows.start, shown, optics)

    def next_turn(self, spoke: Floats, optics: Optics) -> Shore:
        grid, swept = self.known.grid, self.known.swept
        self._own, self._turns = complex(spoke[NORTH], spoke[EAST]), self._turns + 1
        self._match += (_match(self.known, self._own, self._scale[0]) - self._match) / MATCH_TURNS
        if self._match < LEAST_MATCH:
            np.minimum(grid.looks, np.maximum(grid.looks // 2, FEWEST_LOOKS), out=grid.looks)
            self._turns = 0
        learn(grid, self._own, self._scale[0], swept)
        swept[:] = False
        if centred_corner(self._own / grid.square_m, len(grid.rate)) != grid.corner:
            self._survey(self._moved(), optics)
        elif self._turns <= SETTLING_TURNS or self._turns % SURVEY_TURNS == 0:
            self._survey(grid, optics)
        return Shore(float(spoke[TIME]), self._north_up, _shore_m(self.known, self._own))

    def _moved(self) -> Grid:
        grid = new_grid(*self._scale, self._own)
        carry_over(self.known.grid, grid)
        return grid

    def _survey(self, grid: Grid, optics: Optics) -> None:
        self.known = _known(grid, find_land(grid, self._own, optics))


def _known(grid: Grid, kinds: Bytes) -> Known:
    return Known(grid, kinds, bool(kinds.max() < RAIN), np.zeros(BEARINGS, bool))


@compiled
def _match(known: Known, own: complex, reach_m: float) -> float:
    """How much of the land in view has shown in this turn, as a share of what was expected."""
    if known.is_open:
        return 1.0
    grid, shown, expected = known.grid, 1.0, 1.0
    for top, left in np.argwhere(grid.active):
        offset = (grid.corner + BLOCK * complex(top + 0.5, left + 0.5)) * grid.square_m - own
        is_swept = known.swept[int(math.degrees(cmath.phase(offset)) + 360) % BEARINGS]
        if not is_swept or abs(offset) > reach_m - BLOCK * grid.square_m:
            continue
        for row in range(top * BLOCK, (top + 1) * BLOCK, 2):
            for column in range(left * BLOCK, (left + 1) * BLOCK, 2):
                if known.kinds[row, column] == LAND:
                    shown, expected = shown + (grid.now[row, column] > 0), expected + grid.rate[row, column]
    return shown / expected


@compiled
def _shore_m(known: Known, own: complex) -> Floats:
    """The range of the nearest land in each degree of bearing."""
    shore_m, square_m = np.full(BEARINGS, np.inf), known.grid.square_m
    for bearing in range(0 if known.is_open else BEARINGS):
        step = cmath.rect(square_m, math.radians(bearing + 0.5))
        for ring in range(len(known.kinds) // 2 - BLOCK // 2):
            if known.kinds[square_of(known.grid, own + (ring + 0.5) * step)] == LAND:
                shore_m[bearing] = ring * square_m
                break
    return shore_m
