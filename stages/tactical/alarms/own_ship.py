"""How own ship moves, and how far she can be expected to go on."""

import math

from stages.messages import OwnShip
from stages.navigation import DeadReckoning

MEAN_S = 120.0  # longer than a sheer at anchor takes
SWING_M = 50.0  # no sheer takes her further from her mean position
SWING_MPS = 2.0  # and none is faster


class OwnRun:
    """At anchor she has a speed but goes nowhere, so her run is trusted as far as she has made good."""

    def __init__(self) -> None:
        self._navigation = DeadReckoning()
        self._mean, self._time_s, self._span_s = 0j, -math.inf, 0.0
        self._from_mean_m = 0.0

    def take(self, fix: OwnShip) -> None:
        self._navigation.update(fix)
        if motion := self._navigation.motion(fix.time_s):
            place = complex(motion.north_m, motion.east_m)
            step_s, self._time_s = min(abs(fix.time_s - self._time_s), MEAN_S), fix.time_s
            self._span_s = 0.0 if step_s == MEAN_S else min(self._span_s + step_s, MEAN_S)
            self._mean += (place - self._mean) * (step_s / self._span_s if self._span_s else 1)
            self._from_mean_m = abs(place - self._mean)

    def velocity(self, time_s: float) -> complex | None:
        """North + i east, over the ground."""
        motion = self._navigation.motion(time_s)
        return complex(motion.north_mps, motion.east_mps) if motion else None

    def reach_m(self, velocity: complex) -> float:
        """Infinite once she is plainly on passage."""
        return math.inf if self._from_mean_m > SWING_M or abs(velocity) > SWING_MPS else 2 * self._from_mean_m
