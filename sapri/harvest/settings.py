"""The `[harvest]` table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from annotated_types import Interval


@dataclass(frozen=True)
class HarvestSettings:
    store: Path | None = None  # nothing is harvested without it
    max_per_vessel: Annotated[int, Interval(ge=1, le=10_000)] = 100
    max_echoes: Annotated[int, Interval(ge=1, le=1_000_000)] = 100_000
    max_unknown: Annotated[int, Interval(ge=0, le=100_000)] = 2000
