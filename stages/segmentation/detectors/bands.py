"""The loops that all detectors run on a band of spokes."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Singles, Video
from stages.segmentation.detection import Setup

TILE = 16  # cells
SIGMAS = 6.0  # of a threshold in thresholded video, which has no noise to learn from

# As shares of full scale:
FLOOR = 0.015  # the weakest echo, once smoothed, in video that the radar has already thresholded
IMAGE_FLOOR = 0.1  # and in a picture whose sea is black
SATURATED = 0.8  # no threshold is higher in such video
CEILING = 0.95  # nor in any other

ROUNDING_SPREAD = 0.15  # the least spread that smoothed whole numbers can show
OWN_SHARE = 0.4  # of its smoothed height that a cell must have itself, lest smoothing fatten or join echoes


def floor_of(setup: Setup) -> float:
    return setup.full_scale * (IMAGE_FLOOR if setup.image else FLOOR)


def spokes_around(video: Video, top: int, height: int, margin: int, reject: bool) -> Singles:
    """A band and `margin` spokes on each side, without interference. Reads one spoke more than that."""
    clean = np.empty((height + 2 * margin, video.shape[1]), video.dtype)
    reject_interference(video, top - margin, reject, clean)
    return clean.astype(np.float32)


@compiled
def reject_interference(video: Video, top: int, reject: bool, clean: Video) -> None:
    """Fill `clean` from row `top` on, mirrored at the ends of the video.

    Each cell is cut down to its brighter neighbour in bearing: another radar's pulse hits one spoke.
    """
    for index in range(len(clean)):
        row = _reflect(top + index, len(video))
        before, after = _reflect(row - 1, len(video)) if reject else row, _reflect(row + 1, len(video))
        for cell in range(video.shape[1]):
            clean[index, cell] = min(video[row, cell], max(video[before, cell], video[after, cell]))


@compiled
def mean_of_nine(clean: Video, smooth: Singles) -> None:
    """Fill `smooth` with the 3 x 3 means of `clean`, which has one more spoke on each side."""
    height, cells = smooth.shape
    # Bytes add up in 16 bits, which is twice as quick as in floats.
    across = np.empty(cells + 2, np.add(clean[0, :0], np.empty(0, np.uint16)).dtype)
    total = across.dtype.type
    middle, farther = across[1:], across[2:]
    for row in range(height):
        for cell in range(cells):
            middle[cell] = total(clean[row, cell] + clean[row + 1, cell] + clean[row + 2, cell])
        across[0], across[-1] = across[min(2, cells)], across[max(cells - 1, 1)]
        for cell in range(cells):
            smooth[row, cell] = np.float32(total(across[cell] + middle[cell] + farther[cell])) * np.float32(
                1 / 9
            )


@compiled
def blur(video: Singles, taps: Singles) -> Singles:
    """The same filter along both axes, mirrored at the edges. A tap of zero costs nothing."""
    (height, cells), reach = video.shape, len(taps) // 2
    result, padded = np.zeros((height, cells), np.float32), np.empty(cells + 2 * reach, np.float32)
    across = padded[reach : reach + cells]
    for row in range(height):
        across[:] = 0
        for index, tap in enumerate(taps):
            _add_scaled(across, video[_reflect(row + index - reach, height)], tap)
        for index in range(1, reach + 1):
            padded[reach - index] = across[_reflect(-index, cells)]
            padded[reach + cells - 1 + index] = across[_reflect(cells - 1 + index, cells)]
        for index, tap in enumerate(taps):
            _add_scaled(result[row], padded[index:], tap)
    return result


@compiled
def _add_scaled(total: Singles, values: Singles, factor: np.float32) -> None:
    if factor:
        for cell in range(len(total)):
            total[cell] += factor * values[cell]


@compiled
def _reflect(index: int, size: int) -> int:
    return max(0, size - 1 - abs(size - 1 - abs(index)))
