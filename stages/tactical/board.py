"""Keeps the latest reports of the targets, for a display."""

from collections import deque

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Classified, Targets
from stages.tactical.alarms.clock import Clock

KEPT_TURNS = 1.5
KEPT_S = 10.0  # when the antenna stops, so that a frozen picture does not look live


class TargetBoard(Stage):
    def __init__(self) -> None:
        self._clock = Clock()
        self._turns = 0.0
        self._recent: deque[tuple[float, float, Targets]] = deque()

    def process(self, message: Message) -> list[Message]:
        self._clock.take(message)
        now_s, recent = self._clock.elapsed_s, self._recent
        if isinstance(message, Classified):
            self._turns = message.sweep.turns
        elif isinstance(message, Targets):
            recent.append((self._turns, now_s, message))
        while recent and (recent[0][0] < self._turns - KEPT_TURNS or recent[0][1] < now_s - KEPT_S):
            recent.popleft()
        return [message]

    def snapshot(self) -> list[Message]:
        """Oldest first, so a later row for a target replaces an earlier one."""
        return [targets for _, _, targets in self._recent]
