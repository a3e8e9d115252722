"""Turns measures into a network's inputs: scaled principal components, and their squared length.

The last input lets a unit with a linear sum draw a sphere as well as a plane, and so enclose a
compact class (the circular units of Ridella, Rovetta and Zunino, 1997).
"""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from stages.classifiers.method import Samples
from stages.messages import Floats
from stages.model import Arrays

VARIANCE_FLOOR: Final = 1e-3  # of a standardised measure; keeps whitening from blowing up rounding noise
SQUARE_GAIN: Final = 4.0  # the usual size of the last input, where the others have 1


def fit_inputs(samples: Samples, whitening: float = 0.0, components: int = 64) -> Arrays:
    """Whitening runs from 0, which only standardises, to 1, which gives all components one variance."""
    low, high = _usual_range(samples)
    rows = samples.rows.clip(low, high)
    mean = rows.mean(axis=0)
    spread = np.where(high > low, rows.std(axis=0), np.inf)
    standard = (rows - mean) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(rows))
    variances, axes = variances[-components:].clip(0) + VARIANCE_FLOOR, axes[:, -components:]
    gains = variances ** (-whitening / 2)
    gains /= np.sqrt(np.mean(variances * gains**2))
    # The spare column makes room for the squared length.
    projection = np.pad(axes * gains / spread[:, None], ((0, 0), (0, 1)))
    return {"low": low, "high": high, "mean": mean, "projection": projection}


def to_inputs(arrays: Arrays, rows: NDArray[Any]) -> NDArray[Any]:
    """A measure is held to its usual range in training, and an unknown one counts as the mean."""
    centred = np.minimum(np.maximum(rows, arrays["low"]), arrays["high"])
    centred -= arrays["mean"]
    np.putmask(centred, np.isnan(centred), 0)
    return add_square(centred @ arrays["projection"])


def add_square(inputs: NDArray[Any]) -> NDArray[Any]:
    """Fill the spare last column, which must hold zeros."""
    inputs[..., -1] = np.vecdot(inputs, inputs) * (SQUARE_GAIN / (inputs.shape[-1] - 1))
    return inputs


def _usual_range(samples: Samples) -> tuple[Floats, Floats]:
    """The range of each measure, less the values far out of every class, which would set its scale."""
    first, last = np.stack(
        [np.quantile(samples.rows[samples.labels == c], (0.1, 0.9), axis=0) for c in range(samples.classes)],
        axis=1,
    )
    margin = np.where(last > first, last - first, np.inf)
    low = np.maximum((first - margin).min(axis=0), samples.rows.min(axis=0))
    high = np.minimum((last + margin).max(axis=0), samples.rows.max(axis=0))
    return low, high
