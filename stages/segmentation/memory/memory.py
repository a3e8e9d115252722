"""The memory as the stage uses it."""

import cmath
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stages.compiled import compiled
from stages.messages import Flags, Floats, Shore, Video
from stages.segmentation.detection import Runs
from stages.segmentation.memory import spokes as by_spoke
from stages.segmentation.memory.grid import BEARINGS, Grid, carry_over, centred_corner, learn, new_grid, square_of
from stages.segmentation.memory.land import LAND, SHADOW, find_land
from stages.segmentation.memory.spokes import Fit, Known
from stages.segmentation.memory.tune import NOW
from stages.segmentation.polar import EAST, HEADING, NORTH, TIME
from stages.segmentation.resolution import Optics

FIXED_RATE, FIXED_LOOKS = 0.7, 4


class Memory:
    def __init__(self) -> None:
        self._fit = np.zeros(1, Fit.dtype)[0]
        self._scale = 0.0, 0.0
        self._own = 0j
        self._known: Known | None = None

    def set_scale(self, reach_m: float, optics: Optics) -> None:
        if (reach_m, optics.cell_m) != self._scale:
            self._scale, old = (reach_m, optics.cell_m), self._known
            grid = new_grid(*self._scale, self._own)
            if old:
                carry_over(old.grid, grid)
            self._survey(grid, optics)

    def take(self, runs: Runs, first: int, video: Video, spokes: Floats, top: int, last: int, optics: Optics) -> Runs:
        return by_spoke.take(self._known, self._fit, runs, first, video, spokes, top, last, optics, NOW[0])

    def next_turn(self, spoke: Floats, optics: Optics) -> Shore:
        grid, _, swept = self._known
        self._own = own = complex(spoke[NORTH], spoke[EAST])
        learn(grid, own, self._scale[0], swept, int(NOW[0].memory), NOW[0])
        if centred_corner(own / grid.square_m, len(grid.rate)) != grid.corner:
            old, grid = grid, new_grid(*self._scale, own)
            carry_over(old, grid)
        return Shore(float(spoke[TIME]), not math.isnan(spoke[HEADING]), self._survey(grid, optics))

    def recall(self, own: np.ndarray, sight: np.ndarray, extent: np.ndarray, peak: Floats, optics: Optics) -> tuple[Flags, Flags, Floats]:
        return _recall(self._known, own, sight, extent, peak, optics, NOW[0])

    def _survey(self, grid: Grid, optics: Optics) -> Floats:
        ashore, shore_m = find_land(grid, self._own, optics, NOW[0])
        self._known = Known(grid, ashore, np.zeros(BEARINGS, bool))
        return shore_m


@compiled
def _recall(known: Known, own, sight, extent, peak, optics, t) -> tuple[Flags, Flags, Floats]:
    fixed, ashore = np.empty((2, len(own)), np.bool_)
    rate, lasting, afloat = np.empty((3, len(own)))
    grid = known.grid
    for index in range(len(own)):
        square = square_of(known.grid, own[index] + sight[index])
        rate[index], ashore[index] = known.grid.rate[square], known.ashore[square] >= SHADOW
        fixed[index] = rate[index] >= FIXED_RATE and known.grid.looks[square] >= FIXED_LOOKS
        range_m = abs(sight[index]) + 1e-9
        blur = max(optics.pulse_m, math.radians(optics.beam_deg) * range_m, grid.square_m)
        lit = bright = 0
        for ray in range(24):
            way = cmath.rect(1.0, math.tau * (ray + 0.5) / 24)
            for step in range(4):
                gap = blur * (0.5 + t.around * step / 3)
                off = complex(way.real * (extent[index].real / 2 + gap), way.imag * (extent[index].imag / 2 + gap))
                square = square_of(grid, own[index] + sight[index] * (1 + off / range_m))
                lit += grid.rate[square]
                bright += grid.last[square] > t.bright * peak[index] and known.ashore[square] < SHADOW and known.ashore[square] != 2
        lasting[index], afloat[index] = lit / 96, bright / 96
    return fixed, ashore, rate, lasting, afloat
