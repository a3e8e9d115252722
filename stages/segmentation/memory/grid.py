"""A square map around own ship: how often, and how brightly, each place echoes (a clutter map; Nitzberg 1986).

A place is a complex number, north + i east. Rows of the map run north and columns east.
"""

import math
from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Singles

MOST_RINGS = 256  # squares from the antenna to the end of the video
BLOCK = 16  # squares
BEARINGS = 360
MEMORY_TURNS = 48
STEADY_TURNS = 8
FAINT_RATE = 0.01  # a block with no higher rate is empty
CARRIED_LOOKS = 4  # what the map of another range counts for


class Grid(NamedTuple):
    square_m: float
    corner: complex  # of the first square, in squares
    rate: Singles  # the share of turns with an echo
    level: Singles  # the mean brightness, from 0 to 255
    looks: Bytes  # turns, up to MEMORY_TURNS
    now: Bytes  # the brightness in this turn so far
    last: Bytes  # and in the turn before
    # By block:
    active: Flags
    agreement: Singles  # the covariance between one turn's brightness and the next's
    variance: Singles


def new_grid(reach_m: float, cell_m: float, own: complex) -> Grid:
    square_m = max(cell_m, reach_m / MOST_RINGS)
    blocks = 2 * math.ceil(reach_m / square_m / BLOCK) + 2
    squares, by_block = (blocks * BLOCK,) * 2, (blocks, blocks)
    return Grid(
        square_m,
        centred_corner(own / square_m, blocks * BLOCK),
        *np.zeros((2, *squares), np.float32),
        *np.zeros((3, *squares), np.uint8),
        np.zeros(by_block, bool),
        *np.zeros((2, *by_block), np.float32),
    )


def centred_corner(own: complex, side: int) -> complex:
    """The map moves by whole blocks."""
    return BLOCK * complex(round(own.real / BLOCK), round(own.imag / BLOCK)) - side // 2 * (1 + 1j)


def carry_over(old: Grid, new: Grid) -> None:
    """Fill a map of another place or scale from this one."""
    for names, unit in ((("rate", "level", "looks", "last"), 1), (("active", "agreement", "variance"), BLOCK)):
        middles = (np.arange(len(new.rate) // unit) + 0.5) * unit
        targets, sources = [], []
        for new_corner, old_corner in ((new.corner.real, old.corner.real), (new.corner.imag, old.corner.imag)):
            index = ((new_corner + middles) * new.square_m / old.square_m - old_corner) // unit
            inside = np.flatnonzero((index >= 0) & (index < len(old.rate) // unit))
            targets.append(slice(inside[0], inside[-1] + 1) if len(inside) else slice(0))
            sources.append(index[inside].astype(np.intp))
        for name in names:
            getattr(new, name)[tuple(targets)] = getattr(old, name)[sources[0]].take(sources[1], axis=1)
    if new.square_m != old.square_m:
        np.minimum(new.looks, CARRIED_LOOKS, out=new.looks)
        new.active[:] = True


@compiled
def square_of(grid: Grid, place: complex) -> tuple[int, int]:
    """The nearest on the map."""
    spot, last = place * (1 / grid.square_m) - grid.corner, len(grid.rate) - 1.0
    return int(min(max(0.0, spot.real), last)), int(min(max(0.0, spot.imag), last))


@compiled
def learn(grid: Grid, own: complex, reach_m: float, swept: Flags, memory: int, t) -> None:
    """Take in the turn that is complete. `swept` tells which degrees of bearing it has shown."""
    sea = _sea_reach(grid, own, t) if t.sea else np.zeros(SECTORS)
    own, reach = own / grid.square_m - grid.corner - (0.5 + 0.5j), reach_m / grid.square_m
    for top in range(0, len(grid.rate), BLOCK):
        for left in range(0, len(grid.rate), BLOCK):
            middle = complex(top + BLOCK / 2, left + BLOCK / 2) - own
            bearing = int(math.degrees(math.atan2(middle.imag, middle.real)) + 360) % BEARINGS
            if abs(middle) < reach + BLOCK and swept[bearing]:
                _learn_block(grid, top, left, own, sea[bearing * SECTORS // BEARINGS], reach, memory)
    grid.now[:] = 0


SECTORS = 8


@compiled
def _sea_reach(grid: Grid, own: complex, t) -> Floats:
    """How many squares out the sea clutter fills each sector. Unlike a quay, it lies all round."""
    reach = np.zeros(SECTORS)
    for sector in range(SECTORS):
        rays = np.exp(1j * math.tau * (sector + (np.arange(16) + 0.5) / 16) / SECTORS) * grid.square_m
        surplus = most = 0.0
        for ring in range(len(grid.now) // 2):
            for ray in rays:
                surplus += (grid.now[square_of(grid, own + (ring + 0.5) * ray)] > 0) - t.sea
            if surplus > most:
                most, reach[sector] = surplus, ring + 1
            elif surplus < most - t.sea_gap * len(rays) * t.sea:
                break
    return np.minimum(reach, t.upwind * np.sort(reach)[1])


@compiled
def _learn_block(grid: Grid, top: int, left: int, own: complex, sea: float, reach: float, memory: int) -> None:
    block, count = (top // BLOCK, left // BLOCK), BLOCK * BLOCK
    highest, now_sum, last_sum, squares, products = np.float32(0), 0, 0, 0, 0
    for row in range(np.uint64(top), np.uint64(top + BLOCK)):
        for column in range(np.uint64(left), np.uint64(left + BLOCK)):
            off = (row - own.real) ** 2 + (column - own.imag) ** 2
            seen = (off >= sea**2) & (off < reach**2)
            looks = grid.looks[row, column] = min(grid.looks[row, column] + seen, memory)
            now, last = np.int32(grid.now[row, column]), np.int32(grid.last[row, column])
            gain = np.float32(seen) / np.float32(max(looks, 1))
            grid.rate[row, column] += gain * (np.float32(now > 0) - grid.rate[row, column])
            grid.level[row, column] += gain * (np.float32(now) - grid.level[row, column])
            grid.last[row, column], highest = now, max(highest, grid.rate[row, column])
            now_sum, last_sum = now_sum + now, last_sum + last
            squares, products = squares + now * now + last * last, products + now * last
    grid.active[block] = highest > FAINT_RATE
    if grid.looks[top + BLOCK // 2, left + BLOCK // 2] != 1:
        variance = (squares - (now_sum**2 + last_sum**2) / count) / 2
        grid.agreement[block] += (products - now_sum * last_sum / count - grid.agreement[block]) / STEADY_TURNS
        grid.variance[block] += (variance - grid.variance[block]) / STEADY_TURNS
