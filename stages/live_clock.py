"""The time of a live run."""

import time


class LiveClock:
    """Unix time at the start, carried on by a clock that is never stepped."""

    def __init__(self) -> None:
        self._origin_s = time.time() - time.monotonic()

    def now(self) -> float:
        return self._origin_s + time.monotonic()

    def lead_s(self) -> float:
        """How far this is ahead of the system clock, by which the kernel stamps packets."""
        return self.now() - time.time()
