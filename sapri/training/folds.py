"""Deals samples into folds for cross-validation."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import InputError
from stages.classifiers.method import Samples
from stages.messages import Integers

FOLDS: Final = 4
LEAST_DISTINCT: Final = 20  # rows of each class; with fewer, equal rows are the nature of the data


def make_folds(samples: Samples, classes: Sequence[str], groups: ArrayLike | None, seed: int) -> Integers:
    """Each sample's fold. Groups stay whole, and what is left without any one fold holds every class.

    scikit-learn's StratifiedGroupKFold does not promise the latter, and is slow for many groups.
    """
    owners = _copies(samples) if groups is None else np.unique(groups, return_inverse=True)[1]
    if owners.shape != (len(samples),):
        raise InputError(f"the data has {len(samples)} rows and {owners.size} group names")
    counts = np.zeros((owners.max() + 1, len(classes)))
    np.add.at(counts, (owners, samples.labels), 1)
    shares = counts / counts.sum(axis=0)

    # Roughly largest first, each group goes to the fold that has least of its classes, else to the
    # emptiest. In strict order of size, every seed would give the same folds.
    order = np.argsort(-shares.max(axis=1) * np.random.default_rng(seed).lognormal(0, 0.7, len(shares)))
    filled, fold_of = np.zeros((FOLDS, len(classes))), np.zeros(len(shares), np.int64)
    for group in order:
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold_of[group]] += shares[group]

    for name, spread in zip(classes, np.count_nonzero(filled, axis=0), strict=True):
        if spread < 2:
            raise InputError(f"class {name!r} has too few {'rows' if groups is None else 'groups'} to split")
    return fold_of[owners]


def _copies(samples: Samples) -> Integers:
    """Equal rows form a group, so that no row is judged by a copy of itself."""
    _, first, owners = np.unique(samples.rows, axis=0, return_index=True, return_inverse=True)
    distinct = np.bincount(samples.labels[first], minlength=samples.classes)
    return owners.ravel() if distinct.min() >= LEAST_DISTINCT else np.arange(len(samples))
