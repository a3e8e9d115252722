"""Filters for speckle, by name. Each takes spokes and returns as many; `REACH` at each end are unsound."""

from collections.abc import Callable, Iterator

import numpy as np

from stages.messages import Singles
from stages.segmentation.detectors.bands import blur
from stages.segmentation.detectors.levels import typical

REACH = 6  # spokes
SPLINE = np.array([1, 4, 6, 4, 1]) / 16
SHRINK_SIGMAS = 7.0  # high, since speckle is skewed and whatever passes stands out
SPECKLE_MARGIN = 4.0  # times the usual variance, since that of 25 cells scatters widely


def mean(video: Singles) -> Singles:
    return _blur(video, np.ones(3) / 3)


def speckle(video: Singles) -> Singles:
    """Lee's filter: the 5 x 5 mean where speckle explains the variance there, and else the cell itself."""
    box = np.ones(5) / 5
    level = _blur(video, box)
    variance = np.maximum(_blur(video * video, box) - level * level, 1e-12)
    kept = np.maximum(1 - SPECKLE_MARGIN * typical(variance) / variance, 0)
    return np.asarray(level + kept * (video - level))


def wavelet(video: Singles) -> Singles:
    """Shrinks the two finest scales by their own noise at that range; by the garrote, which spares edges."""
    result = video.copy()
    for detail in details(video, scales=2):
        limit = SHRINK_SIGMAS * np.sqrt(typical(detail * detail))
        result -= detail * (limit / np.maximum(abs(detail), limit + 1e-12)) ** 2
    return np.maximum(result, 0)


DENOISERS: dict[str, Callable[[Singles], Singles]] = {"mean": mean, "speckle": speckle, "wavelet": wavelet}


def for_detection(video: Singles, name: str) -> Singles:
    """No higher than the 3 x 3 mean: a wider filter lifts the noise round an echo, which would give plots."""
    return mean(video) if name == "mean" else np.minimum(DENOISERS[name](video), mean(video))


def details(video: Singles, scales: int) -> Iterator[Singles]:
    """The undecimated B-spline wavelet transform, finest first. Scale n reaches 2 ** (n + 1) - 2 cells."""
    for scale in range(scales):
        taps = np.zeros(4 * 2**scale + 1)
        taps[:: 2**scale] = SPLINE
        coarser = _blur(video, taps)
        yield video - coarser
        video = coarser


def _blur(video: Singles, taps: np.typing.ArrayLike) -> Singles:
    return blur(np.ascontiguousarray(video, np.float32), np.asarray(taps, np.float32))
