"""How likely a plot is to be false, judged from the plots of the last turns.

The density of clutter is a nearest-neighbour estimate (Loftsgaarden and Quesenberry 1965) among the plots
that were about as strong or stronger, so a ship stands out from weak clutter. Places count from the
antenna, since sea clutter and ghosts travel with it.
"""

import cmath
import math
from collections import deque
from dataclasses import replace

import numpy as np

from stages.common.rows import Row, Table, joined
from stages.compiled import compiled
from stages.messages import Flags, Floats, Plots

TURNS = 8
NEIGHBOURS_PER_TURN = 1.5  # more than one, so that a target's own plots never make up the number
WEAKEST_RIVAL = 0.5  # of a plot's strength
FARTHEST_M = 2000.0  # that neighbours are sought

# A ship that fills this angle is near and strong enough to paint ghosts:
GHOSTING_DEG = 10.0
MULTIPLES = 4  # of her range, where the pulse has gone to and fro between her and own ship
SIDE_LOBE_DEG = 45.0
SIDE_LOBE_STRENGTH = 0.3  # the most, as a share of hers
RUN_M = 20.0  # that she may have moved in a turn
USUAL_LENGTH_M = 40.0  # where plots come without an extent


class Sighting(Row):
    range_m: float
    place: complex  # north + i east
    depth_m: float
    width_deg: float
    strength: float
    fixed: bool


class RecentPlots:
    def __init__(self) -> None:
        self._turns: deque[Table] = deque(maxlen=TURNS)
        self._turn = [np.empty(0, Sighting.dtype)]
        self._passing = self._ghosting = self._turn[0]

    def judge(self, plots: Plots) -> Plots:
        """Fill in `clutter` and `ghost`, from whole turns only: how a turn is cut up does not matter."""
        columns = (
            plots.range_m,
            plots.bearing_deg,
            plots.depth_m,
            plots.width_deg,
            plots.strength,
            plots.fixed,
        )
        sightings = np.empty(len(plots), Sighting.dtype)
        _fill(sightings, np.array(columns, float))
        self._turn.append(sightings)
        clutter = _density(sightings, self._passing, len(self._turns))
        return replace(plots, clutter=clutter, ghost=_are_ghosts(sightings, self._ghosting))

    def next_turn(self) -> None:
        turn = joined(self._turn)
        self._turn = [turn[:0]]
        self._turns.append(turn[~turn["fixed"]])
        passing = joined(list(self._turns))
        self._passing = passing.take(passing["range_m"].argsort(kind="stable"))
        self._ghosting = turn[turn["width_deg"] >= GHOSTING_DEG]


@compiled
def _fill(sightings: Table, columns: Floats) -> None:
    for index, each in enumerate(sightings):
        range_m, bearing_deg, depth_m, width_deg, strength, fixed = columns[:, index]
        if math.isnan(strength):
            depth_m, width_deg, strength = (
                USUAL_LENGTH_M,
                math.degrees(math.atan2(USUAL_LENGTH_M, range_m)),
                1,
            )
        each.range_m, each.place = range_m, cmath.rect(range_m, math.radians(bearing_deg))
        each.depth_m, each.width_deg, each.strength, each.fixed = depth_m, width_deg, strength, fixed > 0


@compiled
def _density(sightings: Table, earlier: Table, turns: int) -> Floats:
    """Per square metre and turn; NaN in the first turn. `earlier` is in the order of range."""
    density = np.full(len(sightings), np.nan)
    nearest = np.empty(int(NEIGHBOURS_PER_TURN * turns) + 1)  # squared distances, rising
    for index in range(len(sightings) if turns else 0):
        plot = sightings[index]
        nearest[:] = FARTHEST_M**2
        outer = np.searchsorted(earlier.range_m, plot.range_m)
        inner = outer - 1
        while True:
            inward_m = plot.range_m - earlier[inner].range_m if inner >= 0 else np.inf
            outward_m = earlier[outer].range_m - plot.range_m if outer < len(earlier) else np.inf
            if not min(inward_m, outward_m) ** 2 < nearest[-1]:
                break
            if inward_m < outward_m:
                other, inner = earlier[inner], inner - 1
            else:
                other, outer = earlier[outer], outer + 1
            offset = other.place - plot.place
            square = offset.real**2 + offset.imag**2
            if square < nearest[-1] and other.strength >= WEAKEST_RIVAL * plot.strength:
                rank = len(nearest) - 1
                while rank and nearest[rank - 1] > square:
                    nearest[rank], rank = nearest[rank - 1], rank - 1
                nearest[rank] = square
        density[index] = len(nearest) / turns / (math.pi * nearest[-1] + 1)
    return density


@compiled
def _are_ghosts(sightings: Table, ships: Table) -> Flags:
    ghost = np.zeros(len(sightings), np.bool_)
    for index, plot in enumerate(sightings):
        for ship in ships:
            multiple = round(plot.range_m / (ship.range_m + 1))
            off_m = abs(plot.range_m - multiple * ship.range_m)
            if 1 <= multiple <= MULTIPLES and off_m <= multiple * (ship.depth_m / 2 + RUN_M):
                off_deg = abs(math.degrees(cmath.phase(plot.place * ship.place.conjugate())))
                if multiple == 1:
                    is_weak = plot.strength < SIDE_LOBE_STRENGTH * ship.strength
                    ghost[index] |= is_weak and off_deg < ship.width_deg / 2 + SIDE_LOBE_DEG
                else:
                    ghost[index] |= off_deg < ship.width_deg / 2
    return ghost
