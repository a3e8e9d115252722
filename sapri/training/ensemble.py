"""From a labelled table to a model."""

import warnings
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from pipeline.errors import InputError
from stages.classifiers.method import Samples
from stages.messages import Floats
from stages.model import Model

DEFAULT_MEMBERS: Final = ("mlp", "rbf", "cascade_correlation")
MAX_CLASSES: Final = 100
MAX_VALUE: Final = 1e30  # inference is in single precision


def train_ensemble(
    rows: ArrayLike,
    labels: ArrayLike,
    *,
    measures: Sequence[str],
    groups: ArrayLike | None = None,
    seed: int = 0,
    unit: str = "m",
    members: Sequence[str] = DEFAULT_MEMBERS,
) -> Model:
    """Tune, train and calibrate each member. Classes are sorted by name, and all count the same.

    Rows of one group, such as the echoes of one vessel, are never used to validate each other.
    """
    from scipy.linalg import LinAlgWarning
    from sklearn.exceptions import ConvergenceWarning

    from sapri.training.folds import make_folds
    from sapri.training.tuning import train_member

    names, numbers = np.unique(np.asarray(labels, str), return_inverse=True)
    classes = tuple(names.tolist())
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"training needs 2 to {MAX_CLASSES} classes, and the data has {len(classes)}")
    samples = Samples(_checked_table(rows, len(numbers), measures), numbers, len(classes))
    folds = make_folds(samples, classes, groups, seed)
    # One thread makes the sums repeatable, and is the fastest for matrices this small.
    with threadpool_limits(1), warnings.catch_warnings():
        # Steps are limited on purpose, and cross-validation judges the result.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        ensemble = {name: train_member(name, samples, folds, seed) for name in members}
    return Model(classes, tuple(measures), ensemble, unit)


def _checked_table(rows: ArrayLike, count: int, measures: Sequence[str]) -> Floats:
    table = np.asarray(rows, np.float64)
    if not measures or len(set(measures)) < len(measures):
        raise InputError("the measures need a name each, all different")
    if table.shape != (count, len(measures)):
        raise InputError(
            f"{count} labels and {len(measures)} measures do not fit data of shape {table.shape}"
        )
    unusable = np.argwhere(~(np.abs(table) <= MAX_VALUE))
    if len(unusable):
        row, column = unusable[0]
        raise InputError(f"row {row + 1}, column {measures[column]!r}: cannot train on {table[row, column]}")
    return table.astype(np.float32).astype(np.float64)  # as inference will see it
