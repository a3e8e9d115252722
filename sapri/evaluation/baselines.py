"""What a part of the data can tell alone: a shortcut, or a group of features."""

from typing import Final

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer
from sklearn.svm import SVC

from sapri.evaluation.tallies import Figures, tally
from sapri.training.dataset import Dataset
from stages.classifiers.method import Samples
from stages.classifiers.threshold_tree import rate_by_units
from stages.feature_sets import CHIP_SETS
from stages.messages import Floats, Singles

UNITS: Final = 12
SHORTCUT_SAMPLES: Final = 2000  # plenty for one value, and the time grows with their square
_BRIGHTNESS: Final = ("log_contrast", "log_kurtosis", "skew", "peak", "mean", "deviation", "background")
MEASURE_GROUPS: Final = {
    "size": ("log_length", "log_width", "log_area", "log_length_spread", "log_width_spread"),
    "extent in the beam": (
        *("log_depth", "log_span", "log_core_depth", "log_core_span"),
        *("log_depth_spread", "log_span_spread"),
    ),
    "outline": ("log_raggedness", "fill", "along_beam", "slant"),
    "brightness": (*_BRIGHTNESS, "flat_share", "core_share"),
}


def shortcut_result(known: Samples, test: Samples) -> Figures:
    """A support vector machine on the rank of one value. A weaker learner would flatter the ensemble."""
    known = known.take(known.thinned(SHORTCUT_SAMPLES, seed=0))
    ranks = QuantileTransformer(n_quantiles=min(len(known), 100))
    best = make_pipeline(ranks, SVC(class_weight="balanced")).fit(known.rows, known.labels).predict(test.rows)
    return tally(test.labels, best, best)


def feature_groups(dataset: Dataset) -> dict[str, Singles]:
    """A table's groups are its columns."""
    if dataset.chips is None:
        return {name: dataset.rows[:, [at]] for at, name in enumerate(dataset.measures)}
    places = {name: list(map(dataset.measures.index, group)) for name, group in MEASURE_GROUPS.items()}
    groups = {name: dataset.rows[:, columns] for name, columns in places.items()}
    return groups | {name: features(dataset.chips) for name, features in CHIP_SETS.items()}


def group_rates(known: Dataset, labels: Samples, is_validation: NDArray[np.bool_]) -> dict[str, Floats]:
    """The balanced accuracy on the validation part, for trees of 0 to UNITS units."""
    held_out, training = np.flatnonzero(is_validation), np.flatnonzero(~is_validation)
    rates = {}
    for name, rows in feature_groups(known).items():
        samples = Samples(rows.astype(np.float64), labels.labels, labels.classes)
        rates[name] = 100 * rate_by_units(samples.take(training), samples.take(held_out), UNITS)
    return rates


def ranking(rates: dict[str, list[float]]) -> list[Figures]:
    """The highest rate first; of equal rates, the one that takes fewer units."""
    groups: list[Figures] = [
        {"group": name, "rate": max(curve), "units": int(np.argmax(curve)), "rate_by_units": curve}
        for name, curve in rates.items()
    ]
    return sorted(groups, key=lambda group: (-group["rate"], group["units"]))
