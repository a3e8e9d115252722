"""Calibrates fused scores and sets the gate's limits, all on answers from out of fold."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from sapri.training.dataset import Dataset
from stages.combiner.densities import fit_densities, locate
from stages.combiner.fusion import BLOCK_ROWS, calibrated
from stages.combiner.gate import novelty, oddities, signs
from stages.combiner.rule import Lesson
from stages.feature_sets import feature_rows
from stages.messages import Floats, Integers
from stages.model import Arrays, Part

SIDE_SHARE: Final = 0.1  # of the gate's refusals, those for low confidence alone, and for distance alone
SURE: Final = 0.9  # a confidence that is never called low
NEVER_FAR: Final = 2.0  # the least limits, where 1 is a sign's ninth decile
NEVER_ODD: Final = 0.1
FEW: Final = 10  # a class with so few samples takes half of its scales from all classes
LEAST_SPREAD: Final = 0.2


@dataclass(frozen=True, eq=False)
class Survey:
    features: tuple[str, ...]
    densities: Arrays
    places: Floats  # of the samples among them, out of fold


def fit_calibration(shares: Floats, lesson: Lesson) -> tuple[float, float]:
    """The floor and power with the least log loss."""
    from scipy.optimize import minimize

    # Targets fall short of 1 as in Platt's method, so that a few right answers do not make certainty.
    samples, classes = shares.shape
    wanted = (lesson.targets * samples + 1 / classes) / (samples + 1) * lesson.weights[:, None] / samples

    def loss(logs: Floats) -> float:
        return -float(np.vdot(wanted, np.log(calibrated(shares, *np.exp(logs)))))

    floor, power = np.exp(minimize(loss, [-5.0, 0.0], bounds=[(-14, 0), (-3, 2.5)], tol=1e-6).x)
    return float(floor), float(power)


def survey(dataset: Dataset, features: tuple[str, ...], labels: Integers, folds: Integers) -> Survey:
    rows, classes = feature_rows(features, dataset.rows, dataset.chips), int(labels.max()) + 1
    places = np.empty((2, len(rows), classes))
    for fold in np.unique(folds):
        densities = fit_densities(rows[folds != fold], labels[folds != fold], classes)
        held = np.flatnonzero(folds == fold)
        for part in np.array_split(held, len(held) // BLOCK_ROWS + 1):
            places[:, part] = locate(densities, rows[part], classes)
    return Survey(features, fit_densities(rows, labels, classes), places)


def fit_gate(found: Survey, scores: Floats, refuse: float) -> tuple[Part, Floats]:
    """A gate that refuses about that share of these samples, and the novelty that it finds in them."""
    confidence = scores.max(axis=1)
    arrays = _scales(signs(found.places, scores), scores.argmax(axis=1), scores.shape[1])
    distance, total = oddities(arrays, found.places, scores)
    least = min(-_limit(-confidence, refuse * SIDE_SHARE), SURE)
    far = max(_limit(distance, refuse * SIDE_SHARE), NEVER_FAR)
    odd = max(
        _limit(np.where((confidence < least) | (distance > far), total.max(), total), refuse), NEVER_ODD
    )
    arrays |= found.densities | {"limits": np.array([far, odd])}
    gate = Part({"features": found.features, "least_confidence": least}, arrays)
    return gate, novelty(arrays, found.places, scores)


def _scales(values: Floats, best: Integers, classes: int) -> Arrays:
    """Each sign's median, and the way from there to its ninth decile, by the class chosen."""
    overall = np.quantile(values, (0.5, 0.9), axis=0)
    marks = np.array([overall] * classes)
    for label in np.unique(best):
        own = values[best == label]
        marks[label] += (np.quantile(own, (0.5, 0.9), axis=0) - overall) * len(own) / (len(own) + FEW)
    return {"usual": marks[:, 0], "spread": (marks[:, 1] - marks[:, 0]).clip(LEAST_SPREAD)}


def _limit(values: Floats, share: float) -> float:
    """What no more than that share exceed, with room for rounding."""
    return float(np.quantile(values, 1 - share, method="higher")) + 1e-4
