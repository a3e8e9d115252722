"""The settings of each stage: the tables of a configuration file.

Plain dataclasses, so that a stage's process need not import the validator.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Interval


@dataclass(frozen=True)
class AcquisitionSettings:
    # Video travels in sectors this wide, 15 in `run`; smaller gives targets sooner and the same plots.
    sector_deg: Annotated[float, Interval(gt=0, le=360)] = 45.0
    # The radar's antenna, from the GPS antenna; aft is negative; needs a heading.
    antenna_forward_m: Annotated[float, Interval(ge=-500, le=500)] = 0.0
    antenna_starboard_m: Annotated[float, Interval(ge=-500, le=500)] = 0.0  # likewise; port is negative
    bearing_correction_deg: Annotated[float, Interval(ge=-360, le=360)] = 0.0  # added to every bearing
    # Added to every range; cells that end up before the antenna are dropped.
    range_correction_m: Annotated[float, Interval(ge=-5000, le=5000)] = 0.0
    # Magnetic variation, east positive, in place of what the sensors give.
    variation_deg: Annotated[float, Interval(ge=-180, le=180)] | None = None
    # The video's azimuth is a true bearing; without a heading, north stands in for the bow.
    azimuth_from_north: bool = False
    # A fixed antenna's latitude, in place of the sensors; needs the next two keys.
    site_lat: Annotated[float, Interval(ge=-90, le=90)] | None = None
    site_lon: Annotated[float, Interval(ge=-180, le=180)] | None = None  # its longitude
    # The true bearing of its zero; not needed with `azimuth_from_north`.
    site_heading_deg: Annotated[float, Interval(ge=-360, le=360)] | None = None

    def __post_init__(self) -> None:
        site = ("site_lat", "site_lon", "site_heading_deg")
        needed = site[:2] if self.azimuth_from_north else site
        missing = [key for key in needed if getattr(self, key) is None]
        if missing and any(getattr(self, key) is not None for key in site):
            raise ValueError(f"a fixed site also needs {' and '.join(missing)}")


@dataclass(frozen=True)
class SegmentationSettings:
    # How a cell is compared with its surroundings.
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
    denoising: Literal["mean", "speckle", "wavelet"] = "mean"  # the filter before the detector
    # The chance that a cell of noise or sea clutter is detected, before `least_cells` applies.
    false_alarm_probability: Annotated[float, Interval(ge=1e-12, le=0.1)] = 1e-6
    least_cells: Annotated[int, Interval(ge=1, le=10_000)] = 3  # an echo of fewer cells gives no plot
    # Remove what shows on one spoke only; turn off if the beam is narrower than a spoke.
    reject_interference: bool = True


Angle = Annotated[float, Interval(ge=-360, le=360)]


@dataclass(frozen=True)
class PlotSettings:
    # The half-power beam width; learned from the video unless given.
    beam_deg: Annotated[float, Interval(ge=0.01, le=30)] | None = None
    # The pulse length; learned from the video unless given.
    pulse_m: Annotated[float, Interval(ge=0.1, le=2000)] | None = None
    # Pairs of angles from the bow; video clockwise from the first to the second is ignored.
    blank_sectors_deg: tuple[tuple[Angle, Angle], ...] = ()
    # A GeoJSON file of land, on which there are no plots; needs position and heading.
    coastline: Path | None = None

    def __post_init__(self) -> None:
        for first, last in self.blank_sectors_deg:
            if (last - first) % 360 == 0:
                raise ValueError(f"the blanked sector from {first:g} to {last:g} is nothing or everything")


@dataclass(frozen=True)
class TrackerSettings:
    # The fewest plots that make a track `tracking`; in clutter it takes more.
    confirm_plots: Annotated[int, Interval(ge=2, le=50)] = 2
    coast_turns: Annotated[int, Interval(ge=1, le=100)] = 10  # misses in a row that a target outlasts
    # Unconfirmed ones included; further plots start none, and count as `plots_over_capacity`.
    max_tracks: Annotated[int, Interval(ge=1, le=100_000)] = 5000
