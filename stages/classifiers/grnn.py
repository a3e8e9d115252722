"""The general regression neural network (Specht, 1991): a mean of stored values, weighted by a kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.errors import InputError
from stages.classifiers.inputs import fit_inputs, to_inputs
from stages.classifiers.memory import (
    KERNEL_CHOICES,
    STORED,
    closeness,
    kernel,
    remember,
    spacing,
    stored_samples,
)
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings
from stages.messages import Floats, Integers, Singles
from stages.model import Arrays

WIDTHS: Final = np.geomspace(0.1, 10, 13)  # in spacings


class Grnn(Method):
    """Estimates, for each class, a value that is 1 within it and 0 outside."""

    choices = KERNEL_CHOICES

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        stored = stored_samples(training, settings, seed)
        arrays = remember(stored.rows, settings["width"] * spacing(stored.rows))
        arrays["point_bias"] += np.log(stored.weights)
        return arrays | {"values": stored.targets}

    def network(self, arrays: Arrays) -> Network:
        values = arrays["values"]
        return lambda inputs: _weighted_mean(closeness(arrays, inputs[..., :-1]), values)

    def uncalibrated(self, arrays: Arrays, outputs: Singles) -> Singles:
        return outputs.clip(0, 1)


def fit_regressor(rows: ArrayLike, values: ArrayLike, seed: int = 0) -> Callable[[ArrayLike], Floats]:
    """Learns a continuous value, such as a length."""
    return partial(estimate, fit_values(rows, values, seed))


def fit_values(rows: ArrayLike, values: ArrayLike, seed: int = 0, groups: Integers | None = None) -> Arrays:
    """The arrays of `estimate`. The width has the least error with each row, or its group, left out."""
    table, known = np.asarray(rows, np.float64), np.asarray(values, np.float64)
    if table.ndim != 2 or known.shape != (len(table),) or len(table) < 2 or not table.size:
        raise InputError(f"cannot learn values of shape {known.shape} from rows of shape {table.shape}")
    if not (np.isfinite(table).all() and np.isfinite(known).all()):
        raise InputError("cannot learn from a value that is not finite")
    samples = Samples(table, np.zeros(len(table), np.int64), 1)
    inputs, kept = fit_inputs(samples), samples.thinned(STORED, seed)
    points, stored = to_inputs(inputs, table[kept])[:, :-1], known[kept, None]
    others = closeness(remember(points), points)
    owners = kept if groups is None else groups[kept]
    others[owners[:, None] == owners] = -np.inf
    errors = {
        width: np.sum((_weighted_mean(others / width**2, stored) - stored) ** 2)
        for width in WIDTHS * spacing(points)
    }
    return inputs | remember(points, min(errors, key=errors.__getitem__)) | {"values": stored}


def estimate(arrays: Arrays, rows: ArrayLike) -> Floats:
    places = to_inputs(arrays, np.asarray(rows, np.float64))[:, :-1]
    blocks = np.array_split(places, len(places) // 256 + 1)
    return np.concatenate(
        [_weighted_mean(closeness(arrays, each), arrays["values"])[:, 0] for each in blocks]
    )


def _weighted_mean(exponents: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    weights = kernel(exponents)
    means: NDArray[Any] = weights @ values / weights.sum(axis=-1, keepdims=True)
    return means
