"""Calibrates fused scores and sets the gate's limits, all on answers from out of fold."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from sapri.training.dataset import Dataset
from stages.combiner.fusion import calibrated
from stages.combiner.novelty import distances, fit_novelty
from stages.combiner.rule import Lesson
from stages.feature_sets import feature_rows
from stages.messages import Floats, Integers
from stages.model import Arrays, Part

DOUBT_SHARE: Final = 0.2  # of the gate's refusals, those for low confidence
SURE: Final = 0.9  # a confidence that is never called low


@dataclass(frozen=True, eq=False)
class Novelty:
    features: tuple[str, ...]
    arrays: Arrays
    labels: Integers
    distances: Floats  # samples x classes, out of fold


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


def learn_novelty(dataset: Dataset, features: tuple[str, ...], labels: Integers, folds: Integers) -> Novelty:
    rows, classes = feature_rows(features, dataset.rows, dataset.chips), int(labels.max()) + 1
    far = np.empty((len(rows), classes))
    for fold in np.unique(folds):
        arrays, held = (
            fit_novelty(rows[folds != fold], labels[folds != fold], classes),
            np.flatnonzero(folds == fold),
        )
        for part in np.array_split(held, len(held) // 256 + 1):
            for label in range(classes):
                far[part, label] = distances(arrays, rows[part], np.full(len(part), label))
    return Novelty(features, fit_novelty(rows, labels, classes), labels, far)


def fit_gate(novelty: Novelty, scores: Floats, refuse: float) -> tuple[Part, Floats]:
    """A gate that refuses about that share of these samples, and the novelty that it finds in them."""
    best, confidence, samples = scores.argmax(axis=1), scores.max(axis=1), np.arange(len(scores))
    least = min(float(np.quantile(confidence, refuse * DOUBT_SHARE, method="lower")), SURE)
    own = novelty.distances[samples, novelty.labels]
    usual = np.array([np.median(own[novelty.labels == label]) for label in range(scores.shape[1])]) + 0.1
    relative = novelty.distances[samples, best] / usual[best]
    limit = np.quantile(np.where(confidence < least, np.inf, relative), 1 - refuse, method="higher")
    limits = usual * max(float(limit), 1.0) * (1 + 1e-9)
    gate = Part(
        {"features": novelty.features, "least_confidence": least}, novelty.arrays | {"limits": limits}
    )
    return gate, novelty.distances[samples, best] / limits[best]
