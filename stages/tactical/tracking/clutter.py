"""How likely a plot is to be false, judged from the stray plots of the last turns: those that no target took.

The density is a nearest-neighbour estimate (Loftsgaarden and Quesenberry 1965) among the strays that were
about as strong or stronger, so a ship stands out from weak clutter. Places count from the antenna, since sea
clutter and ghosts travel with it.
"""

import math
from collections import deque

import numpy as np

from stages.common.rows import Row, Table, joined
from stages.compiled import compiled

TURNS = 8
NEIGHBOURS_PER_TURN = 1.5  # more than one, so that a new target's own plots never make up the number
WEAKEST_RIVAL = 0.5  # of a plot's strength
FARTHEST_M = 2000.0  # that neighbours are sought, beyond the plot's own range


class Stray(Row):
    range_m: float
    offset: complex  # from the antenna
    strength: float


class Strays:
    def __init__(self) -> None:
        self._turns: deque[Table] = deque(maxlen=TURNS)
        self._earlier = np.empty(0, Stray.dtype)
        self._turn = [self._earlier]

    def add(self, strays: Table) -> None:
        self._turn.append(strays)

    def next_turn(self) -> None:
        self._turns.append(joined(self._turn))
        earlier = joined(list(self._turns))
        self._turn, self._earlier = [earlier[:0]], earlier.take(earlier["range_m"].argsort(kind="stable"))

    def weigh(self, plots: Table) -> None:
        """Add to each plot's clutter. Only whole turns count, so it does not matter how a turn is cut up."""
        _add_density(plots, self._earlier, max(len(self._turns), 1))


@compiled
def _add_density(plots: Table, strays: Table, turns: int) -> None:
    """Per square metre and turn. The strays are in the order of range."""
    nearest = np.empty(int(NEIGHBOURS_PER_TURN * turns) + 1)  # squared distances, rising
    for plot in plots:
        nearest[:] = (FARTHEST_M + plot.range_m) ** 2
        outer = np.searchsorted(strays["range_m"], plot.range_m)
        inner = outer - 1
        while True:
            inward_m = plot.range_m - strays[inner].range_m if inner >= 0 else np.inf
            outward_m = strays[outer].range_m - plot.range_m if outer < len(strays) else np.inf
            if not min(inward_m, outward_m) ** 2 < nearest[-1]:
                break
            if inward_m < outward_m:
                other, inner = strays[inner], inner - 1
            else:
                other, outer = strays[outer], outer + 1
            apart = other.offset - plot.range_m * plot.direction
            square = apart.real**2 + apart.imag**2
            if square < nearest[-1] and other.strength >= WEAKEST_RIVAL * plot.strength:
                rank = len(nearest) - 1
                while rank and nearest[rank - 1] > square:
                    nearest[rank], rank = nearest[rank - 1], rank - 1
                nearest[rank] = square
        plot.clutter += len(nearest) / turns / (math.pi * nearest[-1] + 1)
