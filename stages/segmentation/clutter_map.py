"""Learns which echoes stay put."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats, Singles

SIDE = 512  # squares of the map, which wraps round, so that it never needs moving
LEAST_SQUARE_M = 6.0
MEMORY_S = 12.0  # a place that stays empty for longer is forgotten
SETTLED_S = 9.0  # the least time in which an echo becomes fixed
LONGEST_S = 120.0  # over which its place is averaged
WANDER_M, DRIFT_MPS = 2.0, 0.3  # what a fixed echo may do

LAST, SINCE, NORTH, EAST = range(4)


def new_map() -> Singles:
    return np.full((SIDE, SIDE, 4), -np.inf, np.float32)


@compiled
def find_fixed(places: Singles, reach_m: float, where: Floats, ignored: Flags) -> Flags:
    """Enter the echoes in the map. `where` has rows of time, own ship's north and east, range and bearing."""
    square_m = max(LEAST_SQUARE_M, 2.2 * reach_m / SIDE)
    fixed = np.zeros(len(ignored), np.bool_)
    for echo in range(len(ignored)):
        if not ignored[echo]:
            range_m, bearing = where[3, echo], math.radians(where[4, echo])
            north_m, east_m = (
                where[1, echo] + range_m * math.cos(bearing),
                where[2, echo] + range_m * math.sin(bearing),
            )
            fixed[echo] = _stays(places, square_m, where[0, echo], north_m, east_m)
    return fixed


@compiled
def _stays(places: Singles, square_m: float, time_s: float, north_m: float, east_m: float) -> bool:
    """An echo leaves, in the squares around it, when it was first seen and its mean place since then."""
    row, column = math.floor(north_m / square_m), math.floor(east_m / square_m)
    here = places[row % SIDE, column % SIDE]
    since_s, fixed = time_s, False
    if 0 <= time_s - here[LAST] <= MEMORY_S:
        age_s, north_off_m, east_off_m = time_s - here[SINCE], north_m - here[NORTH], east_m - here[EAST]
        off_m = math.hypot(north_off_m, east_off_m)
        fixed = age_s >= SETTLED_S and off_m <= WANDER_M + DRIFT_MPS * min(age_s, LONGEST_S) / 2
        kept = age_s / (age_s + time_s - here[LAST] + 1e-3)
        north_m, east_m = north_m - kept * north_off_m, east_m - kept * east_off_m
        since_s = time_s - min(age_s, LONGEST_S)
    for near_row in range(row - 1, row + 2):
        for near_column in range(column - 1, column + 2):
            place = places[near_row % SIDE, near_column % SIDE]
            place[LAST], place[SINCE], place[NORTH], place[EAST] = time_s, since_s, north_m, east_m
    return fixed
