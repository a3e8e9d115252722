"""Follows the antenna, to tell when it passes each track."""

import math
from collections import deque
from statistics import median_low
from typing import NamedTuple

from stages.compiled import compiled
from stages.messages import Sweep
from stages.navigation import Motion
from stages.tactical import models
from stages.tactical.tables import Table

SLOWEST_PERIOD_S = 3.0  # assumed until the period is measured
TIMED_TURNS = 0.1  # spokes of one packet share a time, so shorter arcs cannot be timed

# How far past a track's echo the beam goes before the track is settled, in turns.
SHORTEST_WAIT = 5 / 360
LONGEST_WAIT = 22 / 360
WIDEST_ECHO = 0.5


class Beam(NamedTuple):
    time_s: float
    phase: float
    period_s: float
    whole_scan: bool  # everything was seen at one instant, as in a plot file


class Antenna:
    """Turns sweeps into a phase and a period. Without heading, the bow stands for north."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.phase = float(sweep.turns + _heading(sweep))
        self._timed = sweep.time_s, self.phase
        self._periods: deque[float] = deque(maxlen=5)

    @property
    def period_s(self) -> float:
        return median_low(self._periods) if self._periods else SLOWEST_PERIOD_S

    def advance(self, sweep: Sweep) -> tuple[float, float]:
        """The turns that the beam has swept, and the turns by which the heading has changed."""
        swept = sweep.turns - self.sweep.turns
        if not 0 <= swept < 2:  # whole turns that nobody saw are not misses
            swept = 1 + swept % 1
        swing = (_heading(sweep) - _heading(self.sweep) + 0.5) % 1 - 0.5
        self.phase += swept + swing
        if math.isnan(sweep.heading_deg) != math.isnan(self.sweep.heading_deg):
            self._timed = sweep.time_s, self.phase
        elif (arc := self.phase - self._timed[1]) >= TIMED_TURNS:
            if sweep.time_s > self._timed[0]:
                self._periods.append(float((sweep.time_s - self._timed[0]) / arc))
            self._timed = sweep.time_s, self.phase
        self.sweep = sweep
        return swept, swing


def _heading(sweep: Sweep) -> float:
    return 0.0 if math.isnan(sweep.heading_deg) else sweep.heading_deg / 360


@compiled
def schedule(tracks: Table, beam: Beam, own: Motion) -> None:
    """Work out when the beam passes each track next, and whether it is now well past."""
    for track in tracks:
        if beam.whole_scan:
            track.due, track.due_s, track.ready = beam.phase, beam.time_s, True
            continue
        time_s = beam.time_s + (track.passed + 1 - beam.phase) * beam.period_s
        north, east = models.position(track, time_s)
        own_north, own_east = own_position(own, time_s)
        north, east = north - own_north, east - own_east
        track.due = track.passed + 0.5 + (math.atan2(east, north) / math.tau - track.passed + 0.5) % 1
        track.due_s = beam.time_s + (track.due - beam.phase) * beam.period_s

        gate = models.reach(track, time_s, 0.0) / math.sqrt(north**2 + east**2 + 1) / math.tau
        wait = min(SHORTEST_WAIT + gate, LONGEST_WAIT) + min(track.width, WIDEST_ECHO) / 2
        track.ready = beam.phase >= track.due + wait


@compiled
def own_position(own: Motion, time_s: float) -> tuple[float, float]:
    """`Motion.position`, for compiled code, which cannot call a method."""
    elapsed = time_s - own.time_s
    return own.north_m + own.north_mps * elapsed, own.east_m + own.east_mps * elapsed
