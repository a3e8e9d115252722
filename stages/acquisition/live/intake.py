"""Empties the sockets from a thread, so that no video is lost while a decoder compiles or a stage is slow."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from threading import Condition, Event, Thread
from typing import NamedTuple

from stages.acquisition.datagrams import Datagram
from stages.acquisition.live.receiver import Receiver
from stages.live_clock import LiveClock

READ_EVERY_S = 0.025  # Linux's default socket buffer lasts this long at about 100 Mbit/s
BATCH_S = 0.075  # a batch costs little more to decode than one datagram
MAX_WAITING_S = 2.0
MAX_FIRST_WAITING_S = 30.0  # until the first video is decoded, which may need compiling
MAX_WAITING_BYTES = 128 << 20
_BYTES_PER_ENTRY = 256
_SWITCH_S = 1e-4


class Batch(NamedTuple):
    datagrams: list[Datagram]  # in order of arrival
    end_s: float
    size: int


class Intake:
    def __init__(self, receiver: Receiver, clock: LiveClock) -> None:
        self.dropped = 0
        self._flowing_since_s = math.inf
        self._receiver = receiver
        self._clock = clock
        self._waiting: deque[Batch] = deque()
        self._bytes = 0
        self._failure: Exception | None = None
        self._changed = Condition()

    @contextmanager
    def running(self) -> Iterator[None]:
        # Each read gives up the interpreter's lock. By default, getting it back from a busy thread
        # takes 5 ms, which would allow only 200 datagrams a second.
        before_s, stop = sys.getswitchinterval(), Event()
        sys.setswitchinterval(_SWITCH_S)
        thread = Thread(target=self._run, args=(stop,), name="intake", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(1)
            sys.setswitchinterval(before_s)

    def take(self) -> Batch:
        """The oldest batch. They come in silence too."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._failure)
            if self._failure:
                raise self._failure
            return self._pop()

    def note_video(self) -> None:
        self._flowing_since_s = min(self._flowing_since_s, self._clock.now())

    def _run(self, stop: Event) -> None:
        try:
            while not stop.is_set():
                self._put(self._gather(self._clock.now() + BATCH_S))
        except Exception as error:
            with self._changed:
                self._failure = error
                self._changed.notify()

    def _gather(self, due_s: float) -> Batch:
        datagrams: list[Datagram] = []
        while True:
            time.sleep(max(min(READ_EVERY_S, due_s - self._clock.now()), 0))
            self._receiver.wait(due_s - self._clock.now())
            now_s = self._clock.now()
            datagrams += self._receiver.read(now_s)
            if now_s >= due_s:
                size = sum(len(datagram.payload) + _BYTES_PER_ENTRY for datagram in datagrams)
                return Batch(sorted(datagrams, key=attrgetter("time_s")), now_s, size)

    def _put(self, batch: Batch) -> None:
        with self._changed:
            self._waiting.append(batch)
            self._bytes += batch.size
            while self._waiting and (self._bytes > MAX_WAITING_BYTES or self._is_stale(batch.end_s)):
                self.dropped += len(self._pop().datagrams)
            self._changed.notify()

    def _is_stale(self, now_s: float) -> bool:
        oldest_s = self._waiting[0].end_s
        return now_s - oldest_s > (MAX_WAITING_S if oldest_s > self._flowing_since_s else MAX_FIRST_WAITING_S)

    def _pop(self) -> Batch:
        self._bytes -= self._waiting[0].size
        return self._waiting.popleft()
