"""Chooses a member's settings and its temperature by cross-validation on the log loss."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Final

import numpy as np
from scipy.optimize import minimize_scalar

from stages.classifiers.inputs import fit_inputs, to_inputs
from stages.classifiers.method import Method, Samples, Settings
from stages.classifiers.scorer import METHODS
from stages.messages import Floats, Integers
from stages.model import Arrays, Member

TUNING_ROWS: Final = 4000  # settings are compared on no more than about this many


@dataclass(frozen=True, eq=False)
class _Trial:
    settings: Settings
    inputs: Arrays
    networks: list[Arrays]  # one for each fold
    temperature: float
    loss: float


def train_member(method_name: str, samples: Samples, folds: Integers, seed: int) -> Member:
    method = METHODS[method_name]
    part = _tuning_rows(samples, folds, seed)
    trial = _search(method, samples.take(part), folds[part], seed)
    if len(part) < len(samples):
        trial = _cross_validate(method, trial.settings, samples, folds, seed)
    network = method.average(trial.networks) or method.fit(
        replace(samples, rows=to_inputs(trial.inputs, samples.rows)), None, trial.settings, seed
    )
    arrays = trial.inputs | network | {"temperature": np.array([trial.temperature])}
    return Member(method_name, _single_precision(arrays))


def _tuning_rows(samples: Samples, folds: Integers, seed: int) -> Integers:
    """Thin out the largest classes, and keep some of every class in every fold that has it."""
    if len(samples) <= TUNING_ROWS:
        return np.arange(len(samples))
    order = np.random.default_rng(seed).permutation(len(samples))
    cells = (folds * samples.classes + samples.labels)[order]
    rank = np.zeros(len(samples), np.int64)
    for cell in np.unique(cells):
        rank[cells == cell] = np.arange(np.count_nonzero(cells == cell))
    return np.sort(order[np.argsort(rank, kind="stable")[:TUNING_ROWS]])


def _search(method: Method, samples: Samples, folds: Integers, seed: int) -> _Trial:
    grid = (dict(zip(method.choices, values, strict=True)) for values in product(*method.choices.values()))
    trials = (_cross_validate(method, settings, samples, folds, seed) for settings in grid)
    return min(trials, key=lambda trial: trial.loss)


def _cross_validate(
    method: Method, settings: Settings, samples: Samples, folds: Integers, seed: int
) -> _Trial:
    # Sharing the inputs among the folds lets the networks be averaged.
    inputs = fit_inputs(samples, settings.get("whitening", 0.0))
    samples = replace(samples, rows=to_inputs(inputs, samples.rows))
    outputs = np.empty((len(samples), samples.classes))
    networks = []
    for fold in np.unique(folds):
        inside, outside = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        validation = samples.take(outside)
        networks.append(method.fit(samples.take(inside), validation, settings, (seed + int(fold)) % 2**32))
        outputs[outside] = method.network(_single_precision(networks[-1]))(validation.rows.astype(np.float32))
    return _Trial(settings, inputs, networks, *_calibrate(outputs, samples))


def _calibrate(outputs: Floats, samples: Samples) -> tuple[float, float]:
    """The temperature with the least loss on outputs from out of fold, and that loss."""
    best = minimize_scalar(lambda log: samples.log_loss(outputs / np.exp(log)), bounds=(-3, 5))
    return float(np.exp(best.x)), float(best.fun)


def _single_precision(arrays: Arrays) -> Arrays:
    return {
        name: np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
        for name, array in arrays.items()
    }
