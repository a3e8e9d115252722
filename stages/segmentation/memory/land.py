"""What is land: lasting regions too large for a ship, and whatever lasts in their shadow.

It is worked out on a polar picture of the map, a row for each degree of bearing from own ship.
"""

import cmath
import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Bytes, Floats
from stages.segmentation.memory.grid import BEARINGS, BLOCK, Grid, square_of
from stages.segmentation.memory.tune import T
from stages.segmentation.parts import is_too_large
from stages.segmentation.resolution import Optics

WATER, FLICKERING, LASTING, SHADOW, LAND = range(5)


@compiled
def find_land(grid: Grid, own: complex, rings: int, optics: Optics, t: T) -> Bytes:
    """Bearings x rings, each WATER, SHADOW or LAND."""
    picture = _lasting(grid, own, rings, t)
    _mark_large(picture, grid.square_m, optics, t)
    _cast_shadows(picture, t)
    return picture


@compiled
def _lasting(grid: Grid, own: complex, rings: int, t: T) -> Bytes:
    """Rain and sea clutter last too, but their pattern is new in each turn."""
    picture = np.zeros((BEARINGS, rings), np.uint8)
    steady = grid.active & (grid.agreement >= t.steady * grid.variance)
    for bearing in range(BEARINGS):
        step = cmath.rect(grid.square_m, math.radians(bearing + 0.5))
        for ring in range(rings):
            row, column = square_of(grid, own + (ring + 0.5) * step)
            if steady[row // BLOCK, column // BLOCK]:
                rate = grid.rate[row, column]
                picture[bearing, ring] = int(rate > t.flickering) + int(rate > t.lasting)
    return picture


@compiled
def _mark_large(picture: Bytes, square_m: float, optics: Optics, t: T) -> None:
    """Flood each region, across narrow gaps, and measure what lasts of it."""
    rings = picture.shape[1]
    gap = max(int(t.gap_pulses * optics.pulse_m / square_m), 1)
    wide = max(int(t.gap_beams * optics.beam_deg), 1)
    seen, queue = np.zeros(picture.shape, np.bool_), np.empty((picture.size, 2), np.int32)
    for start in np.flatnonzero(picture == LASTING):
        bearing, ring = divmod(start, rings)
        if seen[bearing, ring]:
            continue
        queue[0, 0], queue[0, 1], seen[bearing, ring] = bearing, ring, True
        done, count, first, last, near, far = 0, 1, bearing, bearing, ring, ring
        while done < count:
            bearing, ring, done = queue[done, 0], queue[done, 1], done + 1
            if picture[bearing % BEARINGS, ring] == LASTING:
                first, last, near, far = min(first, bearing), max(last, bearing), min(near, ring), max(far, ring)
            for other in range(bearing - wide, bearing + wide + 1):
                row = other % BEARINGS
                for column in range(max(ring - gap, 0), min(ring + gap + 1, rings)):
                    if picture[row, column] and not seen[row, column]:
                        queue[count, 0], queue[count, 1], seen[row, column] = other, column, True
                        count += 1
        if is_too_large(last + 1.0 - first, near * square_m, (far + 1) * square_m, optics):
            for index in range(count):
                bearing, ring = queue[index, 0] % BEARINGS, queue[index, 1]
                picture[bearing, ring] = LAND if picture[bearing, ring] == LASTING else SHADOW


@compiled
def _cast_shadows(picture: Bytes, t: T) -> None:
    """A shadow is the longer, the more land the beam has crossed, so a mole casts hardly any."""
    depth, before = np.zeros(BEARINGS + 2), np.zeros(BEARINGS + 2)  # in rings; the ends repeat each other
    for ring in range(picture.shape[1]):
        depth, before = before, depth
        before[0], before[-1] = before[-2], before[1]
        for bearing in range(BEARINGS):
            left = max(before[bearing + 1], t.spread * max(before[bearing], before[bearing + 2])) - 1
            kind = picture[bearing, ring]
            if kind == LAND or (kind == LASTING and left > 0):
                picture[bearing, ring], left = LAND, max(left, 0.0) + t.shadow
            else:
                picture[bearing, ring] = SHADOW if left > 0 or kind == SHADOW else WATER
            depth[bearing + 1] = left


def shore_m(picture: Bytes, square_m: float) -> Floats:
    """The range of the nearest land in each degree of bearing; infinite where there is none."""
    land = picture == LAND
    return np.where(land.any(axis=1), land.argmax(axis=1) * square_m, np.inf)
