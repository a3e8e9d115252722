"""What the tables of doors share: fresh inputs, the two ways to measure, and a row."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.common import SAPRI, heading, race, row, sapri

SEED = int(os.environ["SEED"])
SCRATCH = Path(tempfile.gettempdir())  # private to one `python -m benchmarks`, so its benchmarks share inputs
TURNS = (3, 240)  # the usual capture has 24
SPOKES, CELLS = 1800, 1150
ROWS = (150, 8000)  # the usual table has 800


class Cost(NamedTuple):
    size: int  # bytes of input
    seconds: float
    peak: int  # bytes
    peer_s: float | None = None


def sea(turns: int) -> Path:
    path = SCRATCH / f"sea-{turns}.pcap"
    if not path.exists():
        radar = "--spokes", SPOKES, "--cells", CELLS
        sapri("simulate", path, "--scene", "traffic", "--seed", SEED, "--turns", turns, *radar)
    return path


def samples(count: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import make_classification

    return make_classification(count, 21, n_informative=9, n_classes=5, class_sep=1.5, random_state=SEED)


def size_of(*paths: Path) -> int:
    return sum(each.stat().st_size for path in paths for each in (path, *path.glob("**/*")) if each.is_file())


def called(size: int, job: Callable[[], object], peer: Callable[[], object] | None = None) -> Cost:
    """Processor time, and the most that the job held allocated. Slow jobs get one round."""
    tracemalloc.start()
    (traced_s,), peak = race(job, rounds=1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    own_s, *peer_s = race(*filter(None, (job, peer)), rounds=3 if traced_s < 0.3 else 1)
    return Cost(size, own_s, peak, *peer_s)


def command(
    *arguments: object, statuses: Sequence[int] = (0,), environment: dict[str, str] | None = None
) -> Cost:
    """Wall time from start to exit, and the peak of resident memory summed over its processes."""
    paths = [each for each in arguments if isinstance(each, Path)]
    start_s, peak = time.monotonic(), 0
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "env": environment}
    with psutil.Popen([*SAPRI, *map(str, arguments)], **options) as process, ThreadPoolExecutor() as pool:
        errors = pool.submit(process.stderr.read)
        while not wait(
            [errors], min(0.25, 0.02 + (time.monotonic() - start_s) / 5)
        ).done:  # looking costs time
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
    seconds = time.monotonic() - start_s
    if process.returncode not in statuses:
        sys.exit(f"sapri {arguments[0]} ended with {process.returncode}: {errors.result().decode()}")
    return Cost(size_of(*paths), seconds, peak)


@cache
def copy_s(size: int) -> float:
    source, copy = np.ones(size, np.uint8), np.ones(size, np.uint8)
    calls = 1 + 10**6 // size
    return race(lambda: list(map(partial(np.copyto, copy), [source] * calls)), rounds=3)[0] / calls


def table(door: str, peer: str | None = None) -> Callable[..., None]:
    """Prints the heading, and returns what prints a row from a name and each input's cost."""
    against = [f"Times as fast as {peer}"] if peer else []
    print()
    heading(door, "Input, MB", "Time, s", "Peak, MB", "Times as long as a copy", *against)

    def show(name: str, *costs: Cost) -> None:
        columns = (
            [cost.size / 1e6 for cost in costs if cost.size],
            [cost.seconds for cost in costs],
            [cost.peak / 1e6 for cost in costs],
            [cost.seconds / copy_s(cost.size) for cost in costs if cost.size],
            [cost.peer_s / cost.seconds for cost in costs if cost.peer_s],
        )
        row(name, *(" / ".join(map(_rounded, column)) for column in columns[: 4 + len(against)]))

    return show


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.7f}".rstrip("0").rstrip(".")
