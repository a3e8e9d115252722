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
from stages.segmentation.memory.tune import NOW,T
from stages.messages import Flags, Floats, Plots

TURNS = 8
NEIGHBOURS_PER_TURN = 1.5  # more than one, so that a target's own plots never make up the number
WEAKEST_RIVAL = 0.5  # of a plot's strength
FARTHEST_M = 2000.0  # that neighbours are sought



class Sighting(Row):
    range_m: float
    place: complex  # north + i east
    strength: float


class RecentPlots:
    def __init__(self) -> None:
        self._turns: deque[Table] = deque(maxlen=TURNS)
        self._earlier = np.empty(0, Sighting.dtype)
        self._turn = [self._earlier]

    def clutter(self, range_m: Floats, bearing_deg: Floats, strength: Floats, fixed: Flags) -> Floats:
        """From whole turns only, so it does not matter how a turn is cut up."""
        sightings = np.empty(len(range_m), Sighting.dtype)
        sightings["range_m"], sightings["strength"] = range_m, strength
        sightings["place"] = range_m * np.exp(1j * np.radians(bearing_deg))
        self._turn.append(sightings[~fixed])
        return _density(sightings, self._earlier, len(self._turns), NOW[0])

    def next_turn(self) -> None:
        self._turns.append(joined(self._turn))
        earlier = joined(list(self._turns))
        self._turn, self._earlier = [earlier[:0]], earlier.take(earlier["range_m"].argsort(kind="stable"))


@compiled
def _density(sightings: Table, earlier: Table, turns: int, t) -> Floats:
    """Per square metre and turn; NaN in the first turn. `earlier` is in the order of range."""
    density = np.full(len(sightings), np.nan)
    nearest = np.empty(int(NEIGHBOURS_PER_TURN * turns) + 1)  # squared distances, rising
    for index in range(len(sightings) if turns else 0):
        plot = sightings[index]
        nearest[:] = (FARTHEST_M + plot.range_m)**2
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
            if square < nearest[-1] and not other.strength < t.rival * plot.strength:
                rank = len(nearest) - 1
                while rank and nearest[rank - 1] > square:
                    nearest[rank], rank = nearest[rank - 1], rank - 1
                nearest[rank] = square
        density[index] = len(nearest) / turns / (math.pi * nearest[-1] + 1)
    return density
