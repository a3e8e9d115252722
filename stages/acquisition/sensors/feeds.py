"""Which talker is listened to, and which inputs have fallen silent."""

import math

import structlog

from pipeline.stage import Counters
from stages.navigation import Arrivals

# Inputs reach the stage a little out of order. Further back than this, the clock was set.
MAX_DISORDER_S = 30.0
MOST_TALKERS = 64


class TalkerChoice:
    """Keeps to one talker until it falls silent, or a preferred one speaks while it is not one."""

    def __init__(self, silence_s: float) -> None:
        self.talker = ""
        self._silence_s = silence_s
        self._arrivals: dict[str, Arrivals] = {}  # of each, or two slow ones would take turns for ever
        self.followed = Arrivals(silence_s)
        self._preferred = False

    def accepts(self, talker: str, time_s: float, preferred: bool = False) -> bool:
        arrivals = self._arrivals.pop(talker, Arrivals(self._silence_s))
        self._arrivals[talker] = arrivals  # the longest silent comes first
        arrivals.hear(time_s)
        if len(self._arrivals) > MOST_TALKERS:
            del self._arrivals[next(iter(self._arrivals))]
        if talker != self.talker and preferred <= self._preferred and self.followed.is_fresh(time_s):
            return False
        self.talker, self.followed, self._preferred = talker, arrivals, preferred
        return True


class FeedWatch:
    """Logs once when an input that was heard stops, and once when it is back."""

    def __init__(self, limits_s: dict[str, float]) -> None:
        self._least_s, self._limits_s = limits_s, dict(limits_s)
        self._heard_s: dict[str, float] = {}
        self._lost: set[str] = set()
        self._now_s = -math.inf

    def allow(self, feed: str, holds_s: float) -> None:
        """A slow sensor may be silent for longer."""
        self._limits_s[feed] = max(holds_s, self._least_s[feed])

    def advance(self, time_s: float, *heard: str) -> None:
        """Let time pass to a message, which came from these inputs."""
        if time_s < self._now_s - MAX_DISORDER_S:
            self._heard_s = {feed: heard_s + time_s - self._now_s for feed, heard_s in self._heard_s.items()}
            self._now_s = time_s
        self._now_s = max(self._now_s, time_s)
        for feed in heard:
            self._heard_s[feed] = time_s
        for feed, heard_s in self._heard_s.items():
            silent_s = self._now_s - heard_s
            if silent_s > self._limits_s[feed]:
                if feed not in self._lost:
                    self._lost.add(feed)
                    structlog.get_logger().warning(f"{feed} has stopped", silent_s=round(silent_s, 1))
            elif feed in self._lost:
                self._lost.remove(feed)
                structlog.get_logger().info(f"{feed} is back")

    def counters(self) -> Counters:
        ages = {f"{feed}_age_s": self._now_s - heard_s for feed, heard_s in self._heard_s.items()}
        slow = {feed: limit_s for feed, limit_s in self._limits_s.items() if limit_s > self._least_s[feed]}
        return ages | {f"{feed}_holds_s": limit_s for feed, limit_s in slow.items()}
