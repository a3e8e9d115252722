"""Runs jobs on a Dask cluster. Only the inputs need a common path: all else travels through Dask."""

import io
import logging
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard

from pipeline.errors import InputError, RunError
from sapri.batch.job import HARVEST, RELEASE, RESULTS, Job, stamps
from sapri.batch.workers import Progress, Worker

CONNECT_S = 15
WORKERLESS_S = 600


class ClusterPool:
    def __init__(self, address: str, tell: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'sapri[dask]'") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # faults come back as exceptions
        warnings.filterwarnings("ignore", "Sending large graph")  # a model or a coastline
        self._dask: Any = distributed
        try:
            self._dask.comm.get_address_host_port(address)  # a client is slow to give up on a bad one
            self._client = self._dask.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: cannot connect: {error}") from None
        self._address, self._tell = address, tell
        self._empty_since_s: float | None = None
        self._tasks: set[Any] = set()

    def room(self) -> int:
        """Follows a cluster that grows. One without workers gets a job too, since it may start them then."""
        try:
            threads = int(sum(self._client.nthreads().values()))
        except Exception as error:
            raise RunError(f"--scheduler {self._address}: the scheduler is lost: {error}") from None
        if threads:
            self._empty_since_s = None
        elif self._empty_since_s is None:
            self._empty_since_s = time.monotonic()
            self._tell(f"{self._address} has no workers. Waiting up to {WORKERLESS_S} s for one.")
        elif time.monotonic() - self._empty_since_s > WORKERLESS_S:
            raise RunError(f"--scheduler {self._address}: no workers; start one and run this again")
        return 1 + threads

    def submit(self, job: Job, folder: Path, progress: Progress) -> Future[None]:
        model, coastline = job.config.recognition.model, job.config.plots.coastline
        assert model
        sizes = [size for size, *_ in stamps(job.files)]
        parcel = _Parcel(job, sizes, model.read_bytes(), coastline.read_bytes() if coastline else None)
        task = self._client.submit(replay, parcel, pure=False)
        self._tasks.add(task)
        stored: Future[None] = Future()
        task.add_done_callback(lambda _: self._fetch(task, folder, stored))
        return stored

    def close(self) -> None:
        self._client.close()

    def _fetch(self, task: Any, folder: Path, stored: Future[None]) -> None:
        try:
            for name, packed in task.result().items():
                if name in (*RESULTS, HARVEST):
                    with (folder / name).open("wb") as file:
                        zstandard.ZstdDecompressor().copy_stream(io.BytesIO(packed), file)
        except (RunError, InputError) as error:
            stored.set_exception(RunError(str(error)))
        except (Exception, CancelledError) as error:
            stored.set_exception(RunError(f"the cluster failed: {error!r}"))
        else:
            stored.set_result(None)
        finally:
            self._tasks.discard(task)
            task.release()


class _Parcel:
    """Not a dataclass, which Dask would take apart."""

    def __init__(self, job: Job, sizes: list[int], model: bytes, coastline: bytes | None) -> None:
        self.job, self.sizes, self.model, self.coastline = job, sizes, model, coastline
        self.release = RELEASE


def replay(parcel: _Parcel) -> dict[str, bytes]:
    """On a Dask worker. The chain gets a child process, so a crash spares the worker's other tasks."""
    job, config = parcel.job, parcel.job.config
    if parcel.release != RELEASE:
        raise RunError(f"a worker has Sapri {RELEASE}, not {parcel.release}")
    if not all(path.is_file() for path in job.files):
        raise RunError("a worker has no such file; the inputs need the same path on every host")
    if any(size < sent for (size, *_), sent in zip(stamps(job.files), parcel.sizes, strict=True)):
        raise RunError("a worker has a shorter file under this path")
    with TemporaryDirectory(prefix="sapri-batch-") as scratch, closing(Worker()) as worker:
        folder = Path(scratch)
        (model := folder / "model.npz").write_bytes(parcel.model)
        config = replace(config, recognition=replace(config.recognition, model=model))
        if parcel.coastline is not None:
            (coastline := folder / "coastline.geojson").write_bytes(parcel.coastline)
            config = replace(config, plots=replace(config.plots, coastline=coastline))
        worker.run(replace(job, config=config), folder)
        return {name: _packed(folder / name) for name in (*RESULTS, HARVEST) if (folder / name).exists()}


def _packed(path: Path) -> bytes:
    packed = io.BytesIO()
    with path.open("rb") as file:
        zstandard.ZstdCompressor().copy_stream(file, packed)
    return packed.getvalue()
