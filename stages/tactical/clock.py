"""Data time for timers, which a step of the clock must not disturb."""

import math

from pipeline.messages import Message, Tick
from stages.messages import Classified, OwnShip

LONGEST_STEP_S = 60.0


class Clock:
    def __init__(self) -> None:
        self.now_s = -math.inf
        self.elapsed_s = 0.0  # never runs back, and leaves steps out
        self._behind = False

    def take(self, message: Message) -> None:
        if isinstance(message, Classified):
            time_s = message.sweep.time_s
        elif isinstance(message, Tick | OwnShip):
            time_s = message.time_s
        else:
            return
        step_s = time_s - self.now_s
        # One old time is no step: the last sweep before a break comes only when the video is back.
        behind = step_s < -LONGEST_STEP_S
        if step_s > 0 or (behind and self._behind):
            self.now_s = float(time_s)
            self.elapsed_s += step_s if 0 < step_s <= LONGEST_STEP_S else 0
        self._behind = behind
