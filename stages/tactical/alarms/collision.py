"""Whether one target is on a collision course, and what kind of meeting it is."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

from stages.geometry import signed_deg
from stages.messages import UNDER_WAY
from stages.tactical.alarms.approach import Approach
from stages.tactical.alarms.settings import AlarmSettings

REPORTS_TO_RAISE, REPORTS_TO_CLEAR = 2, 3
SLACK = 1.1  # a standing danger ends only this far outside the limits
LIKELY = 0.5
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
    motion: int
    range_rate_mps: float
    cross_rate_mps: float
    range_error_m: float
    cross_error_m: float
    range_rate_error_mps: float
    cross_rate_error_mps: float
    length_m: float
    coasting: bool
    has_track: bool
    mmsi: int


@dataclass(slots=True)
class Danger:
    stands: bool = False
    encounter: str = ""
    risk: float = 0.0
    approach: Approach | None = None  # the likeliest that is within the limits
    _against: int = 0  # reports in a row that say otherwise

    def judge(self, row: Row, limits: AlarmSettings, own: complex, reach_m: float) -> None:
        """`own` is own ship's velocity, north + i east, and `reach_m` how far it will take her."""
        approaches = _approaches(row, own, reach_m)
        if self.stands and reach_m < math.inf:
            approaches += _approaches(row, own, math.inf)
        if not approaches:
            return
        slack = SLACK if self.stands else 1
        cpa_m, tcpa_s = slack * cpa_limit_m(row, limits), slack * limits.tcpa_s
        moving = [each for each in approaches if abs(each.velocity) * slack**4 >= limits.least_speed_mps]
        chances = {each: each.probability(cpa_m, tcpa_s) for each in moving}
        self.approach = max(chances, key=chances.__getitem__, default=None)
        probability = chances[self.approach] if self.approach else 0.0
        self.risk = probability * self.approach.urgency() if self.approach else 0.0
        within = probability > LIKELY
        if self.stands:  # doubt alone ends no alarm
            within |= any(Approach(each.range_m, each.velocity).probability(cpa_m, tcpa_s) for each in moving)
        self._against = self._against + 1 if within != self.stands else 0
        if self._against >= (REPORTS_TO_CLEAR if self.stands else REPORTS_TO_RAISE):
            self.stands, self._against = within, 0
        if not self.stands:
            self.encounter = ""
        elif within and self.encounter not in ("overtaking", "overtaken"):  # those last until past and clear
            self.encounter = encounter(row)


def cpa_limit_m(row: Row, limits: AlarmSettings) -> float:
    if row.motion == UNDER_WAY:
        return limits.cpa_m
    return min(limits.at_rest_cpa_m + _known(row.length_m) / 2, limits.cpa_m)


def _approaches(row: Row, own: complex, reach_m: float) -> list[Approach]:
    """One that is not known to be under way may lie still, or may creep as the radar estimates."""
    place_error = complex(_known(row.range_error_m), _known(row.cross_error_m))
    error = complex(_known(row.range_rate_error_mps), _known(row.cross_rate_error_mps))
    reported = cmath.rect(row.relative_speed_mps, math.radians(row.relative_course_deg - row.bearing_deg))
    if row.motion == UNDER_WAY:
        velocities = [(reported, error)]
    else:
        own *= cmath.rect(1, -math.radians(row.bearing_deg))
        swing = own if row.range_m - _known(row.length_m) / 2 > reach_m else 0j
        estimated = complex(row.range_rate_mps, row.cross_rate_mps)
        velocities = [(0j if swing else reported, 0j), (estimated + swing, error)]
    return [Approach(row.range_m, each, place_error, e) for each, e in velocities if cmath.isfinite(each)]


def _known(value: float) -> float:
    return value if math.isfinite(value) else 0.0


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
