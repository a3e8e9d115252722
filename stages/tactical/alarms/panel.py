"""The alarms that stand, and the messages and log lines that tell of each change."""

from dataclasses import replace

import structlog

from pipeline.messages import Message
from stages.messages import Alarm
from stages.tactical.clock import Clock

LOG_BURST = 20
LOG_EVERY_S = 2.0  # of data time, once a burst is spent

log = structlog.get_logger()


class Panel:
    def __init__(self, clock: Clock) -> None:
        self.standing: dict[str, Alarm] = {}
        self.raised = 0
        self._clock = clock
        self._changes: list[Message] = []
        self._log_spent_s = 0.0
        self._unlogged = 0

    def sound(self, key: str, kind: str, text: str, target: int = 0) -> None:
        if key not in self.standing:
            self.raised += 1
            self.standing[key] = self._tell(Alarm(0.0, key, kind, "", text, target), "raised")

    def acknowledge(self, key: str) -> bool:
        alarm = self.standing.get(key)
        if alarm is None or alarm.state != "raised":
            return False
        self.standing[key] = self._tell(alarm, "acknowledged")
        return True

    def clear(self, key: str) -> None:
        if alarm := self.standing.pop(key, None):
            self._tell(alarm, "cleared")

    def hand_over(self, key: str, target: int) -> None:
        self.standing[key] = replace(self.standing[key], target=target)

    def changes(self) -> list[Message]:
        """Those since the last call."""
        changes, self._changes = self._changes, []
        return changes

    def _tell(self, alarm: Alarm, state: str) -> Alarm:
        alarm = replace(alarm, time_s=self._clock.now_s, state=state)
        self._changes.append(alarm)
        elapsed_s = self._clock.elapsed_s
        if self._log_spent_s < elapsed_s + LOG_BURST * LOG_EVERY_S:
            self._log_spent_s = max(self._log_spent_s, elapsed_s) + LOG_EVERY_S
            skipped = {"changes_not_logged": self._unlogged} if self._unlogged else {}
            write = log.warning if state == "raised" else log.info
            write(f"alarm {state}: {alarm.text}", key=alarm.key, **skipped)
            self._unlogged = 0
        else:
            self._unlogged += 1
        return alarm
