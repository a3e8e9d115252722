"""The settings of each stage: the tables of a configuration file.

Plain dataclasses, so that a stage's process need not import the validator.
"""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval


@dataclass(frozen=True)
class AcquisitionSettings:
    sector_deg: Annotated[float, Interval(gt=0, le=360)] = 45.0


@dataclass(frozen=True)
class SegmentationSettings:
    threshold_sigmas: Annotated[float, Interval(ge=1, le=50)] = 6.0
    least_cells: Annotated[int, Interval(ge=1, le=10_000)] = 3
    reject_interference: bool = True


@dataclass(frozen=True)
class TrackerSettings:
    confirm_plots: Annotated[int, Interval(ge=2, le=50)] = 4  # the fewest that make a track `tracking`
    coast_turns: Annotated[int, Interval(ge=1, le=100)] = 10  # misses in a row that it outlasts
    max_tracks: Annotated[int, Interval(ge=1, le=100_000)] = 5000  # unconfirmed ones included
