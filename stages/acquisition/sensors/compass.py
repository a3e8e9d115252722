"""The true heading at any moment, from the readings before it."""

import math
from bisect import bisect_left

import numpy as np
import structlog

from stages.acquisition.sensors.feeds import MAX_DISORDER_S, MOST_TALKERS, TalkerChoice
from stages.acquisition.sensors.readings import HeadingReading, VariationReading
from stages.geometry import signed_deg
from stages.messages import Floats, HeadingStep
from stages.navigation import STALE_INTERVALS

TAKEOVER_S = 3.0  # a turn is carried on for this long, too, or until a slower compass is due
HANDOVER_S = 1.0  # a heading outlasts its talker by this, for the next to be heard
HEADING_STALE_S = TAKEOVER_S + HANDOVER_S
VARIATION_TAKEOVER_S = 60.0
SHORTEST_BASELINE_S = 0.4  # over less, rounding and jitter would swamp the rate of turn
MAX_TURN_DEG_S = 60.0  # a faster change is a jump
MAX_READINGS = 2048


class Timeline:
    """Recent values of an angle. Each holds after its time, so late video gets the same answer."""

    def __init__(self) -> None:
        self.rows: list[tuple[float, float, float, float]] = []  # time, degrees, their rate, and lifetime

    def add(self, time_s: float, degrees: float, rate: float = 0.0, holds_s: float = math.inf) -> None:
        if self.rows and time_s < self.rows[-1][0] - MAX_DISORDER_S:
            self.rows.clear()
        self.rows.append((max(time_s, self.rows[-1][0]) if self.rows else time_s, degrees, rate, holds_s))
        if len(self.rows) > MAX_READINGS:
            del self.rows[: MAX_READINGS // 2]

    def count_before(self, time_s: float) -> int:
        return bisect_left(self.rows, (time_s,))

    def at(self, time_s: Floats) -> Floats:
        """NaN where there is no fresh value."""
        first, stop = max(self.count_before(time_s.min()) - 1, 0), self.count_before(time_s.max())
        since_s, degrees, rate, holds_s = np.array([(-np.inf, np.nan, 0.0, 0.0), *self.rows[first:stop]]).T
        latest = np.searchsorted(since_s, time_s) - 1
        age_s, holds_s = time_s - since_s[latest], holds_s[latest]
        turning_s = np.minimum(age_s, np.maximum(TAKEOVER_S, (holds_s - HANDOVER_S) / STALE_INTERVALS))
        carried = degrees[latest] + rate[latest] * np.where(rate[latest], turning_s, 0)
        return np.where(age_s <= holds_s, carried % 360, np.nan)

    def at_one(self, time_s: float) -> float:
        return float(self.at(np.array([time_s]))[0])


class Compass:
    """Follows one talker, a true one if there is any."""

    def __init__(self, variation_deg: float | None) -> None:
        self.headings = Timeline()
        self.variations = Timeline()
        self._variation_is_set = variation_deg is not None
        if variation_deg is not None:
            self.variations.add(-np.finfo(float).max, variation_deg)
        self._heading_talker = TalkerChoice(TAKEOVER_S)
        self._variation_talker = TalkerChoice(VARIATION_TAKEOVER_S)
        self._followed = ("", -math.inf)  # the talker, and since when
        self._offsets: dict[str, float] = {}  # of the other talkers from it, while both spoke
        self.step: HeadingStep | None = None  # that the latest reading made

    @property
    def holds_s(self) -> float:
        return self._heading_talker.followed.holds_s + HANDOVER_S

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
            self._compare(talker, time_s, degrees)
            return False
        self.step = None
        if talker != self._followed[0] and math.isfinite(old_deg := self.headings.at_one(time_s)):
            # The offset is the better measure, since she may have begun to turn in the silence.
            self.step = HeadingStep(time_s, self._offsets.get(talker, signed_deg(degrees - old_deg)))
        if talker != self._followed[0] or time_s < self._followed[1]:
            self._offsets.clear()
            self._followed = talker, time_s
            structlog.get_logger().info("taking heading", talker=talker)
        self.headings.add(time_s, degrees, self._rate(time_s, degrees), self.holds_s)
        return True

    def _compare(self, talker: str, time_s: float, degrees: float) -> None:
        followed = self._heading_talker.followed
        if (
            0 < time_s - followed.last_s < followed.holds_s / STALE_INTERVALS
            and len(self._offsets) < MOST_TALKERS
        ):
            self._offsets[talker] = signed_deg(degrees - self.headings.at_one(time_s))

    def _rate(self, time_s: float, degrees: float) -> float:
        """Measured against the same talker only, since two compasses never quite agree."""
        count = self.headings.count_before(time_s - SHORTEST_BASELINE_S)
        if not count:
            return 0.0
        then_s, then_deg, *_ = self.headings.rows[count - 1]
        if then_s < self._followed[1] or time_s - then_s > self.holds_s:
            return 0.0
        rate = signed_deg(degrees - then_deg) / (time_s - then_s)
        return rate if abs(rate) <= MAX_TURN_DEG_S else 0.0
