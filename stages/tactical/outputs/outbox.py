"""What lies between the chain and a reader that may be slow."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from threading import Condition, Lock

import structlog

WARN_EVERY_S = 60.0
FAILING_S = 15.0  # after a failure; longer than any transport waits between tries

log = structlog.get_logger()


class Health:
    """How one output fares. Any thread may note a failure, but only the stage's own may log."""

    def __init__(self, name: str) -> None:
        self.dropped = 0
        self._name = name
        self._lock = Lock()
        self._cause = self._logged = ""
        self._logged_s = self._failed_s = -math.inf

    @property
    def is_failing(self) -> bool:
        return time.monotonic() < self._failed_s + FAILING_S

    def fail(self, cause: str, dropped: int = 0) -> None:
        with self._lock:
            self.dropped += dropped
            if cause:
                self._cause, self._failed_s = cause, time.monotonic()

    def log(self) -> None:
        with self._lock:
            cause, self._cause = self._cause, ""
        if cause and time.monotonic() > self._logged_s + (WARN_EVERY_S if cause == self._logged else 1):
            self._logged, self._logged_s = cause, time.monotonic()
            log.warning("an output is failing; will keep trying", output=self._name, cause=cause)


class Outbox:
    """A queue of whole messages that never makes its writer wait: the oldest give way."""

    def __init__(
        self, health: Health, wake: Callable[[], object], max_bytes: int, max_age_s: float = math.inf
    ) -> None:
        self._health = health
        self._wake = wake
        self._max_bytes = max_bytes
        self._max_age_s = max_age_s
        self._lock = Condition()
        self._batches: deque[tuple[float, int, Sequence[bytes]]] = deque()
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._batches)

    def put(self, messages: Sequence[bytes]) -> None:
        size = sum(map(len, messages))
        with self._lock:
            was_empty = not self._batches
            self._batches.append((time.monotonic(), size, messages))
            self._bytes += size
            self._trim()
        if was_empty:
            self._wake()

    def take(self) -> list[bytes]:
        with self._lock:
            self._trim()
            batches, self._batches, self._bytes = self._batches, deque(), 0
            self._lock.notify_all()
        return [message for *_, messages in batches for message in messages]

    def wait_until_taken(self) -> None:
        with self._lock:
            self._lock.wait_for(lambda: not self._batches)

    def discard(self, cause: str = "") -> None:
        if messages := self.take():
            self._health.fail(cause, len(messages))

    def _trim(self) -> None:
        batches, stale_s = self._batches, time.monotonic() - self._max_age_s
        while batches and (batches[0][0] < stale_s or (self._bytes > self._max_bytes and len(batches) > 1)):
            _, size, messages = batches.popleft()
            self._bytes -= size
            self._health.fail("its reader is too slow", len(messages))
