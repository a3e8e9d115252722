"""Which talker is listened to, and which inputs have fallen silent."""

import math

import structlog

from pipeline.stage import Counters

# Inputs reach the stage a little out of order. Further back than this, the clock was set.
MAX_DISORDER_S = 30.0


class TalkerChoice:
    """Keeps to one talker until it falls silent, or a preferred one speaks while it is not one."""

    def __init__(self, silence_s: float) -> None:
        self.talker = ""
        self._silence_s = silence_s
        self._heard_s = -math.inf
        self._preferred = False

    def accepts(self, talker: str, time_s: float, preferred: bool = False) -> bool:
        if talker != self.talker and preferred <= self._preferred and self.is_heard(time_s):
            return False
        self.talker, self._heard_s, self._preferred = talker, time_s, preferred
        return True

    def is_heard(self, time_s: float) -> bool:
        return abs(time_s - self._heard_s) <= self._silence_s


class FeedWatch:
    """Logs once when an input that was heard stops, and once when it is back."""

    def __init__(self, limits_s: dict[str, float]) -> None:
        self._limits_s = limits_s
        self._heard_s: dict[str, float] = {}
        self._lost: set[str] = set()
        self._now_s = -math.inf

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
        return {f"{feed}_age_s": self._now_s - heard_s for feed, heard_s in self._heard_s.items()}
