"""Plays recorded or simulated data at the pace of a clock."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from pipeline.errors import InputError
from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Source

TICK_S = 0.05
MAX_PAUSE_S = 3.0


class Paced(Source):
    """Releases each message when its data time is due, and ticks in data time while it waits.

    A frame is due at its last spoke. Pauses in the data of over three seconds are skipped.
    """

    def __init__(
        self,
        source: Source,
        speed: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        if not 0 < speed < math.inf:
            raise InputError(f"speed must be a number above 0, not {speed}")
        self._source = source
        self._speed = speed
        self._clock = clock
        self._sleep = sleep

    def __iter__(self) -> Iterator[Message]:
        data_s = -math.inf  # the latest data time so far
        due_s = ticked_s = 0.0  # on the clock
        for message in self._source:
            times_s = np.atleast_1d(getattr(message, "time_s", ()))
            if len(times_s) and times_s[-1] > data_s:
                if data_s == -math.inf:
                    due_s = ticked_s = self._clock()
                steps_s = np.diff(np.maximum(times_s, data_s), prepend=data_s)
                due_s += float(steps_s[steps_s <= MAX_PAUSE_S].sum()) / self._speed
                data_s = float(times_s[-1])
                while (now_s := self._clock()) < due_s:
                    if now_s >= ticked_s + TICK_S:
                        ticked_s = now_s
                        yield Tick(data_s - (due_s - now_s) * self._speed)
                    else:
                        self._sleep(min(due_s, ticked_s + TICK_S) - now_s)
            yield message

    def counters(self) -> Counters:
        return self._source.counters()
