"""How many plots that belong to no target turn up in each part of the picture.

The map has two layers, each of rings cut into sectors. A coarse one forgets quickly, to catch a
squall. A fine one forgets slowly, to find a shower or a shore. A track's own plots are not held
against it.
"""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats
from stages.tactical.tables import Row

INNER_RING_M = 128.0
DOUBLINGS = 12  # of that radius
SECTORS = (8, 48)
RINGS_PER_DOUBLING = (1, 6)
MEMORY_TURNS = (4.0, 15.0)
BY_CHANCE = (0.0, 1.5)  # this many plots in a cell say nothing
QUIET_DENSITY = 5e-7  # per square metre and turn; assumed until the picture has been watched
QUIET_PLOTS = 0.3  # but no more than this in a coarse cell
GHOST_ODDS = 30.0  # how much likelier a stray plot is behind a near vessel
GHOST_DENSITY = 5e-5  # and the least that is assumed there
PROVEN_PLOTS = 12  # an older track is only passing behind her

# The columns of the map, after its cells.
TOTAL = DOUBLINGS * RINGS_PER_DOUBLING[1] * SECTORS[1]
WATCHED = TOTAL + 1
WORTH = TOTAL + 2  # of a stored unit; it falls, so that ageing need not touch every cell


def new_map() -> Floats:
    strays = np.zeros((2, WORTH + 1))
    strays[:, WORTH] = 1
    return strays


@compiled
def age(strays: Floats, turns: float) -> None:
    for layer in range(2):
        fade = math.exp(-turns / MEMORY_TURNS[layer])
        strays[layer, WATCHED] = fade * strays[layer, WATCHED] + turns
        strays[layer, WORTH] *= fade
        if strays[layer, WORTH] < 1e-6:
            for column in range(TOTAL + 1):
                strays[layer, column] *= strays[layer, WORTH]
            strays[layer, WORTH] = 1.0


@compiled
def locate(plot: Row) -> None:
    doublings = math.log2(max(plot.range_m / INNER_RING_M, 1.0))
    for layer in range(2):
        sectors, fineness = SECTORS[layer], RINGS_PER_DOUBLING[layer]
        ring = min(math.ceil(doublings * fineness), DOUBLINGS * fineness - 1)
        sectors = sectors if ring else SECTORS[0]
        plot.cell[layer] = ring * sectors + int(plot.bearing % 1 * sectors) % sectors
        disc = math.pi * INNER_RING_M**2 * 4.0 ** (ring / fineness)
        plot.cell_area[layer] = disc * (1 - 4.0 ** (-1 / fineness) if ring else 1.0) / sectors


@compiled
def density(strays: Floats, track: Row, plot: Row) -> float:
    """Stray plots around this one, per square metre and turn."""
    most = 0.0
    for layer in range(2):
        cell, area = plot.cell[layer], plot.cell_area[layer]
        others = strays[layer, cell] * strays[layer, WORTH] - BY_CHANCE[layer]
        for slot in range(2):
            others -= track.strays[layer, slot] if track.cells[layer, slot] == cell else 0.0
        quiet = 0.0 if layer else min(QUIET_DENSITY * area, QUIET_PLOTS)
        most = max(most, (max(others, 0.0) + quiet) / max(strays[layer, WATCHED], 1.0) / area)
    return max(GHOST_ODDS * most, GHOST_DENSITY) if plot.shadowed and track.hits < PROVEN_PLOTS else most


@compiled
def per_turn(strays: Floats) -> float:
    """In the whole picture."""
    return float(strays[0, TOTAL] * strays[0, WORTH] / max(strays[0, WATCHED], 1.0))


@compiled
def count(strays: Floats, track: Row, plot: Row, doubt: float) -> None:
    """Enter a track's plot, as far as it may be a stray. A track knows its share of its last two cells."""
    for layer in range(2):
        cell, cells, own = plot.cell[layer], track.cells[layer], track.strays[layer]
        if cells[0] != cell:
            own[0], own[1] = own[1] if cells[1] == cell else 0.0, own[0]
            cells[0], cells[1] = cell, cells[0]
        kept = math.exp(-(1 + track.misses) / MEMORY_TURNS[layer])
        own[0], own[1] = kept * own[0] + doubt, kept * own[1]
        if not plot.counted:
            strays[layer, cell] += doubt / strays[layer, WORTH]
            strays[layer, TOTAL] += doubt / strays[layer, WORTH]
    plot.counted = True
