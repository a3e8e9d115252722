"""Deals samples into training, validation and test parts."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from sapri.training.dataset import Dataset
from sapri.training.folds import make_folds
from stages.classifiers.method import Samples
from stages.messages import Integers

QUARTERS: Final = 4


@dataclass(frozen=True, eq=False)
class Split:
    known: Integers  # the samples for training and validation
    is_validation: NDArray[np.bool_]  # a flag for each of those
    test: Integers
    seed: int


def numbered(dataset: Dataset) -> tuple[list[str], Samples]:
    """The classes by name, and the samples with each one's place among them."""
    if dataset.labels is None:
        raise InputError(f"{dataset.name}: has no classes")
    names, labels = np.unique(dataset.labels, return_inverse=True)
    return names.tolist(), Samples(dataset.rows.astype(np.float64), labels, len(names))


def make_splits(dataset: Dataset, repeats: int, seed: int) -> list[Split]:
    """Half, a quarter and a quarter of each class, with groups kept whole."""
    classes, samples = numbered(dataset)
    owners = np.arange(len(dataset)) if dataset.groups is None else dataset.groups
    for label, name in enumerate(classes):
        if (count := len(np.unique(owners[samples.labels == label]))) < QUARTERS:
            what = "samples" if dataset.groups is None else "groups"
            raise InputError(
                f"{dataset.name}: class {name!r} has too few {what} to split ({count}; it takes {QUARTERS})"
            )
    splits = []
    for random in np.random.default_rng(seed).spawn(repeats):
        own_seed = int(random.integers(2**31))
        # Shuffled, or the largest group would always fall in the same part.
        quarter = random.permutation(QUARTERS)[make_folds(samples, classes, dataset.groups, own_seed)]
        known = np.flatnonzero(quarter != 0)
        splits.append(Split(known, quarter[known] == 1, np.flatnonzero(quarter == 0), own_seed))
    return splits
