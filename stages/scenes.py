"""What the stages share when a model finds ships in whole scenes."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from pipeline.errors import InputError
from stages.messages import Bytes, Floats, Singles
from stages.model import Model

PART: Final = "scene_detector"  # a model that has this part is a model of scenes
SHIP: Final = "ship"
MAX_PIXELS: Final = 4096**2
TRAITS: Final = 9  # the numbers that tell how a candidate was found
MATCH: Final = 0.5  # the overlap at which a box has found a ship


@dataclass(frozen=True)
class Detector:
    """How candidates are found. A model holds the settings that it was trained with."""

    levels: int = 16  # thresholds, from the floor to the scene's peak
    floor_quantile: float = 0.3
    least_peak: int = 5  # the level that a candidate must reach
    smoothing: float = 0.8  # in cells of a view
    growth: float = 1.3  # of a region's box, from one candidate to the next
    longest_px: float = 500.0

    def __post_init__(self) -> None:
        if not (
            2 <= self.levels <= 255
            and 0 <= self.floor_quantile <= 1
            and 0 <= self.least_peak <= self.levels
            and 0 <= self.smoothing <= 10
            and self.growth >= 1
            and self.longest_px > 0
        ):
            raise ValueError("a setting is out of range")


def detector_of(model: Model) -> Detector:
    try:
        return Detector(**model.parts[PART].values)
    except (TypeError, ValueError):
        raise InputError(f"{model.source}: the model is damaged (its detector does not fit)") from None


def images_only(model: Model) -> str:
    return f"{model.source}: the model was trained on scenes, and takes only images, not radar video or plots"


def picture_of(pixels: Bytes | Singles, source: str) -> Singles:
    """From 0 to 1 at any bit depth."""
    if pixels.size > MAX_PIXELS:
        raise InputError(
            f"{source}: a scene of {pixels.size:,} pixels; the limit is {MAX_PIXELS:,}, so cut it into tiles"
        )
    return np.divide(pixels, float(pixels.max()) or 1.0, dtype=np.float32)


def halved(picture: Singles) -> Singles:
    """The mean of each two by two pixels. An odd last row or column counts twice."""
    if picture.shape[0] % 2 or picture.shape[1] % 2:
        picture = np.pad(picture, [(0, side % 2) for side in picture.shape], "edge")
    rows = picture[::2] + picture[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def common_areas(first: Floats, second: Floats) -> Floats:
    """A row for each of the first boxes, a column for each of the second."""
    across, down = (
        np.minimum.outer(first[:, axis + 2], second[:, axis + 2])
        - np.maximum.outer(first[:, axis], second[:, axis])
        for axis in (0, 1)
    )
    common: Floats = np.maximum(across, 0) * np.maximum(down, 0)
    return common


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union."""
    common = common_areas(first, second)
    return common / (areas(first)[:, None] + areas(second) - common)
