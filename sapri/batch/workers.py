"""Runs jobs in processes of their own, so that a file which kills one costs only itself."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue
from threading import Lock
from typing import Protocol

from pipeline.children import cause_of_death, child_environment
from pipeline.errors import RunError
from sapri.batch.job import Job

Progress = Callable[[float], None]


class Pool(Protocol):
    def room(self) -> int:
        """How many jobs to have under way. Raises RunError if those can never end."""

    def submit(self, job: Job, folder: Path, progress: Progress) -> Future[None]:
        """The future ends with the results in `folder`, or with a RunError."""

    def close(self) -> None:
        """Gives up what is under way."""


class Worker:
    """Its process starts with the first job, and again after a death."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = Lock()

    def run(self, job: Job, folder: Path, progress: Progress = lambda _: None) -> None:
        process = self._started()
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(pickle.dumps((job, folder)))
            process.stdin.flush()
            while isinstance(reply := pickle.load(process.stdout), float):
                progress(reply)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            process.kill()
            raise RunError(f"its worker died ({cause_of_death(process.wait())})") from None
        if reply is not None:
            raise RunError(reply)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end()

    def _started(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise RunError("interrupted")
            if not self._process or self._process.poll() is not None:
                self._end()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "sapri.batch.work"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=child_environment(),
                    start_new_session=True,  # Ctrl-C is the parent's business
                )
            return self._process

    def _end(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process as process:
                process.kill()


class LocalPool:
    def __init__(self, cores: int) -> None:
        self._workers = [Worker() for _ in range(cores)]
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(cores)

    def room(self) -> int:
        return len(self._workers) + 1  # so that no core waits while a result is stored

    def submit(self, job: Job, folder: Path, progress: Progress) -> Future[None]:
        return self._threads.submit(self._run, job, folder, progress)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, job: Job, folder: Path, progress: Progress) -> None:
        worker = self._idle.get()
        try:
            worker.run(job, folder, progress)
        finally:
            self._idle.put(worker)
