"""Finds the echoes in a whole image, with the loops that serve for spokes."""

import math

import numpy as np

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Boxes, Echoes, Image, Patches, Sweep, Video
from stages.segmentation.detection import RUN, make_detector, runs_of
from stages.segmentation.extraction import Blobs, extract
from stages.segmentation.labelling import label_runs
from stages.settings import SegmentationSettings

CHIP_SIGMAS = 6.0
CHIP_LEVELS = (0.08, 0.5)  # the least and most of the way from a chip's background to its peak


def segment_image(image: Image, settings: SegmentationSettings) -> Echoes:
    pixels = image.pixels.copy()
    full_scale = _full_scale(pixels)
    detector = make_detector(settings, full_scale, 1.0, pixels.shape[1], image=True)
    runs = detector.find_runs(pixels, 0, len(pixels), np.empty(0, RUN))
    blobs = extract(pixels, full_scale, runs, label_runs(runs), settings.least_cells)
    return _echoes(blobs, image)


class CutOuts(Stage):
    """Takes an image of up to `side_px` as one vessel, outlined as a model's training chips were."""

    def __init__(self, side_px: int) -> None:
        self._side_px = side_px

    def process(self, message: Message) -> list[Message]:
        if isinstance(message, Image) and max(message.pixels.shape) <= self._side_px:
            return [main_echo(message)]
        return [message]


def main_echo(image: Image) -> Echoes:
    """The one vessel in a cut-out picture, which may leave too little sea round it for CFAR."""
    from scipy.ndimage import uniform_filter
    from scipy.stats import median_abs_deviation

    pixels = image.pixels.copy()
    smooth = uniform_filter(pixels.astype(np.float32), 3)
    rim = np.concatenate((smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]))
    background, spread = np.median(rim), median_abs_deviation(rim, scale="normal")
    rise = np.clip(CHIP_SIGMAS * spread, *np.multiply(CHIP_LEVELS, smooth.max() - background))
    runs = runs_of(smooth >= background + rise)
    runs["background"] = background
    labels = label_runs(runs)
    height, width = pixels.shape
    off_centre = np.hypot(runs["row"] / height - 0.5, (runs["start"] + runs["stop"]) / (2 * width) - 0.5)
    weight = np.bincount(labels, (runs["stop"] - runs["start"]) * np.exp(-((off_centre / 0.25) ** 2)))
    runs = runs[labels == weight.argmax()]
    blobs = extract(pixels, _full_scale(pixels), runs, np.zeros(len(runs), np.int64), 1)
    return _echoes(blobs._replace(background=np.full(1, float(background) / _full_scale(pixels))), image)


def _full_scale(pixels: Video) -> float:
    """Measured against its own brightest pixel, a picture gives the same echoes at any bit depth."""
    return float(pixels.max()) or 1.0


def _echoes(blobs: Blobs, image: Image) -> Echoes:
    unit, pixel = ("px", 1.0) if math.isnan(image.pixel_m) else ("m", image.pixel_m)
    spacing = blobs.stride.astype(np.float64) * pixel
    return Echoes(
        Sweep(math.nan, math.nan, math.nan, image.pixel_m),
        Boxes(image.source, unit, blobs.box[:, [1, 0, 3, 2]].astype(float)),
        Patches(blobs.shape, spacing, blobs.background, blobs.values, blobs.mask),
    )
