"""What AIS has said of each vessel, brought to the present.

An offset or a velocity is a complex number, north + i east, so its angle is a true bearing.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stages.geometry import earth
from stages.messages import AT_REST, UNDECIDED, UNDER_WAY, UNKNOWN, AisReport, Floats, Targets
from stages.navigation import AT_REST_MPS, Motion
from stages.tactical.tracking.report import STILL_MPS
from stages.units import KNOT_MPS

Vectors = NDArray[np.complex128]

FIRST_ID = 10**12  # plus the MMSI. The tracker counts from 1, and would need decades at 1,000 a second.
LOST_AT_ANCHOR_S, LOST_CLASS_A_S, LOST_CLASS_B_S = 18 * 60.0, 60.0, 180.0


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
        return now_s - self.fix_s <= (LOST_AT_ANCHOR_S if _reports_rarely(self.fix) else usual_s)


class Picture(NamedTuple):
    """Vessels around own ship at one time, a row each."""

    vessels: list[Vessel]
    offset: Vectors
    velocity: Vectors  # over the ground; NaN if unknown
    course_deg: Floats  # as reported, from north at the vessel
    age_s: Floats
    length_m: Floats
    own: Motion
    time_s: float

    @classmethod
    def of(cls, vessels: list[Vessel], own: Motion, time_s: float, steady_s: float) -> "Picture":
        rows = [
            (each.fix.lat, each.fix.lon, *_motion(each.fix), steady_s - each.fix_s, each.length_m)
            for each in vessels
            if each.fix
        ]
        lat, lon, course, speed, age_s, length_m = np.array(rows, float).reshape(-1, 6).T
        # As lists, because pyproj takes an array of one element for a scalar.
        out, back, distance = np.array(
            earth().inv([own.lon] * len(lat), [own.lat] * len(lat), lon.tolist(), lat.tolist())
        )
        convergence = out - back - 180  # north there is not north here
        velocity = np.where(speed == 0, 0, polar(speed, course + convergence))
        own_run = complex(own.north_mps, own.east_mps) * (time_s - own.time_s)
        offset = polar(distance, out) + np.nan_to_num(velocity) * age_s - own_run
        return cls(vessels, offset, velocity, course, age_s, length_m, own, time_s)

    @property
    def relative_velocity(self) -> Vectors:
        return self.velocity - complex(self.own.north_mps, self.own.east_mps)

    def motion(self, rows: list[int]) -> dict[str, Floats]:
        """The columns of Targets that tell of motion."""
        offset, relative = self.offset[rows], self.relative_velocity[rows]
        speed = abs(relative)
        closing = -(offset * relative.conj()).real
        tcpa_s = np.where(speed < STILL_MPS, 0, closing / np.maximum(speed, STILL_MPS) ** 2)
        return {
            "course_deg": self.course_deg[rows],
            "speed_mps": abs(self.velocity[rows]),
            "relative_course_deg": bearing_of(relative),
            "relative_speed_mps": speed,
            "motion": np.select([self.velocity[rows] == 0, speed >= 0], [AT_REST, UNDER_WAY], UNDECIDED),
            "cpa_m": np.abs(offset + relative * tcpa_s),
            "tcpa_s": tcpa_s,
        }

    def targets(self, rows: list[int], status: int, findings: tuple[str, ...]) -> Targets:
        own, count, offset = self.own, len(rows), self.offset[rows]
        place = complex(*own.position(self.time_s)) + offset
        from_fix = place - complex(own.north_m, own.east_m)
        lon, lat, _ = earth().fwd(
            [own.lon] * count, [own.lat] * count, bearing_of(from_fix).tolist(), abs(from_fix).tolist()
        )
        mmsi, no = np.array([self.vessels[row].mmsi for row in rows], np.int64), np.zeros(count, bool)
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
            **self.motion(rows),
            label=(UNKNOWN,) * count,
            confidence=np.full(count, np.nan),
            length_m=self.length_m[rows],
            manual=no,
            coasting=no,
            has_track=no,
            mmsi=mmsi,
            name=tuple(self.vessels[row].name for row in rows),
            ais=findings,
            dangerous=no,
            encounter=("",) * count,
        )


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
