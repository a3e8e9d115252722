"""Plays recorded or simulated data at the pace of a clock."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from pipeline.errors import InputError
from pipeline.messages import Command, Message, Tick
from pipeline.stage import Counters, Source

TICK_S = 0.05
MAX_PAUSE_S = 3.0
SLOWEST, FASTEST, LONGEST_STEP_S = 0.001, 1000.0, 60.0  # for commands


class Paced(Source):
    """Releases each message when its data time is due, and ticks in data time while it waits.

    A frame is due at its last spoke. Pauses in the data of over three seconds are skipped.
    It obeys `playback` commands, and awaits the first for `await_s`.
    """

    def __init__(
        self,
        source: Source,
        speed: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
        await_s: float = 0.0,
    ) -> None:
        if not 0 < speed < math.inf:
            raise InputError(f"speed must be a number above 0, not {speed}")
        self._source = source
        self._speed = speed
        self._clock = clock
        self._sleep = sleep
        self._await_s = await_s
        self._allowed_s = math.inf  # of data, until it pauses
        self._owed_s = 0.0  # of data, until the next message is due; negative when it is behind
        self._counted_s = self._ticked_s = 0.0  # on the clock

    def __iter__(self) -> Iterator[Message]:
        data_s = -math.inf  # the latest data time so far
        for message in self._source:
            times_s = np.atleast_1d(getattr(message, "time_s", ()))
            if len(times_s) and times_s[-1] > data_s:
                if data_s == -math.inf:
                    yield from self._await_onlooker(float(times_s[0]))
                steps_s = np.diff(np.maximum(times_s, data_s), prepend=data_s)
                self._owed_s += float(steps_s[steps_s <= MAX_PAUSE_S].sum())
                data_s = float(times_s[-1])
                yield from self._wait(data_s)
            yield message

    def obey(self, command: Command) -> bool:
        if command.name != "playback":
            return False
        match command.arguments:
            case {"paused": bool(paused)}:
                self._allowed_s = 0.0 if paused else math.inf
            case {"speed": int(speed) | float(speed)} if SLOWEST <= speed <= FASTEST:
                self._speed = speed
            case {"step_s": int(step_s) | float(step_s)} if 0 < step_s <= LONGEST_STEP_S:
                self._allowed_s = step_s
        self._await_s, self._owed_s = 0.0, max(self._owed_s, 0.0)
        return True

    def counters(self) -> Counters:
        return self._source.counters() | {"speed": self._speed, "paused": self._allowed_s < math.inf}

    def _await_onlooker(self, data_s: float) -> Iterator[Tick]:
        start_s = self._clock()
        while self._clock() < start_s + self._await_s:
            yield Tick(data_s)
            self._sleep(TICK_S)
        self._counted_s = self._ticked_s = self._clock()

    def _wait(self, data_s: float) -> Iterator[Tick]:
        while True:
            now_s = self._clock()
            played_s = min((now_s - self._counted_s) * self._speed, self._allowed_s)
            self._owed_s -= played_s
            self._allowed_s -= played_s
            self._counted_s = now_s
            if self._owed_s <= 1e-9:
                return
            if now_s >= self._ticked_s + TICK_S:
                self._ticked_s = now_s
                yield Tick(data_s - self._owed_s)
            else:
                due_s = self._owed_s / self._speed if self._allowed_s else math.inf
                self._sleep(min(due_s, self._ticked_s + TICK_S - now_s))
