"""Where own ship is, and how she moves, between fixes that may be slow, coarse or bare."""

import cmath
import math
from typing import NamedTuple, TypeVar

from stages.geometry import DEGREE_M, signed_deg
from stages.messages import Floats, OwnShip

Times = TypeVar("Times", float, Floats)

STALE_S = 10.0
LONGEST_INTERVAL_S = 20.0  # of a receiver that is slow, rather than silent
STALE_INTERVALS = 2.5
BURST_S = 1.0  # the sentences that a slow sensor sends together
FORGOTTEN_S = 60.0
AT_REST_MPS = 0.25  # receivers leave the course blank at rest

# Standard errors.
FIX_M = 5.0  # a fix that is rounded to 0.01 minute is no better
REPORTED_MPS = 0.1
FIRST_MPS = 30.0
SETTLED_MPS = 0.6
SHOWN_MPS = 1.0
# Spectral densities.
ACCELERATION_M2_S3 = 0.02
DRIFT_M2_S = 1.0  # of the fixes from the run that the reported course and speed give
MANOEUVRE_SIGMAS = 2.5
MISS_SIGMAS = 4.5  # a rounded fix steps by a whole 0.01 minute in each axis, and that is no manoeuvre
JUMP_MPS = 50.0  # a fix that leaves the reckoning this fast has moved the plane, not the ship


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


def stale_after_s(interval_s: float, least_s: float) -> float:
    """For how long a reading holds that came this long after the one before."""
    return max(least_s, STALE_INTERVALS * interval_s) if interval_s <= LONGEST_INTERVAL_S else least_s


class Arrivals:
    """When a sensor last spoke, and for how long that holds at its own rate."""

    def __init__(self, least_s: float) -> None:
        self.last_s, self.holds_s = -math.inf, least_s
        self._least_s, self._judged_s = least_s, -math.inf

    def hear(self, time_s: float) -> None:
        holds_s, self.last_s = stale_after_s(time_s - self.last_s, self._least_s), time_s
        if holds_s >= self.holds_s or abs(time_s - self._judged_s) >= BURST_S:
            self.holds_s, self._judged_s = holds_s, time_s

    def is_fresh(self, time_s: float) -> bool:
        return abs(time_s - self.last_s) <= self.holds_s


class DeadReckoning:
    """A Kalman filter of constant velocity, alike in both axes. A vector is north + i east."""

    def __init__(self) -> None:
        self._arrivals = Arrivals(STALE_S)
        self._place = self._velocity = 0j
        self._covariance = 0.0, 0.0, 0.0  # of the place, of both, and of the velocity
        self._motion: Motion | None = None
        self._fix: OwnShip | None = None
        self._has_settled = False

    def update(self, fix: OwnShip) -> bool:
        """Returns whether the fix only refines a run that was well known, rather than replacing it."""
        if not math.isfinite(fix.time_s + fix.north_m + fix.east_m):
            return True
        place, reported = complex(fix.north_m, fix.east_m), _reported_velocity(fix)
        elapsed_s, self._fix = fix.time_s - self._arrivals.last_s, fix
        self._arrivals.hear(fix.time_s)
        if not 0 <= elapsed_s <= FORGOTTEN_S:
            self._place, self._velocity, self._covariance = place, 0j, (1e9, 0.0, FIRST_MPS**2)
            elapsed_s, self._has_settled = 0.0, False
        settled = self._covariance[2] + ACCELERATION_M2_S3 * elapsed_s < SETTLED_MPS**2
        miss = place - self._place - self._velocity * elapsed_s
        if abs(miss) > JUMP_MPS * max(elapsed_s, 1):
            self._place, miss, settled = self._place + miss, 0j, False
        self._predict(elapsed_s, self._manoeuvre(elapsed_s, miss, reported))
        if reported is not None:
            self._correct(reported - self._velocity, 1, REPORTED_MPS)
        self._correct(place - self._place, 0, FIX_M)
        self._motion = self._run(fix) if self._covariance[2] < FIRST_MPS**2 / 2 else None
        self._has_settled |= self._covariance[2] < SHOWN_MPS**2
        return settled and elapsed_s <= STALE_S / 4

    def motion(self, time_s: float) -> Motion | None:
        """Own ship's run around this time; None if the fix is stale or its velocity is unknown."""
        return self._motion if self._arrivals.is_fresh(time_s) else None

    def fix(self, time_s: float) -> OwnShip | None:
        """The latest, with the estimate in place of a course and speed that it lacks; None if it is stale."""
        fix, run = self._fix, self._motion
        if not (fix and self._arrivals.is_fresh(time_s)):
            return None
        if not (run and self._has_settled) or _reported_velocity(fix) is not None:
            return fix
        speed_mps, course = cmath.polar(complex(run.north_mps, run.east_mps))
        course_deg = (math.degrees(course) + 360) % 360 if speed_mps >= AT_REST_MPS else math.nan
        return OwnShip(fix.time_s, run.north_m, run.east_m, run.lat, run.lon, course_deg, speed_mps)

    def _manoeuvre(self, elapsed_s: float, miss: complex, reported: complex | None) -> float:
        """The variance of the change in velocity that this fix betrays."""
        if reported is not None:
            return max(abs(reported - self._velocity) ** 2 - (MANOEUVRE_SIGMAS * REPORTED_MPS) ** 2, 0)
        expected = FIX_M**2 + self._covariance[0] + self._covariance[2] * elapsed_s**2
        return max(abs(miss) ** 2 - MISS_SIGMAS**2 * expected, 0) / max(elapsed_s, 2) ** 2

    def _predict(self, elapsed_s: float, manoeuvre: float) -> None:
        place, both, velocity = self._covariance
        change = ACCELERATION_M2_S3 * elapsed_s + manoeuvre
        self._place += self._velocity * elapsed_s
        self._covariance = (
            place + elapsed_s * (2 * both + elapsed_s * (velocity + change / 3) + DRIFT_M2_S),
            both + elapsed_s * (velocity + change / 2),
            velocity + change,
        )

    def _correct(self, innovation: complex, measured: int, error: float) -> None:
        """`measured` is 0 for the place and 1 for the velocity."""
        place, both, velocity = self._covariance
        with_place, with_velocity = self._covariance[measured : measured + 2]
        variance = self._covariance[2 * measured] + error**2
        self._place += with_place / variance * innovation
        self._velocity += with_velocity / variance * innovation
        self._covariance = (
            place - with_place**2 / variance,
            both - with_place * with_velocity / variance,
            velocity - with_velocity**2 / variance,
        )

    def _run(self, fix: OwnShip) -> Motion:
        place, velocity = self._place, self._velocity
        lat = fix.lat + (place.real - fix.north_m) / DEGREE_M
        lon = fix.lon + (place.imag - fix.east_m) / DEGREE_M / math.cos(math.radians(fix.lat))
        lon = signed_deg(lon) if abs(lon) > 180 else lon
        return Motion(
            *map(float, (fix.time_s, place.real, place.imag, velocity.real, velocity.imag, lat, lon))
        )


def _reported_velocity(fix: OwnShip) -> complex | None:
    if math.isfinite(fix.course_deg + fix.speed_mps):
        return cmath.rect(fix.speed_mps, math.radians(fix.course_deg))
    return 0j if fix.speed_mps < AT_REST_MPS else None
