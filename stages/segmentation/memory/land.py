"""What is land: steady regions too large for a ship, and whatever lasts in their shadow."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Integers
from stages.segmentation.memory.grid import BEARINGS, BLOCK, Grid, square_of
from stages.segmentation.parts import BLOOM, LONGEST_VESSEL_M
from stages.segmentation.resolution import Optics

Places = NDArray[np.complex128]
WATER, LASTING, BOAT, RAIN, SHADOW, LAND = range(6)  # what a square is

LASTING_RATE = 0.45
GAP_M = 20.0  # lasting echoes that lie closer are one region
BROADEST_VESSEL_M = 130.0  # with her swing, or her run over the memory's time
RAIN_CHANGE = 0.52  # from turn to turn, as a share of the brightness. Rayleigh fading gives 0.59
BRIGHTER = 1.8  # times a mean brightness, to stand out from it
# A boat that touches nothing stays afloat in any region. Unlike a speck of land, she is short but strong.
BOAT_M, BOAT_ECHOES = 20.0, 2.0  # the latter is her area, in small echoes
# How large a strong point is drawn. Beyond 1 km, side lobes narrow with the square of the range.
POINT_DEG, POINT_PULSES, LOBES_DEG = 10.0, 3.0, 40.0
SOLID = 0.85  # the share of its rectangle that such an echo fills, unless it is a thin arc. Land is ragged
MOLE_M, SHADOW_PER_LAND, COAST_GAP_DEG = 70.0, 6.0, 16
MARGIN_M = 4.0


def find_land(grid: Grid, own: complex, optics: Optics) -> Bytes:
    """What each square is."""
    kinds, (rows, columns) = np.zeros(grid.rate.shape, np.uint8), _lasting(grid)
    kinds[rows, columns] = found = _judge(grid, rows, columns, own, optics)
    if (found == LAND).any():
        polar = _cast_shadows(grid, kinds, own)
        _paint_shadows(kinds, polar, square_of(grid, own), _polar_index(polar.shape[1]))
        _paint_margin(kinds, rows, columns, max(round(MARGIN_M / grid.square_m), 1))
    return kinds


def _judge(grid: Grid, rows: Integers, columns: Integers, own: complex, optics: Optics) -> Integers:
    """What these lasting squares are, by the size and the steadiness of their region."""
    offsets = (grid.corner + (rows + 0.5) + 1j * (columns + 0.5)) * grid.square_m - own
    regions = pieces = _regions(rows, columns, 1)
    length_m, breadth_m = _sizes(offsets, pieces, grid.square_m, optics)
    small_m2 = optics.pulse_m * math.radians(optics.beam_deg) * abs(offsets)
    is_boat = (length_m < BOAT_M)[pieces] & (
        np.bincount(pieces)[pieces] * grid.square_m**2 > BOAT_ECHOES * small_m2
    )
    if (gap := round(max(GAP_M, optics.pulse_m) / grid.square_m)) > 1:
        regions = _regions(rows, columns, gap)
        length_m, breadth_m = _sizes(offsets, regions, grid.square_m, optics)
    is_large, level = (
        (length_m > LONGEST_VESSEL_M) | (breadth_m > BROADEST_VESSEL_M),
        grid.level[rows, columns],
    )
    is_steady = np.bincount(regions, RAIN_CHANGE * level - grid.change[rows, columns]) > 0
    is_bright = level > BRIGHTER * (np.bincount(regions, level) / np.bincount(regions))[regions]
    is_land, is_rain = (is_large & is_steady)[regions], (is_large & ~is_steady)[regions] & ~is_bright
    return np.select([is_rain, is_boat, is_land], [RAIN, BOAT, LAND], LASTING)


@compiled
def _lasting(grid: Grid) -> tuple[Integers, Integers]:
    rows, columns = np.empty((2, grid.active.sum() * BLOCK**2 + 1), np.int64)
    count = 0
    for top, left in np.argwhere(grid.active):
        for row in range(top * BLOCK, (top + 1) * BLOCK):
            for column in range(left * BLOCK, (left + 1) * BLOCK):
                rows[count], columns[count] = row, column
                count += grid.rate[row, column] > LASTING_RATE
    return rows[:count], columns[:count]


def _regions(rows: Integers, columns: Integers, gap: int) -> Integers:
    """Label the squares that lie within about this many of each other."""
    coarse = rows // gap, columns // gap
    picture = np.zeros([axis.max(initial=0) + 1 for axis in coarse], bool)
    picture[coarse] = True
    return np.asarray(ndimage.label(picture, np.ones((3, 3)))[0][coarse] - 1)


def _sizes(places: Places, labels: Integers, square_m: float, optics: Optics) -> tuple[Floats, Floats]:
    """Length and breadth of the rectangle with each region's moments, less the size of a strong point."""
    counts = np.bincount(labels)

    def mean(values: NDArray[np.floating]) -> Floats:
        return np.bincount(labels, values) / counts

    centre, along = mean(places.real) + 1j * mean(places.imag), abs(places)
    range_m = mean(along)
    along, across = along - range_m[labels], range_m[labels] * np.angle(places * centre.conj()[labels])
    depth_m, span_m = np.sqrt(12 * mean(along**2) + 1), np.sqrt(12 * mean(across**2) + 1)
    slant = 12 * mean(along * across) / (depth_m * span_m)
    is_solid = counts * square_m**2 > SOLID * depth_m * span_m * np.sqrt(abs(1 - slant**2))
    is_vessel_like = is_solid | (depth_m < (POINT_PULSES + 3) * optics.pulse_m)
    point_deg = np.clip(
        LOBES_DEG * (1000 / range_m) ** 2,
        np.where(is_vessel_like, max(BLOOM * optics.beam_deg, POINT_DEG), optics.beam_deg),
        LOBES_DEG,
    )
    depth_m = np.maximum(depth_m - POINT_PULSES * optics.pulse_m, 0)
    span_m = np.maximum(span_m - np.radians(point_deg) * range_m, 0)
    middle = (depth_m**2 + span_m**2) / 2
    apart = np.hypot((depth_m**2 - span_m**2) / 2, slant * depth_m * span_m)
    # A small island that passes for a ship is still a target, but a ship that passes for land is lost.
    doubt_m = is_vessel_like * math.radians(optics.beam_deg) * range_m
    return np.sqrt(middle + apart), np.sqrt(np.maximum(middle - apart, 0)) - doubt_m


