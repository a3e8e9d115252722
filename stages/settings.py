"""The settings of each stage: the tables of a configuration file.

Plain dataclasses, so that a stage's process need not import the validator.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Interval


@dataclass(frozen=True)
class AcquisitionSettings:
    sector_deg: Annotated[float, Interval(gt=0, le=360)] = 45.0
    antenna_forward_m: Annotated[float, Interval(ge=-500, le=500)] = 0.0  # from the GPS antenna
    antenna_starboard_m: Annotated[float, Interval(ge=-500, le=500)] = 0.0
    bearing_correction_deg: Annotated[float, Interval(ge=-360, le=360)] = 0.0  # added to each spoke's angle
    range_correction_m: Annotated[float, Interval(ge=-5000, le=5000)] = 0.0
    variation_deg: Annotated[float, Interval(ge=-180, le=180)] | None = None  # east is positive
    azimuth_from_north: bool = False
    site_lat: Annotated[float, Interval(ge=-90, le=90)] | None = None
    site_lon: Annotated[float, Interval(ge=-180, le=180)] | None = None
    site_heading_deg: Annotated[float, Interval(ge=-360, le=360)] | None = None  # of the antenna's zero

    def __post_init__(self) -> None:
        site = ("site_lat", "site_lon", "site_heading_deg")
        needed = site[:2] if self.azimuth_from_north else site
        missing = [key for key in needed if getattr(self, key) is None]
        if missing and any(getattr(self, key) is not None for key in site):
            raise ValueError(f"a fixed site also needs {' and '.join(missing)}")


@dataclass(frozen=True)
class SegmentationSettings:
    detector: Literal[  # each is a module of stages.segmentation.detectors, with a class of that name
        "adaptive",
        "cell_averaging",
        "greatest_of",
        "ordered_statistic",
        "two_parameter",
        "centre_surround",
        "wavelet",
        "supervised",
    ] = "adaptive"
    denoising: Literal["mean", "speckle", "wavelet"] = "mean"
    false_alarm_probability: Annotated[float, Interval(ge=1e-12, le=0.1)] = 1e-6  # for each cell
    least_cells: Annotated[int, Interval(ge=1, le=10_000)] = 3
    reject_interference: bool = True


Angle = Annotated[float, Interval(ge=-360, le=360)]


@dataclass(frozen=True)
class PlotSettings:
    beam_deg: Annotated[float, Interval(ge=0.01, le=30)] | None = None  # learned unless given
    pulse_m: Annotated[float, Interval(ge=0.1, le=2000)] | None = None
    blank_sectors_deg: tuple[tuple[Angle, Angle], ...] = ()  # from the bow, clockwise from one to the other
    coastline: Path | None = None

    def __post_init__(self) -> None:
        for first, last in self.blank_sectors_deg:
            if (last - first) % 360 == 0:
                raise ValueError(f"the blanked sector from {first:g} to {last:g} is nothing or everything")


@dataclass(frozen=True)
class TrackerSettings:
    confirm_plots: Annotated[int, Interval(ge=2, le=50)] = 2  # the fewest that make a track `tracking`
    coast_turns: Annotated[int, Interval(ge=1, le=100)] = 10  # misses in a row that it outlasts
    max_tracks: Annotated[int, Interval(ge=1, le=100_000)] = 5000  # unconfirmed ones included
