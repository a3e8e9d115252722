"""Whether one target is on a collision course, and what kind of meeting it is."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

from stages.geometry import signed_deg
from stages.tactical.alarms.settings import AlarmSettings

REPORTS_TO_RAISE, REPORTS_TO_CLEAR = 2, 3
SLACK = 1.1  # a standing danger ends only this far outside the limits
LEAST_RUN_M = 30.0  # an echo on a quay wanders, but does not keep coming
UNDER_WAY_MPS = 0.5
ABAFT_DEG = 112.5  # 22.5 degrees abaft the beam
RECIPROCAL_DEG = 12.0


class Row(NamedTuple):
    """The columns of Targets that alarms read."""

    id: int
    status: int
    range_m: float
    bearing_deg: float
    lat: float
    lon: float
    course_deg: float
    speed_mps: float
    relative_course_deg: float
    relative_speed_mps: float
    cpa_m: float
    tcpa_s: float
    coasting: bool
    has_track: bool
    mmsi: int


@dataclass(slots=True)
class Danger:
    stands: bool = False
    encounter: str = ""
    _against: int = 0  # reports in a row that say otherwise
    _closing_from_m: float = 0.0

    def judge(self, row: Row, limits: AlarmSettings) -> None:
        if math.isnan(row.cpa_m):
            return
        slack = SLACK if self.stands else 1
        closing = row.tcpa_s > 0 and row.relative_speed_mps * slack**4 >= limits.least_speed_mps
        self._closing_from_m = max(self._closing_from_m, row.range_m) if closing else 0.0
        within = closing and row.cpa_m < slack * limits.cpa_m and row.tcpa_s < slack * limits.tcpa_s
        self._against = self._against + 1 if within != self.stands else 0
        if self.stands:
            self.stands = self._against < REPORTS_TO_CLEAR
        elif self._against >= REPORTS_TO_RAISE:
            self.stands = not row.has_track or self._has_come_closer(row)
        if within == self.stands:
            self._against = 0
        if not self.stands:
            self.encounter = ""
        elif within and self.encounter not in ("overtaking", "overtaken"):  # those last until past and clear
            self.encounter = encounter(row)

    def _has_come_closer(self, row: Row) -> bool:
        least_m = min(LEAST_RUN_M, 0.1 * self._closing_from_m)
        return not row.coasting and (row.speed_mps == 0 or self._closing_from_m - row.range_m >= least_m)


def encounter(row: Row) -> str:
    """By courses over the ground. Empty unless both ships are known to be under way."""
    velocity = cmath.rect(row.speed_mps, math.radians(row.course_deg))
    own = velocity - cmath.rect(row.relative_speed_mps, math.radians(row.relative_course_deg))
    if not (abs(own) >= UNDER_WAY_MPS and row.speed_mps >= UNDER_WAY_MPS):
        return ""
    own_deg = math.degrees(cmath.phase(own))
    if _between(row.bearing_deg + 180, row.course_deg) > ABAFT_DEG:
        return "overtaking"
    if _between(row.bearing_deg, own_deg) > ABAFT_DEG:
        return "overtaken"
    return "head_on" if _between(row.course_deg + 180, own_deg) <= RECIPROCAL_DEG else "crossing"


def _between(one_deg: float, other_deg: float) -> float:
    return abs(signed_deg(one_deg - other_deg))
