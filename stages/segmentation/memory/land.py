"""What is land: lasting regions too large for a ship, and whatever lasts in their shadow."""

import cmath
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Integers
from stages.segmentation.memory.grid import BEARINGS, BLOCK, Grid, square_of
from stages.segmentation.memory.tune import T
from stages.segmentation.parts import LONGEST_VESSEL_M
from stages.segmentation.resolution import Optics

WATER, LASTING, BOAT, SHADOW, LAND = range(5)


def find_land(grid: Grid, own: complex, optics: Optics, t: T) -> tuple[Bytes, Floats]:
    """What each square is, and the range of the nearest land in each degree of bearing."""
    rows, columns = _lasting(grid, grid.active & (ndimage.uniform_filter(grid.agreement - t.steady * grid.variance, 3) >= 0), t)
    places = (grid.corner + (rows + 0.5) + 1j * (columns + 0.5)) * grid.square_m - own
    gap_m = t.gap_pulses * optics.pulse_m
    pieces, clusters = (_regions(rows, columns, max(round(each / grid.square_m), 1)) for each in (gap_m, max(gap_m, t.gap_m)))
    length_m, breadth_m = _sizes(places, clusters, optics, t)
    is_land = ((length_m > LONGEST_VESSEL_M) | (breadth_m > t.breadth_m))[clusters]
    area = np.bincount(pieces)[pieces] * grid.square_m**2 / (optics.pulse_m * math.radians(optics.beam_deg) * abs(places))
    is_boat = (_sizes(places, pieces, optics, t)[0] < t.boat_m)[pieces] & (area > t.boat_area)
    is_land &= ~is_boat
    kinds = np.zeros(grid.rate.shape, np.uint8)
    kinds[rows, columns] = np.where(is_land, LAND, np.where(is_boat, BOAT, LASTING))
    if not is_land.any():
        return kinds, np.full(BEARINGS, np.inf)
    polar = _cast_shadows(grid, kinds, own, t)
    _paint(kinds, polar, square_of(grid, own), _polar_index(polar.shape[1]), rows, columns, max(int(t.margin), round(t.margin_m / grid.square_m)))
    land = polar == LAND
    return kinds, np.where(land.any(axis=1), land.argmax(axis=1) * grid.square_m, np.inf)


@compiled
def _lasting(grid: Grid, steady: Flags, t: T) -> tuple[Integers, Integers]:
    """Rain and sea clutter last too, but their pattern is new in each turn."""
    rows, columns = np.empty((2, grid.active.sum() * BLOCK**2), np.int64)
    count = 0
    for top, left in zip(*np.nonzero(steady)):
        for row in range(top * BLOCK, (top + 1) * BLOCK):
            for column in range(left * BLOCK, (left + 1) * BLOCK):
                rows[count], columns[count] = row, column
                count += grid.rate[row, column] > t.lasting
    return rows[:count], columns[:count]


def _regions(rows: Integers, columns: Integers, gap: int) -> Integers:
    """Label the squares that lie within about this many of each other."""
    coarse = rows // gap, columns // gap
    picture = np.zeros([axis.max(initial=0) + 1 for axis in coarse], bool)
    picture[coarse] = True
    return np.asarray(ndimage.label(picture, np.ones((3, 3)))[0][coarse] - 1)


def _sizes(places: NDArray[np.complex128], labels: Integers, optics: Optics, t: T) -> tuple[Floats, Floats]:
    """Length and breadth of the rectangle with each region's moments, less what the radar draws of a strong point."""
    def mean(values):
        return np.bincount(labels, values) / np.bincount(labels)

    centre = mean(places.real) + 1j * mean(places.imag)
    range_m = mean(abs(places))
    offsets = abs(places) - range_m[labels] + 1j * range_m[labels] * np.angle(places * centre.conj()[labels])
    depth_m, span_m = (np.sqrt(12 * mean(axis**2) + 1) for axis in (offsets.real, offsets.imag))
    slant = 12 * mean(offsets.real * offsets.imag) / (depth_m * span_m)
    depth_m = np.maximum(depth_m - t.pulses * optics.pulse_m, 0)
    span_m = np.maximum(span_m - np.radians(np.clip(t.lobes * (1000 / range_m) ** 2, max(t.beams * optics.beam_deg, t.point_deg), t.widest)) * range_m, 0)
    middle, apart = (depth_m**2 + span_m**2) / 2, np.hypot((depth_m**2 - span_m**2) / 2, slant * depth_m * span_m)
    return np.sqrt(middle + apart), np.sqrt(np.maximum(middle - apart, 0))


@compiled
def _cast_shadows(grid: Grid, kinds: Bytes, own: complex, t: T) -> Bytes:
    """A shadow is the longer, the more land the beam has crossed, so a mole casts none."""
    polar, square_m = np.empty((BEARINGS, len(kinds) // 2), np.uint8), grid.square_m
    steps = square_m * np.exp(1j * np.radians(np.arange(BEARINGS) + 0.5))
    crossed_m, shadow_m, wide = np.zeros(BEARINGS), np.zeros(BEARINGS), int(t.spread)
    for ring in range(polar.shape[1]):
        for bearing in range(BEARINGS):
            kind, left_m = kinds[square_of(grid, own + (ring + 0.5) * steps[bearing])], shadow_m[bearing] - square_m
            polar[bearing, ring] = SHADOW * (left_m > 0)
            if kind == LAND or (kind != WATER and left_m > 0):
                crossed_m[bearing] += square_m
                polar[bearing, ring] = LAND
                left_m = max(left_m, t.shadow * (crossed_m[bearing] - t.mole_m))
            shadow_m[bearing] = left_m
        if ring % 4 == 0:  # the beam finds gaps in a coast, but the land goes on behind them
            before = np.concatenate((shadow_m[-wide:], shadow_m, shadow_m[:wide]))
            for bearing in range(BEARINGS):
                left = right = -np.inf
                for step in range(wide + 1):
                    left, right = max(left, before[bearing + step]), max(right, before[bearing + wide + step])
                shadow_m[bearing] = min(left, right)
    return polar


@cache
def _polar_index(rings: int) -> NDArray[np.int32]:
    steps = np.arange(-rings, rings)
    offsets = steps[:, None] + 1j * steps
    bearing = (np.angle(offsets, deg=True) + 360).astype(np.int32) % BEARINGS
    return bearing * rings + np.minimum(abs(offsets), rings - 1).astype(np.int32)


@compiled
def _paint(kinds: Bytes, polar: Bytes, own: tuple[int, int], index: NDArray[np.int32], rows: Integers, columns: Integers, margin: int) -> None:
    side, flat, top, left = len(kinds), polar.ravel(), own[0] - len(index) // 2, own[1] - len(index) // 2
    for row in range(max(top, 0), min(top + side, side)):
        for column in range(max(left, 0), min(left + side, side)):
            if flat[index[row - top, column - left]]:
                kinds[row, column] = LAND if kinds[row, column] else SHADOW
    for row, column in zip(rows, columns):
        if kinds[row, column] == LAND:
            for a in range(max(row - margin, 0), min(row + margin + 1, side)):
                for b in range(max(column - margin, 0), min(column + margin + 1, side)):
                    kinds[a, b] = kinds[a, b] if kinds[a, b] >= BOAT else SHADOW
