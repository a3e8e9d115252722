"""The `[harvest]` table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from annotated_types import Interval


@dataclass(frozen=True)
class HarvestSettings:
    # The file that `run` adds to; for `replay` and `demo`, see `--harvest`.
    store: Path | None = None
    # One echo from each band of range and aspect is kept before a second from any.
    max_per_vessel: Annotated[int, Interval(ge=1, le=10_000)] = 100
    # A full store takes from the vessels that have the most.
    max_echoes: Annotated[int, Interval(ge=1, le=1_000_000)] = 100_000
    # The size of a sample of the echoes that the model called `unknown`.
    max_unknown: Annotated[int, Interval(ge=0, le=100_000)] = 2000