@compiled
def _cast_shadows(grid: Grid, kinds: Bytes, own: complex) -> Flags:
    """By bearing and range. A shadow grows with the land that the beam has crossed; a mole casts none."""
    polar, square_m = np.empty((BEARINGS, len(kinds) // 2), np.bool_), grid.square_m
    steps = square_m * np.exp(1j * np.radians(np.arange(BEARINGS) + 0.5))
    crossed_m, shadow_m, wide = np.zeros(BEARINGS), np.zeros(BEARINGS), COAST_GAP_DEG
    for ring in range(polar.shape[1]):
        for bearing in range(BEARINGS):
            kind = kinds[square_of(grid, own + (ring + 0.5) * steps[bearing])]
            left_m = shadow_m[bearing] - square_m
            polar[bearing, ring] = kind == LAND or left_m > 0
            if kind == LAND or (kind != WATER and left_m > 0):
                crossed_m[bearing] += square_m
                left_m = max(left_m, SHADOW_PER_LAND * (crossed_m[bearing] - MOLE_M))
            shadow_m[bearing] = left_m
        if ring % 8 == 0:  # the beam finds gaps in a coast, but the land goes on behind them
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
    return np.asarray(bearing * rings + np.minimum(abs(offsets), rings - 1), np.int32)


@compiled
def _paint_shadows(kinds: Bytes, polar: Flags, own: tuple[int, int], index: NDArray[np.int32]) -> None:
    side, flat = len(kinds), polar.ravel()
    top, left = own[0] - side // 2, own[1] - side // 2
    for row in range(max(top, 0), min(top + side, side)):
        for column in range(max(left, 0), min(left + side, side)):
            if flat[index[row - top, column - left]]:
                kinds[row, column] = LAND if kinds[row, column] else SHADOW


@compiled
def _paint_margin(kinds: Bytes, rows: Integers, columns: Integers, margin: int) -> None:
    """The edge of the land flickers."""
    for index, row in enumerate(rows):
        column = columns[index]
        if kinds[row, column] == LAND:
            for one in range(max(row - margin, 0), min(row + margin + 1, len(kinds))):
                for other in range(max(column - margin, 0), min(column + margin + 1, len(kinds))):
                    kinds[one, other] = kinds[one, other] if kinds[one, other] >= BOAT else SHADOW
