"""A square map around own ship: how often and how brightly each place echoes (a clutter map; Nitzberg 1986).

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
FAINT_RATE = 0.01  # a block with no higher rate is empty
CARRIED_LOOKS = 4  # what the map of another range counts for

# Sea clutter is judged in sectors, along rays.
SECTORS, RAYS = 8, 16
SEA_SHARE = 0.25  # of the sea is lit, where it hides what lies there
SEA_GAP = 4  # dark rings that end it
UPWIND = 2.5  # it reaches at most this many times farther than downwind


class Grid(NamedTuple):
    square_m: float
    corner: complex  # of the first square, in squares
    rate: Singles  # the share of turns with an echo
    level: Singles  # the mean brightness, from 0 to 255
    change: Singles  # and its mean change from turn to turn
    looks: Bytes  # turns, up to MEMORY_TURNS
    now: Bytes  # the brightness in this turn so far
    last: Bytes  # and in the turn before
    active: Flags  # by block


def new_grid(reach_m: float, cell_m: float, own: complex) -> Grid:
    square_m = max(cell_m, reach_m / MOST_RINGS)
    blocks = 2 * math.ceil(reach_m / square_m / BLOCK) + 2
    side = blocks * BLOCK
    rate, level, change = np.zeros((3, side, side), np.float32)
    looks, now, last = np.zeros((3, side, side), np.uint8)
    corner, active = centred_corner(own / square_m, side), np.zeros((blocks, blocks), bool)
    return Grid(square_m, corner, rate, level, change, looks, now, last, active)


def centred_corner(own: complex, side: int) -> complex:
    """The map moves by whole blocks."""
    return BLOCK * complex(round(own.real / BLOCK), round(own.imag / BLOCK)) - side // 2 * (1 + 1j)


def carry_over(old: Grid, new: Grid) -> None:
    """Fill a map of another place or scale from this one."""
    targets, sources = [], []
    for new_corner, old_corner in ((new.corner.real, old.corner.real), (new.corner.imag, old.corner.imag)):
        index = (new_corner + np.arange(len(new.rate)) + 0.5) * new.square_m // old.square_m - old_corner
        inside = np.flatnonzero((index >= 0) & (index < len(old.rate)))
        targets.append(slice(inside[0], inside[-1] + 1) if len(inside) else slice(0))
        sources.append(index[inside].astype(np.intp))
    for name in ("rate", "level", "change", "looks", "last"):
        getattr(new, name)[tuple(targets)] = getattr(old, name)[sources[0]].take(sources[1], axis=1)
    new.active[:] = True
    if new.square_m != old.square_m:
        np.minimum(new.looks, CARRIED_LOOKS, out=new.looks)


@compiled
def square_of(grid: Grid, place: complex) -> tuple[int, int]:
    """The nearest on the map."""
    spot, last = place * (1 / grid.square_m) - grid.corner, len(grid.rate) - 1.0
    return int(min(max(0.0, spot.real), last)), int(min(max(0.0, spot.imag), last))


@compiled
def learn(grid: Grid, own: complex, reach_m: float, swept: Flags) -> None:
    """Take in the turn that is complete. `swept` tells which degrees of bearing it has shown."""
    sea = _sea_reach(grid, own)
    own, reach = own / grid.square_m - grid.corner - (0.5 + 0.5j), reach_m / grid.square_m
    for top in range(0, len(grid.rate), BLOCK):
        for left in range(0, len(grid.rate), BLOCK):
            middle = complex(top + BLOCK / 2, left + BLOCK / 2) - own
            bearing = int(math.degrees(math.atan2(middle.imag, middle.real)) + 360) % BEARINGS
            if abs(middle) < reach + BLOCK and swept[bearing]:
                _learn_block(grid, top, left, own, sea[bearing * SECTORS // BEARINGS], reach)
    grid.now[:] = 0


@compiled
def _sea_reach(grid: Grid, own: complex) -> Floats:
    """How many squares out the sea clutter fills each sector. Unlike a quay, it lies all round."""
    reach = np.zeros(SECTORS)
    for sector in range(SECTORS):
        rays = np.exp(1j * math.tau * (sector + (np.arange(RAYS) + 0.5) / RAYS) / SECTORS) * grid.square_m
        surplus = most = 0.0
        for ring in range(len(grid.now) // 2):
            for ray in rays:
                surplus += (grid.now[square_of(grid, own + (ring + 0.5) * ray)] > 0) - SEA_SHARE
            if surplus > most:
                most, reach[sector] = surplus, ring + 1
            elif surplus < most - SEA_GAP * RAYS * SEA_SHARE:
                break
    return reach.clip(0, UPWIND * np.sort(reach)[1])


@compiled
def _learn_block(grid: Grid, top: int, left: int, own: complex, near: float, far: float) -> None:
    """Only the squares from `near` to `far` were seen."""
    block, highest = (top // BLOCK, left // BLOCK), np.float32(0)
    is_active, corners = (
        grid.active[block],
        (grid.looks[top, left], grid.looks[top + BLOCK - 1, left + BLOCK - 1]),
    )
    if not is_active and min(corners) == MEMORY_TURNS:
        return
    for row in range(np.uint64(top), np.uint64(top + BLOCK)):
        for column in range(np.uint64(left), np.uint64(left + BLOCK)):
            off = (row - own.real) ** 2 + (column - own.imag) ** 2
            square, seen = (row, column), (off >= near**2) & (off < far**2)
            looks = grid.looks[square] = min(grid.looks[square] + seen, MEMORY_TURNS)
            if is_active:
                now, gain = np.float32(grid.now[square]), np.float32(seen) / np.float32(max(looks, 1))
                grid.rate[square] += gain * (np.float32(now > 0) - grid.rate[square])
                grid.level[square] += gain * (now - grid.level[square])
                gain = np.float32(seen & (looks > 1)) / np.float32(max(looks - 1, 1))
                grid.change[square] += gain * (abs(now - grid.last[square]) - grid.change[square])
                grid.last[square], highest = grid.now[square], max(highest, grid.rate[square], now)
    grid.active[block] = highest > FAINT_RATE
