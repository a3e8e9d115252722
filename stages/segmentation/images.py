"""Finds the echoes in a whole image, with the loops that serve for spokes."""

import math

import numpy as np

from stages.messages import Boxes, Echoes, Image, Patches, Sweep
from stages.segmentation.detection import ROUNDING_SPREAD, RUN, Detector, find_runs, new_memory
from stages.segmentation.extraction import extract
from stages.segmentation.labelling import label_runs
from stages.settings import SegmentationSettings

LONG_SHIP_PX = 400.0


def segment_image(image: Image, settings: SegmentationSettings) -> Echoes:
    pixels, rows = image.pixels.copy(), len(image.pixels)
    # Measured against its own brightest pixel, a picture gives the same echoes at any bit depth.
    full_scale = float(pixels.max()) or 1.0
    detector = Detector(
        full_scale, ROUNDING_SPREAD * full_scale / 255, float(settings.threshold_sigmas), LONG_SHIP_PX, False
    )
    runs = find_runs(pixels, 0, rows, np.empty(0, RUN), new_memory(pixels.shape[1]), detector)
    labels = label_runs(runs, np.zeros(rows), math.inf, rows)
    blobs, _ = extract(pixels, full_scale, runs, labels, -1, settings.least_cells)
    unit, pixel = ("px", 1.0) if math.isnan(image.pixel_m) else ("m", float(image.pixel_m))
    return Echoes(
        Sweep(math.nan, math.nan, math.nan, image.pixel_m),
        Boxes(image.source, unit, blobs.box[:, [1, 0, 3, 2]].astype(np.float64)),
        Patches(
            blobs.shape, blobs.stride.astype(np.float64) * pixel, blobs.background, blobs.values, blobs.mask
        ),
    )
