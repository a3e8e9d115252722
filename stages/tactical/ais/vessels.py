"""What AIS has said of each vessel, brought to the present.

An offset or a velocity is a complex number, north + i east, so its angle is a true bearing.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stages.geometry import earth
from stages.messages import AT_REST, UNDECIDED, UNDER_WAY, UNKNOWN, AisReport, Floats, Integers, Targets
from stages.navigation import AT_REST_MPS, Motion
from stages.tactical.ais.errors import Vectors as Vectors
from stages.tactical.ais.errors import velocity_error_mps, vessel_variance
from stages.tactical.tracking.report import STILL_MPS
from stages.units import KNOT_MPS

FIRST_ID = 10**12  # plus the MMSI. The tracker counts from 1, and would need decades at 1,000 a second.
LOST_AT_ANCHOR_S, LOST_CLASS_A_S, LOST_CLASS_B_S = 18 * 60.0, 60.0, 180.0
STEERING_MPS = 0.5  # below it, the course says nothing of the heading


@dataclass(slots=True, eq=False)
class Vessel:
    mmsi: int
    name: str = ""
    length_m: float = math.nan
    fix: AisReport | None = None
    fix_s: float = 0.0  # on the steady clock
    is_new_fix: bool = False
    is_own: bool | None = None  # None until it has been compared with own ship
    first_range_m: float = math.nan
    shown: tuple[Targets, int] | None = None  # its last row of its own, while that stands
    on_track: bool = False  # it was last reported in a track's row
    unseen: int = 0  # turns in clear view without an echo
    bloom: float = math.nan  # by how much her last echo was too long, in resolution cells

    def take(self, report: AisReport, time_s: float) -> None:
        self.name = report.name or self.name
        if report.length_m > 0:
            self.length_m = report.length_m
        on_earth = abs(report.lat) <= 90 and abs(report.lon) <= 180
        if on_earth and (self.fix is None or time_s >= self.fix_s):
            self.fix, self.fix_s, self.is_new_fix = report, time_s, True

    def is_current(self, now_s: float) -> bool:
        if self.fix is None:
            return False
        usual_s = LOST_CLASS_B_S if self.fix.class_b else LOST_CLASS_A_S
        # Many lie still without saying that they are at anchor, and the radar shows that she has not left.
        stays = _reports_rarely(self.fix) or (self.on_track and _motion(self.fix)[1] == 0)
        return now_s - self.fix_s <= (LOST_AT_ANCHOR_S if stays else usual_s)


class Picture(NamedTuple):
    """Vessels around own ship at one time, a row each."""

    vessels: list[Vessel]
    offset: Vectors
    velocity: Vectors  # over the ground; NaN if unknown
    course_deg: Floats  # as reported, from north at the vessel
    age_s: Floats
    length_m: Floats
    aspect_deg: Floats  # 0 is bow on, 180 stern on; NaN if her heading is unknown
    variance: Vectors  # of her echo's place
    velocity_error_mps: Floats
    own: Motion
    time_s: float

    @classmethod
    def of(cls, vessels: list[Vessel], own: Motion, time_s: float, steady_s: float) -> "Picture":
        rows = [
            (
                each.fix.lat,
                each.fix.lon,
                *_motion(each.fix),
                each.fix.heading_deg,
                steady_s - each.fix_s,
                each.length_m,
            )
            for each in vessels
            if each.fix
        ]
        lat, lon, course, speed, heading, age_s, length_m = np.array(rows, float).reshape(-1, 7).T
        # As lists, because pyproj takes an array of one element for a scalar.
        out, back, distance = np.array(
            earth().inv([own.lon] * len(lat), [own.lat] * len(lat), lon.tolist(), lat.tolist())
        )
        convergence = out - back - 180  # north there is not north here
        velocity = np.where(speed == 0, 0, polar(speed, course + convergence))
        own_run = complex(own.north_mps, own.east_mps) * (time_s - own.time_s)
        offset = polar(distance, out) + np.nan_to_num(velocity) * age_s - own_run
        heading = np.where(np.isnan(heading) & (speed > STEERING_MPS), course, heading)
        aspect = abs((bearing_of(offset) - heading) % 360 - 180)
        errors = (
            vessel_variance(length_m, aspect, abs(velocity), age_s),
            velocity_error_mps(abs(velocity), age_s),
        )
        return cls(vessels, offset, velocity, course, age_s, length_m, aspect, *errors, own, time_s)

    @property
    def own_velocity(self) -> complex:
        return complex(self.own.north_mps, self.own.east_mps)

    @property
    def reckoned_velocity(self) -> Vectors:
        """Relative. A vessel whose motion is unknown is taken to lie still."""
        return np.where(np.isnan(self.velocity), 0, self.velocity) - self.own_velocity

    def motion(self, rows: Integers | list[int], offset: Vectors) -> dict[str, Any]:
        """The columns of Targets that tell of motion, for these vessels at these places."""
        velocity, error_mps = self.velocity[rows], self.velocity_error_mps[rows]
        known, rates = ~np.isnan(velocity), (velocity - self.own_velocity) * np.exp(-1j * np.angle(offset))
        return closest_approach(offset, velocity - self.own_velocity) | {
            "course_deg": self.course_deg[rows],
            "speed_mps": abs(velocity),
            "motion": np.where(velocity == 0, AT_REST, np.where(known, UNDER_WAY, UNDECIDED)),
            "range_rate_mps": rates.real.copy(),
            "cross_rate_mps": rates.imag.copy(),
            "range_rate_error_mps": error_mps,
            "cross_rate_error_mps": error_mps,
            "ais_motion": known,
        }

    def targets(self, rows: list[int], status: int, findings: tuple[str, ...]) -> Targets:
        own, count, offset = self.own, len(rows), self.offset[rows]
        place = complex(*own.position(self.time_s)) + offset
        from_fix = place - complex(own.north_m, own.east_m)
        lon, lat, _ = earth().fwd(
            [own.lon] * count, [own.lat] * count, bearing_of(from_fix).tolist(), abs(from_fix).tolist()
        )
        mmsi = np.array([self.vessels[row].mmsi for row in rows], np.int64)
        return Targets.of(
            time_s=np.full(count, self.time_s),
            id=FIRST_ID + mmsi,
            status=np.full(count, status),
            range_m=np.abs(offset),
            bearing_deg=bearing_of(offset),
            true_bearing=True,
            north_m=place.real.copy(),
            east_m=place.imag.copy(),
            lat=np.array(lat),
            lon=np.array(lon),
            **self.motion(rows, offset),
            range_error_m=np.sqrt(self.variance[rows].real),
            cross_error_m=np.sqrt(self.variance[rows].imag),
            label=(UNKNOWN,) * count,
            length_m=self.length_m[rows],
            ais_length=self.length_m[rows] > 0,
            mmsi=mmsi,
            name=tuple(self.vessels[row].name for row in rows),
            ais=findings,
        )


def closest_approach(offset: Vectors, relative: Vectors) -> dict[str, Floats]:
    """The columns of Targets that follow from relative motion."""
    speed = abs(relative)
    closing = -(offset * relative.conj()).real
    tcpa_s = np.where(speed < STILL_MPS, 0, closing / np.maximum(speed, STILL_MPS) ** 2)
    return {
        "relative_course_deg": bearing_of(relative),
        "relative_speed_mps": speed,
        "cpa_m": np.abs(offset + relative * tcpa_s),
        "tcpa_s": tcpa_s,
    }


def polar(length: Floats, bearing_deg: Floats) -> Vectors:
    return np.asarray(length * np.exp(1j * np.radians(bearing_deg)))


def bearing_of(vectors: Vectors) -> Floats:
    return np.asarray((np.angle(vectors, deg=True) + 360) % 360)


def _reports_rarely(fix: AisReport) -> bool:
    """Class B has no status to set: below 2 kn, it reports as rarely as a ship at anchor."""
    return (
        fix.speed_mps <= 2 * KNOT_MPS if fix.class_b else fix.at_anchor and not fix.speed_mps > 3 * KNOT_MPS
    )


def _motion(fix: AisReport) -> tuple[float, float]:
    """Course and speed. A ship that swings at her anchor goes nowhere."""
    still = fix.speed_mps < AT_REST_MPS or (fix.at_anchor and not fix.speed_mps > KNOT_MPS)
    return fix.course_deg, 0.0 if still else fix.speed_mps
