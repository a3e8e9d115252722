"""Counts answers against the truth. Rates are percentages."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from stages.messages import Floats, Integers

BINS: Final = 10
REJECTED_PERCENT: Final = tuple(range(0, 81, 2))
WITH_SPREAD: Final = ("accuracy", "balanced_accuracy")

Figures = dict[str, Any]


def tally(truth: Integers, best: Integers, ruled: Integers) -> Figures:
    """`best` is the forced choice. `ruled` is the answer given, with -1 for unknown."""
    return rates(truth, best == truth, ruled == truth, ruled < 0)


def rates(truth: Integers, hit: NDArray[Any], right: NDArray[Any], unknown: NDArray[Any]) -> Figures:
    """Each argument may give a sample's chance in place of its outcome."""
    sizes = np.bincount(truth)
    recalls = np.bincount(truth, hit)[sizes > 0] / sizes[sizes > 0]
    return {
        "right": 100 * right.mean(),
        "wrong": 100 * max(1 - right.mean() - unknown.mean(), 0),
        "unknown": 100 * unknown.mean(),
        "accuracy": 100 * hit.mean(),
        "balanced_accuracy": 100 * recalls.mean(),
    }


def curves(truth: Integers, best: Integers, confidence: Floats, classes: int) -> Figures:
    """What the pictures are drawn from."""
    hit, bins = best == truth, np.clip(confidence * BINS, 0, BINS - 1).astype(int)
    # Samples of one confidence share their errors, so that the order of the data does not count.
    level = np.unique(-confidence, return_inverse=True)[1]
    errors = np.cumsum((np.bincount(level, ~hit) / np.bincount(level))[np.sort(level)])
    kept = np.ceil(len(truth) * (100 - np.array(REJECTED_PERCENT)) / 100).astype(int)
    return {
        "confusion": np.bincount(truth * classes + best, minlength=classes**2).reshape(classes, classes),
        "calibration": {
            "samples": np.bincount(bins, minlength=BINS),
            "confidence_sum": np.bincount(bins, confidence, BINS),
            "right": np.bincount(bins, hit, BINS),
        },
        "error_by_rejected": 100 * errors[kept - 1] / kept,
    }


def averaged(splits: Sequence[Figures]) -> Figures:
    """The mean of each figure as plain data. Accuracies get their standard deviation from split to split."""
    result: Figures = {}
    for key, first in splits[0].items():
        values = [split[key] for split in splits]
        if isinstance(first, dict):
            result[key] = averaged(values)
        elif first is None or isinstance(first, str):
            result[key] = first
        elif isinstance(first, tuple):  # names, which differ by split
            result[key] = [list(names) for names in values]
        else:
            result[key] = np.mean(values, axis=0).round(3).tolist()
            if key in WITH_SPREAD:
                result[f"{key}_sd"] = round(float(np.std(values, ddof=1)), 3) if len(values) > 1 else None
    return result
