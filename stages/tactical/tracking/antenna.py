"""Follows the antenna, to tell when it passes each track.

A *phase* is the beam's bearing in turns, counted on without wrapping. It tells one passing of the beam
from the next, wherever the bow points.
"""

from collections import deque
from statistics import median_low
from typing import NamedTuple

from stages.compiled import compiled
from stages.messages import Sweep
from stages.navigation import Motion

SLOWEST_PERIOD_S = 3.0  # assumed until the period is measured
JITTER_TURNS = 0.06  # a longer step back is a jump forward
TIMED_TURNS = 0.1  # spokes of one packet share a time, so shorter arcs cannot be timed


class Beam(NamedTuple):
    time_s: float
    phase: float
    period_s: float
    whole_scan: bool  # everything was seen at one instant, as in a plot file


class Antenna:
    def __init__(self, sweep: Sweep, heading_deg: float) -> None:
        self.sweep, self._heading_deg = sweep, heading_deg
        self.phase = float(sweep.turns + heading_deg / 360)
        self._timed = sweep.time_s, self.phase
        self._periods: deque[float] = deque(maxlen=5)

    @property
    def turned_s(self) -> float:
        """When it was last seen to turn."""
        return self._timed[0]

    def beam(self, whole_scan: bool) -> Beam:
        period_s = median_low(self._periods) if self._periods else SLOWEST_PERIOD_S
        return Beam(float(self.sweep.time_s), float(self.phase), period_s, whole_scan)

    def advance(self, sweep: Sweep, heading_deg: float) -> float:
        """Returns the turns that the beam has swept from the bow."""
        swept = sweep.turns - self.sweep.turns
        if not -JITTER_TURNS <= swept < 2:  # whole turns that nobody saw are not misses
            swept = 1 + swept % 1
        self.phase += swept + ((heading_deg - self._heading_deg) / 360 + 0.5) % 1 - 0.5
        if (arc := self.phase - self._timed[1]) >= TIMED_TURNS:
            if sweep.time_s > self._timed[0]:
                self._periods.append(float((sweep.time_s - self._timed[0]) / arc))
            self._timed = sweep.time_s, self.phase
        self.sweep, self._heading_deg = sweep, heading_deg
        return swept

    def rotate(self, angle_deg: float) -> None:
        """The plane has turned, and not the bow."""
        self._heading_deg += angle_deg
        self.phase += angle_deg / 360
        self._timed = self._timed[0], self._timed[1] + angle_deg / 360


@compiled
def own_place(own: Motion, time_s: float) -> complex:
    """`Motion.position`, for compiled code, which cannot call a method."""
    return complex(own.north_m, own.east_m) + complex(own.north_mps, own.east_mps) * (time_s - own.time_s)
