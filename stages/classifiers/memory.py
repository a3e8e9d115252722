"""Stored samples, and the Gaussian kernel round them: what k-NN, the PNN and the GRNN share."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from stages.classifiers.method import Samples
from stages.classifiers.settings import Settings, count, number, whitening
from stages.messages import Floats
from stages.model import Arrays

STORED: Final = 2000
LEAST_EXPONENT: Final = -30.0  # keeps clear of subnormal numbers, which are slow
MEMORY_CHOICES: Final = {"whitening": whitening(0.0, 0.5, 1.0), "stored": count(STORED, high=20_000)}
KERNEL_CHOICES: Final = MEMORY_CHOICES | {"width": number(0.5, 0.25, 1.0, 2.0, low=0.01, high=100)}


def stored_samples(training: Samples, settings: Settings, seed: int) -> Samples:
    """Without the last input, which is no coordinate. Every class keeps a sample."""
    kept = training.take(training.thinned(max(settings["stored"], training.classes), seed))
    return Samples(kept.rows[:, :-1], kept.labels, kept.classes)


def remember(points: Floats, width: float = 1.0) -> Arrays:
    """The arrays of `closeness`."""
    return {"points": points.T / width**2, "point_bias": -0.5 * np.vecdot(points, points) / width**2}


def closeness(arrays: Arrays, rows: NDArray[Any]) -> NDArray[Any]:
    """-|row - point|^2 / (2 width^2) for each point, plus a term that is the same for all."""
    sums: NDArray[Any] = rows @ arrays["points"]
    sums += arrays["point_bias"]
    return sums


def kernel(exponents: NDArray[Any]) -> NDArray[Any]:
    """Gaussians as shares of the largest, so that they do not all vanish far from the data."""
    shares: NDArray[Any] = exponents - exponents.max(axis=-1, keepdims=True)
    np.exp(np.maximum(shares, LEAST_EXPONENT, out=shares), out=shares)
    return shares


def spacing(points: Floats) -> float:
    """The mean distance from a point to the nearest other one: the unit of a kernel's width."""
    from scipy.spatial.distance import cdist

    distinct = np.unique(points, axis=0)
    if len(distinct) == 1:
        return 1.0
    some = distinct[:: len(distinct) // 200 + 1]
    nearest = np.partition(cdist(some, distinct), 1, axis=1)[:, 1]
    return max(float(nearest.mean()), 0.05)  # single precision cannot resolve a narrower Gaussian
