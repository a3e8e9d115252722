"""The supervisor's hold on one stage's process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Pipe

import psutil

from pipeline.errors import RunError

IDLE_SILENCE_S = 6.0
STARTING_PATIENCE = 10  # times as long for a stage that is being built
REAPED_WITHIN_S = 1.0
BUSY_SILENCE_S = 120.0  # it may be compiling for a kind of video that it has not met
# Each stage is one of many processes; a pool of threads in each would only fight for the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Imports make many objects and no garbage, so the collector is off until the stage is built.
_PROGRAM = "import gc; gc.disable(); from pipeline.worker import main; main()"


def child_environment() -> dict[str, str]:
    return {**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)}


def cause_of_death(status: int) -> str | None:
    return signal.strsignal(-status) if status < 0 else f"exit status {status}"


class Child:
    def __init__(self, name: str) -> None:
        self.name = name
        self.drained = False
        self.born_s = self._heard_s = self._worked_s = time.monotonic()
        self._cpu_s = 0.0
        self.line, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, name],
                stdin=theirs.fileno(),
                close_fds=False,  # a file may be one of the shell's, such as /dev/fd/63
                process_group=0,  # Ctrl-C reaches only the supervisor, which drains the stages in order
                env=child_environment(),
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    def expect_news(self) -> None:
        """Count its silence from now."""
        self._heard_s = self._worked_s = time.monotonic()

    def tell(self, order: object) -> None:
        with suppress(ConnectionError):  # a death shows on reading, with its cause
            self.line.send(order)

    def hear(self) -> object:
        try:
            news = self.line.recv()
        except (EOFError, OSError):
            return RunError(f"stage {self.name} died ({cause_of_death(self._process.wait())})")
        if not isinstance(news, str):  # a log line is no sign of progress
            self.expect_news()
        return news

    def is_hung(self, patience: float = 1.0) -> bool:
        if self.drained or self.silent_s < 1:
            return False
        cpu_s = sum(psutil.Process(self._process.pid).cpu_times()[:2])
        if cpu_s > self._cpu_s + 0.5:
            self._cpu_s, self._worked_s = cpu_s, time.monotonic()
        idle_s = time.monotonic() - self._worked_s
        return idle_s > patience * IDLE_SILENCE_S or self.silent_s > patience * BUSY_SILENCE_S

    def end(self) -> None:
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # one that is stuck on a failing disk cannot die yet
            self._process.wait(REAPED_WITHIN_S)
        self.line.close()
