"""Takes a batch from its recordings to its report."""

import json
import os
import shutil
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Protocol

from structlog.contextvars import bound_contextvars

from pipeline.errors import InputError, RunError
from sapri.batch.finding import Files
from sapri.batch.job import HARVEST, RESULTS, TRAFFIC, Job
from sapri.batch.page import page
from sapri.batch.shelf import Shelf
from sapri.batch.traffic import Row, Traffic
from sapri.batch.workers import Pool

REPORT, REPORT_KINDS = "report", ("html", "json")
POLL_S = 0.2


class Watcher(Protocol):
    def advance(self, files: Files, share: float) -> None: ...

    def end(self, files: Files, outcome: str, detail: str) -> None:
        """The outcome is "done" or "kept", with the results' name, or "failed", with the cause."""


@dataclass
class Batch:
    recordings: list[Files]
    shelf: Shelf
    watcher: Watcher
    done: int = 0
    kept: int = 0
    _faults: dict[Files, str] = field(default_factory=dict)
    _under_way: dict[Future[None], tuple[Job, str, Path]] = field(default_factory=dict)

    @property
    def failed(self) -> list[Row]:
        return [{"file": str(files[0]), "error": error} for files, error in sorted(self._faults.items())]

    def work(self, job_of: Callable[[Files], Job], open_pool: Callable[[], Pool], stop: Event) -> None:
        for files in self.recordings:  # in order, so that names do not depend on which job ends first
            self.shelf.claim(_source(files), files[0].name, RESULTS)
        with ExitStack() as opened:
            pool = None
            # The largest first, so that no core is left alone with one at the end.
            for files in sorted(self.recordings, key=size_of, reverse=True):
                if stop.is_set():
                    return
                if due := self._due(files, job_of):
                    pool = pool or opened.enter_context(closing(open_pool()))
                    draft = self.shelf.new_draft()
                    future = pool.submit(due[0], draft, partial(self.watcher.advance, files))
                    self._under_way[future] = (*due, draft)
                    while len(self._under_way) >= pool.room() and not stop.is_set():
                        self._collect()
            while pool and self._under_way and not stop.is_set():
                pool.room()
                self._collect()

    def results(self, kind: str) -> list[tuple[Files, Path]]:
        good = (files for files in self.recordings if files not in self._faults)
        return [(files, self.shelf.path(_source(files), kind)) for files in good]

    def report(self, close_m: float) -> tuple[Row, list[Path]]:
        traffic = Traffic(close_m)
        for files, path in self.results(TRAFFIC):
            traffic.add(
                path.name.removesuffix(f".{TRAFFIC}"), [*map(str, files)], json.loads(path.read_bytes())
            )
        report, draft = traffic.report(self.failed), self.shelf.new_draft()
        (draft / "html").write_text(page(report), "utf-8")
        (draft / "json").write_text(json.dumps(report) + "\n")
        self.shelf.claim(REPORT, REPORT, REPORT_KINDS)
        self.shelf.store(REPORT, "", draft, REPORT_KINDS)
        return report, [self.shelf.path(REPORT, kind) for kind in REPORT_KINDS]

    def _due(self, files: Files, job_of: Callable[[Files], Job]) -> tuple[Job, str] | None:
        try:
            with bound_contextvars(file=files[0]):
                job = job_of(files)
            key = job.key()
        except InputError as error:
            self._fail(files, error)
            return None
        if not self.shelf.holds(_source(files), key, _kinds(job)):
            return job, key
        self.kept += 1
        self.watcher.end(files, "kept", self._name(files))
        return None

    def _collect(self) -> None:
        for future in wait(self._under_way, POLL_S, FIRST_COMPLETED).done:
            job, key, draft = self._under_way.pop(future)
            try:
                future.result()
            except RunError as error:
                self._fail(job.files, error)
            else:
                self.shelf.store(_source(job.files), key, draft, _kinds(job))
                self.done += 1
                self.watcher.end(job.files, "done", self._name(job.files))
            shutil.rmtree(draft, ignore_errors=True)

    def _fail(self, files: Files, error: Exception) -> None:
        is_named = str(error).startswith(tuple(map(str, files)))
        self._faults[files] = str(error) if is_named else f"{files[0]}: {error}"
        self.watcher.end(files, "failed", self._faults[files])

    def _name(self, files: Files) -> str:
        return self.shelf.path(_source(files), TRAFFIC).name.removesuffix(f".{TRAFFIC}")


def size_of(files: Files) -> int:
    try:
        return max(sum(path.stat().st_size for path in files), 1)
    except OSError:
        return 1


def _source(files: Files) -> str:
    return os.path.realpath(files[0])


def _kinds(job: Job) -> tuple[str, ...]:
    return (*RESULTS, HARVEST) if job.harvest else RESULTS
