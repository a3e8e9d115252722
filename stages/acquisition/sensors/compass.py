"""The true heading at any moment, from the readings before it."""

import math
from bisect import bisect_left

import numpy as np
import structlog

from stages.acquisition.sensors.feeds import MAX_DISORDER_S, TalkerChoice
from stages.acquisition.sensors.readings import HeadingReading, VariationReading
from stages.geometry import signed_deg
from stages.messages import Floats

TAKEOVER_S = 3.0  # a turn is carried on for this long, too
HEADING_STALE_S = 4.0
VARIATION_TAKEOVER_S = 60.0
SHORTEST_BASELINE_S = 0.4  # over less, rounding and jitter would swamp the rate of turn
MAX_TURN_DEG_S = 60.0  # a faster change is a jump
MAX_READINGS = 2048


class Timeline:
    """Recent values of an angle. Each holds after its time, so late video gets the same answer."""

    def __init__(self, stale_s: float) -> None:
        self._stale_s = stale_s
        self.rows: list[tuple[float, float, float]] = []  # time, degrees and their rate

    def add(self, time_s: float, degrees: float, rate: float = 0.0) -> None:
        if self.rows and time_s < self.rows[-1][0] - MAX_DISORDER_S:
            self.rows.clear()
        self.rows.append((max(time_s, self.rows[-1][0]) if self.rows else time_s, degrees, rate))
        if len(self.rows) > MAX_READINGS:
            del self.rows[: MAX_READINGS // 2]

    def count_before(self, time_s: float) -> int:
        return bisect_left(self.rows, (time_s,))

    def at(self, time_s: Floats) -> Floats:
        """NaN where there is no fresh value."""
        first, stop = max(self.count_before(time_s.min()) - 1, 0), self.count_before(time_s.max())
        since_s, degrees, rate = np.array([(-np.inf, np.nan, 0.0), *self.rows[first:stop]]).T
        latest = np.searchsorted(since_s, time_s) - 1
        age_s = time_s - since_s[latest]
        carried = degrees[latest] + rate[latest] * np.minimum(age_s, TAKEOVER_S)
        return np.where(age_s <= self._stale_s, carried % 360, np.nan)


class Compass:
    """Follows one talker, a true one if there is any."""

    def __init__(self, variation_deg: float | None) -> None:
        self.headings = Timeline(HEADING_STALE_S)
        self.variations = Timeline(math.inf)
        self._variation_is_set = variation_deg is not None
        if variation_deg is not None:
            self.variations.add(-np.finfo(float).max, variation_deg)
        self._heading_talker = TalkerChoice(TAKEOVER_S)
        self._variation_talker = TalkerChoice(VARIATION_TAKEOVER_S)
        self._followed = ("", -math.inf)  # the talker, and since when

    def take_variation(self, reading: VariationReading) -> None:
        if not self._variation_is_set and self._variation_talker.accepts(reading.talker, reading.time_s):
            self.variations.add(reading.time_s, reading.degrees)

    def take_heading(self, reading: HeadingReading) -> bool:
        """Whether the reading is used."""
        time_s, degrees, talker = reading.time_s, reading.degrees, reading.talker
        if reading.magnetic:
            if not self.variations.rows:
                return False
            degrees, talker = degrees + self.variations.rows[-1][1], f"{talker} magnetic"
        if not self._heading_talker.accepts(talker, time_s, preferred=not reading.magnetic):
            return False
        if talker != self._followed[0] or time_s < self._followed[1]:
            self._followed = talker, time_s
            structlog.get_logger().info("taking heading", talker=talker)
        self.headings.add(time_s, degrees, self._rate(time_s, degrees))
        return True

    def _rate(self, time_s: float, degrees: float) -> float:
        """Measured against the same talker only, since two compasses never quite agree."""
        count = self.headings.count_before(time_s - SHORTEST_BASELINE_S)
        if not count:
            return 0.0
        then_s, then_deg, _ = self.headings.rows[count - 1]
        if then_s < self._followed[1] or time_s - then_s > HEADING_STALE_S:
            return 0.0
        rate = signed_deg(degrees - then_deg) / (time_s - then_s)
        return rate if abs(rate) <= MAX_TURN_DEG_S else 0.0
