"""Puts the fixes of several runs in one plane. Each run counts north and east from its own first fix."""

import cmath
import math
from dataclasses import replace

from stages.geometry import earth
from stages.messages import OwnShip


class SharedPlane:
    def __init__(self) -> None:
        self._run_id = ""
        self._last: OwnShip | None = None
        self._shift_m = 0j  # north, and east

    def place(self, fix: OwnShip, run_id: str) -> OwnShip:
        if self._last and run_id != self._run_id:
            self._shift_m = _position_m(self._last) + _step_m(self._last, fix) - _position_m(fix)
        if self._shift_m:
            fix = replace(
                fix, north_m=fix.north_m + self._shift_m.real, east_m=fix.east_m + self._shift_m.imag
            )
        self._run_id, self._last = run_id, fix
        return fix


def _position_m(fix: OwnShip) -> complex:
    return complex(fix.north_m, fix.east_m)


def _step_m(start: OwnShip, end: OwnShip) -> complex:
    bearing_deg, _, distance_m = earth().inv(start.lon, start.lat, end.lon, end.lat)
    return cmath.rect(distance_m, math.radians(bearing_deg)) if math.isfinite(distance_m) else 0j
