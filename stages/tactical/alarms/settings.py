"""The `alarms` and `ais` tables of a configuration file."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

MOST_ZONES = 32
MOST_CORNERS = 1000
FARTHEST_M = 200_000.0


@dataclass(frozen=True)
class Zone:
    """A sector that moves with own ship or, given `polygon`, an area on the chart.

    It checks itself, because it also comes in commands.
    """

    name: str  # 1 to 24 letters, digits or `_`
    inner_m: float = 0.0  # where a sector begins
    outer_m: float | None = None  # where it ends, up to 200 km; give this or `polygon`
    from_deg: float = 0.0  # its first edge, from -360 to 360
    to_deg: float = 360.0  # its other edge, clockwise; all round if they are the same bearing
    reference: Literal["bow", "north"] = "bow"  # what the angles count from; north needs a heading
    # 3 to 1,000 corners, each a latitude and a longitude; needs position and heading.
    polygon: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w{1,24}", self.name, re.ASCII):
            raise ValueError(f"a zone's name is 1 to 24 letters, digits or _, not {self.name[:30]!r}")
        if fault := self._polygon_fault() if self.polygon else self._sector_fault():
            raise ValueError(f"zone {self.name}: {fault}")

    def _sector_fault(self) -> str:
        if self.outer_m is None:
            return "give outer_m or polygon"
        if not (0 <= self.inner_m <= FARTHEST_M and 0 <= self.outer_m <= FARTHEST_M):
            return f"inner_m and outer_m must be from 0 to {FARTHEST_M:g}"
        if self.inner_m >= self.outer_m:
            return f"inner_m ({self.inner_m:g}) must be below outer_m ({self.outer_m:g})"
        if not (abs(self.from_deg) <= 360 and abs(self.to_deg) <= 360):
            return "from_deg and to_deg must be from -360 to 360"
        return "" if self.reference in ("bow", "north") else "reference must be bow or north"

    def _polygon_fault(self) -> str:
        if (self.inner_m, self.outer_m, self.from_deg, self.to_deg) != (0, None, 0, 360):
            return "give a sector or a polygon, not both"
        if len(self.polygon) > MOST_CORNERS or len({*map(tuple, self.polygon)}) < 3:
            return f"a polygon has 3 to {MOST_CORNERS} corners"
        on_earth = all(abs(lat) <= 90 and abs(lon) <= 180 for lat, lon in self.polygon)
        return "" if on_earth else "a corner is a latitude from -90 to 90, then a longitude from -180 to 180"


@dataclass(frozen=True)
class AlarmSettings:
    # A target under way that will pass nearer is dangerous; 0 turns collision alarms off.
    cpa_m: Annotated[float, Interval(ge=0, le=FARTHEST_M)] = 3704.0
    # The same for any other target, counted from half its length; `cpa_m` if that is less.
    at_rest_cpa_m: Annotated[float, Interval(ge=0, le=FARTHEST_M)] = 50.0
    tcpa_s: Annotated[float, Interval(gt=0, le=7200)] = 720.0  # if it will do so within this time
    # A slower relative motion is no collision course.
    least_speed_mps: Annotated[float, Interval(ge=0.05, le=10)] = 0.5
    zones: tuple[Zone, ...] = ()  # up to 32 guard zones

    def __post_init__(self) -> None:
        names = [zone.name for zone in self.zones]
        if len(names) > MOST_ZONES:
            raise ValueError(f"there can be at most {MOST_ZONES} zones")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two zones are called {twice[0]}")


@dataclass(frozen=True)
class AisSettings:
    # Own ship's, if the receiver hears her transponder.
    own_mmsi: Annotated[int, Interval(ge=1, le=999_999_999)] | None = None
