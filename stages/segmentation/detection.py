"""What every detector does: from video to the runs of cells that stand out from their surroundings."""

from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stages.messages import Flags, Video
from stages.settings import SegmentationSettings

BAND = 16  # spokes that are judged together
CONTEXT = 2  # the fewest spokes that any detector asks for on each side of a band
LONG_SHIP_M = 400.0

RUN = np.dtype(
    [("row", "i4"), ("start", "i4"), ("stop", "i4"), ("background", "f4"), ("oversize", "?")], align=True
)
Runs = NDArray[Any]


class Setup(NamedTuple):
    """What a detector is told before it sees any video."""

    settings: SegmentationSettings
    full_scale: float
    step: float  # between neighbouring values of the video
    cells: int
    longest_cells: float  # of an echo that must not mask itself
    image: bool

    @property
    def reject_interference(self) -> bool:
        return self.settings.reject_interference and not self.image


class Detector(Protocol):
    """Serves one unbroken stretch of video, and may learn from it as it goes."""

    context: int  # spokes needed on each side of a band, except at the ends of the stretch

    def find_runs(self, video: Video, first: int, last: int, earlier: Runs) -> Runs:
        """The `earlier` runs, then those in rows `first` up to `last`, by row and then by range.

        Each call goes on where the one before ended, and all but the last cover whole bands.
        """


def runs_of(hits: Flags) -> Runs:
    """The stretches of marked cells in each row, with no background yet."""
    rows, edges = np.nonzero(np.diff(hits, prepend=False, append=False))
    runs = np.zeros(len(rows) // 2, RUN)
    runs["row"], runs["start"], runs["stop"] = rows[::2], edges[::2], edges[1::2]
    return runs


def make_detector(
    settings: SegmentationSettings, full_scale: float, cell_m: float, cells: int, image: bool = False
) -> Detector:
    """Only the chosen detector is imported, and so compiled."""
    name = settings.detector
    kind = resolve_name(f"stages.segmentation.detectors.{name}:{name.title().replace('_', '')}")
    detector: Detector = kind(make_setup(settings, full_scale, cell_m, cells, image))
    return detector


def make_setup(
    settings: SegmentationSettings, full_scale: float, cell_m: float, cells: int, image: bool = False
) -> Setup:
    """An `image` has no interference, and its values count as 8 bits whatever its full scale."""
    step = full_scale / 255 if image else 1.0
    return Setup(settings, float(full_scale), float(step), int(cells), LONG_SHIP_M / float(cell_m), image)
