"""Fixes of the radar antenna from readings of position and velocity."""

import math

import structlog

from stages.acquisition.sensors.feeds import TalkerChoice
from stages.acquisition.sensors.readings import PositionReading, VelocityReading
from stages.geometry import earth
from stages.messages import OwnShip
from stages.navigation import STALE_S, Arrivals

TAKEOVER_S = 5.0
VELOCITY_STALE_S = 3.0
# The sentences of one fix come within these times of each other, with and without a time of day.
SAME_FIX_S = 0.9
SAME_UNTIMED_FIX_S = 0.5
AWAIT_VELOCITY_S = 1.5


class Receiver:
    """Follows one talker of positions, and its velocity if it gives any."""

    def __init__(self, forward_m: float, starboard_m: float) -> None:
        self._offset_m = math.hypot(forward_m, starboard_m)
        self._offset_deg = math.degrees(math.atan2(starboard_m, forward_m))
        self._position_talker = TalkerChoice(TAKEOVER_S)
        self._velocity_talker = TalkerChoice(VELOCITY_STALE_S)
        self._velocity = math.nan, math.nan
        self._reading = PositionReading(-math.inf, "", math.nan, math.nan)
        self._complete_s = -math.inf
        self._fixes = Arrivals(STALE_S)
        self.last_fix: OwnShip | None = None

    @property
    def holds_s(self) -> float:
        return self._fixes.holds_s

    def take_velocity(self, reading: VelocityReading) -> None:
        preferred = reading.talker == self._position_talker.talker
        if self._velocity_talker.accepts(reading.talker, reading.time_s, preferred):
            self._velocity = reading.course_deg, reading.speed_mps

    def is_new_fix(self, reading: PositionReading) -> bool:
        if not self._position_talker.accepts(reading.talker, reading.time_s):
            return False
        before = self._reading
        if reading.talker != before.talker:
            structlog.get_logger().info("taking position", talker=reading.talker)
        if reading.with_velocity:
            self._complete_s = reading.time_s
        elif abs(reading.time_s - self._complete_s) < AWAIT_VELOCITY_S:
            return False  # the same fix will come with its velocity
        elapsed_s, utc_step_s = abs(reading.time_s - before.time_s), abs(reading.utc_s - before.utc_s)
        window_s = SAME_UNTIMED_FIX_S if math.isnan(utc_step_s) else SAME_FIX_S
        if elapsed_s < window_s and not utc_step_s > 0:
            return False
        self._reading = reading
        self._fixes.hear(reading.time_s)
        return True

    def fix(self, heading_deg: float) -> OwnShip:
        """The newest fix. Without a heading the offset has no direction, and is left out."""
        time_s, lat, lon = self._reading.time_s, self._reading.lat, self._reading.lon
        if self._offset_m and not math.isnan(heading_deg):
            lon, lat, _ = earth().fwd(lon, lat, heading_deg + self._offset_deg, self._offset_m)
        north_m = east_m = 0.0
        if last := self.last_fix:
            out_deg, back_deg, step_m = earth().inv(last.lon, last.lat, lon, lat)
            midway = math.radians(out_deg + ((back_deg - out_deg) % 360 - 180) / 2)
            north_m, east_m = (
                last.north_m + step_m * math.cos(midway),
                last.east_m + step_m * math.sin(midway),
            )
        # However slow its talker, an old velocity would hide a turn that the positions show.
        is_fresh = abs(time_s - self._velocity_talker.followed.last_s) <= VELOCITY_STALE_S
        velocity = self._velocity if is_fresh else (math.nan, math.nan)
        self.last_fix = OwnShip(time_s, north_m, east_m, lat, lon, *velocity)
        return self.last_fix
