"""Keeps the latest reports of the targets, for a display."""

from collections import deque

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Classified, Targets

KEPT_TURNS = 1.5


class TargetBoard(Stage):
    def __init__(self) -> None:
        self._turns = 0.0
        self._recent: deque[tuple[float, Targets]] = deque()

    def process(self, message: Message) -> list[Message]:
        if isinstance(message, Classified):
            self._turns = message.sweep.turns
            while self._recent and self._recent[0][0] < self._turns - KEPT_TURNS:
                self._recent.popleft()
        elif isinstance(message, Targets):
            self._recent.append((self._turns, message))
        return [message]

    def snapshot(self) -> list[Message]:
        """Oldest first, so a later row for a target replaces an earlier one."""
        return [targets for _, targets in self._recent]
