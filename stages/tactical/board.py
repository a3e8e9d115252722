"""Keeps the latest reports of the targets, for a display, and to end them after a restart."""

import math
from collections import deque
from dataclasses import replace

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import LOST, Alarm, Classified, Targets
from stages.tactical.ais.stage import as_lost
from stages.tactical.clock import Clock

KEPT_TURNS = 1.5
KEPT_S = 10.0  # when the antenna stops, so that a frozen picture does not look live


class TargetBoard(Stage):
    def __init__(self) -> None:
        self._clock = Clock()
        self._turns = 0.0
        self._recent: deque[tuple[float, float, Targets]] = deque()
        self._inherited: list[Message] = []

    def process(self, message: Message) -> list[Message]:
        self._clock.take(message)
        now_s, recent = self._clock.elapsed_s, self._recent
        if isinstance(message, Classified):
            self._turns = message.sweep.turns
        elif isinstance(message, Targets):
            recent.append((self._turns, now_s, message))
        while recent and (recent[0][0] < self._turns - KEPT_TURNS or recent[0][1] < now_s - KEPT_S):
            recent.popleft()
        return [*self._farewells(), message] if self._inherited else [message]

    def inherit(self, snapshot: list[Message]) -> None:
        self._inherited = snapshot

    def snapshot(self) -> list[Message]:
        """Oldest first, so a later row for a target replaces an earlier one."""
        return [targets for _, _, targets in self._recent]

    def _farewells(self) -> list[Message]:
        """Nothing else would ever end the targets and alarms of the process before this one."""
        if math.isinf(now_s := self._clock.now_s):
            return []
        inherited, self._inherited = self._inherited, []
        ended: list[Message] = []
        seen: set[int] = set()
        for message in reversed(inherited):
            if isinstance(message, Alarm):
                ended.append(replace(message, time_s=now_s, state="cleared"))
            elif isinstance(message, Targets):
                standing = message.status != LOST
                rows = [n for n, key in enumerate(message.id.tolist()) if standing[n] and key not in seen]
                seen.update(message.id.tolist())
                ended += [as_lost(message, rows, now_s)] if rows else []
        return ended
