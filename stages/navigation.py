"""Where own ship is between fixes."""

import math
from typing import NamedTuple, TypeVar

from stages.messages import Floats, OwnShip

Times = TypeVar("Times", float, Floats)

STALE_S = 10.0
# Without a reported course and speed, they come from two fixes that are this far apart.
SHORTEST_BASELINE_S = 0.9
LONGEST_BASELINE_S = 60.0
AT_REST_MPS = 0.25  # receivers leave the course blank at rest


class Motion(NamedTuple):
    """A steady run through OwnShip's plane. The default is rest at the origin."""

    time_s: float = 0.0
    north_m: float = 0.0
    east_m: float = 0.0
    north_mps: float = 0.0
    east_mps: float = 0.0
    lat: float = math.nan
    lon: float = math.nan

    def position(self, time_s: Times) -> tuple[Times, Times]:
        """North and east at one time, or at an array of them."""
        elapsed = time_s - self.time_s
        return self.north_m + self.north_mps * elapsed, self.east_m + self.east_mps * elapsed


class DeadReckoning:
    """Carries the latest fix forward, or back, at its course and speed."""

    def __init__(self) -> None:
        self._motion: Motion | None = None
        self._baseline: OwnShip | None = None
        self._made_good: tuple[float, float] | None = None

    def update(self, fix: OwnShip) -> None:
        if not math.isfinite(fix.time_s + fix.north_m + fix.east_m):
            return
        self._measure_made_good(fix)
        velocity = _reported_velocity(fix) or self._made_good
        if velocity is None:
            self._motion = None
        else:
            values = (fix.time_s, fix.north_m, fix.east_m, *velocity, fix.lat, fix.lon)
            self._motion = Motion(*map(float, values))

    def motion(self, time_s: float) -> Motion | None:
        """Own ship's run around this time; None if the fix is stale or its velocity is unknown."""
        if self._motion is None or abs(time_s - self._motion.time_s) > STALE_S:
            return None
        return self._motion

    def _measure_made_good(self, fix: OwnShip) -> None:
        start = self._baseline
        if start is None or not 0 <= (elapsed := fix.time_s - start.time_s) <= LONGEST_BASELINE_S:
            self._baseline, self._made_good = fix, None
        elif elapsed >= SHORTEST_BASELINE_S:
            self._baseline = fix
            self._made_good = (fix.north_m - start.north_m) / elapsed, (fix.east_m - start.east_m) / elapsed


def _reported_velocity(fix: OwnShip) -> tuple[float, float] | None:
    if math.isfinite(fix.course_deg + fix.speed_mps):
        course = math.radians(fix.course_deg)
        return fix.speed_mps * math.cos(course), fix.speed_mps * math.sin(course)
    return (0.0, 0.0) if fix.speed_mps < AT_REST_MPS else None
