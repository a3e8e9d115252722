"""How a command takes Ctrl-C and SIGTERM."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

INTERRUPTED = 130  # the exit status


@contextmanager
def stopped_by_signals() -> Iterator[Event]:
    """The first signal asks the chain to drain. A later one does not wait for that."""
    stop, patient_until_s = Event(), math.inf

    def handle(*_: object) -> None:
        nonlocal patient_until_s
        if time.monotonic() > patient_until_s:
            raise KeyboardInterrupt
        if patient_until_s == math.inf:
            patient_until_s = time.monotonic() + 1  # `timeout` sends each signal twice
            stop.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup sets it
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """An ordinary exit, so that workers are ended and drafts removed."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
