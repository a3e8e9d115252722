"""Timing, tables, and the reference tools that lie beside the checkout."""

import json
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

SHARED = Path(__file__).parents[2] / "shared"
RADAR = SHARED / "data" / "radar"
SAPRI = [sys.executable, "-m", "sapri"]


def tool(name: str) -> SimpleNamespace:
    path = SHARED / "tools" / f"{name}.py"
    if not path.exists():
        sys.exit(f"the benchmarks need {path}")
    return SimpleNamespace(**runpy.run_path(str(path)))


def race(*contestants: Callable[[], object], rounds: int = 15) -> list[float]:
    """Each one's median processor time in seconds. They take turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in contestants]
    for _ in range(rounds):
        for contestant, own in zip(contestants, times, strict=True):
            start = time.process_time()
            contestant()
            own.append(time.process_time() - start)
    return [statistics.median(own) for own in times]


def sapri(*arguments: object) -> Any:
    """The JSON report of a command."""
    command = [*SAPRI, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def heading(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
