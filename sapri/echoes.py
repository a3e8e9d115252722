"""Measures cut-out pictures of single vessels with the chain's own code."""

import math
from collections.abc import Iterable

import numpy as np

from stages.features.stage import measure
from stages.messages import CHIP_SIDE, MEASURES, Bytes, Image, Singles
from stages.segmentation.images import main_echo


def measure_chips(pictures: Iterable[Bytes | Singles], pixel_m: float | None) -> tuple[Singles, Bytes]:
    """A row of MEASURES and an aligned chip for each picture."""
    rows, chips = [np.empty((0, len(MEASURES)), np.float32)], [np.empty((0, CHIP_SIDE, CHIP_SIDE), np.uint8)]
    for pixels in pictures:
        row, chip = measure(main_echo(Image("", pixels, pixel_m or math.nan)).patches, np.zeros(1))
        rows.append(row)
        chips.append(chip)
    return np.concatenate(rows), np.concatenate(chips)
