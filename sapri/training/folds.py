"""Deals samples into folds for cross-validation."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import InputError
from stages.classifiers.method import Samples
from stages.messages import Integers

FOLDS: Final = 4


def make_folds(samples: Samples, classes: Sequence[str], groups: ArrayLike | None, seed: int) -> Integers:
    """Each sample's fold. Groups stay whole, and what is left without any one fold holds every class.

    scikit-learn's StratifiedGroupKFold does not promise the latter, and is slow for many groups.
    """
    owners = np.arange(len(samples)) if groups is None else np.unique(groups, return_inverse=True)[1]
    if owners.shape != (len(samples),):
        raise InputError(f"the data has {len(samples)} rows and {owners.size} group names")
    counts = np.zeros((owners.max() + 1, len(classes)))
    np.add.at(counts, (owners, samples.labels), 1)
    shares = counts / counts.sum(axis=0)

    # Largest first, each group goes to the fold that has least of its classes, else to the emptiest.
    order = np.random.default_rng(seed).permutation(len(shares))
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    filled, fold_of = np.zeros((FOLDS, len(classes))), np.zeros(len(shares), np.int64)
    for group in order:
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold_of[group]] += shares[group]

    for name, spread in zip(classes, np.count_nonzero(filled, axis=0), strict=True):
        if spread < 2:
            raise InputError(f"class {name!r} has too few {'rows' if groups is None else 'groups'} to split")
    return fold_of[owners]
