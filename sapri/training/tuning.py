"""Chooses a member's settings and its temperature by cross-validation on the log loss."""

import warnings
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType
from typing import Any, Final

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.optimize import minimize_scalar
from sklearn.exceptions import ConvergenceWarning

from pipeline.errors import InputError
from stages.classifiers.inputs import fit_inputs, to_inputs
from stages.classifiers.method import Method, Samples, softmax
from stages.classifiers.scorer import METHODS
from stages.classifiers.settings import Settings, count, whitening
from stages.messages import Floats, Integers, Singles
from stages.model import Arrays

TUNING_ROWS: Final = 4000  # settings are compared on no more than about this many
ROUNDS: Final = 2
INPUT_CHOICES: Final = {"whitening": whitening(0.0), "components": count(64, high=2000)}

# The sizes of Prampero (1998), whose scores are not calibrated.
PUBLISHED: Final[dict[str, Settings]] = {
    "mlp": {"hidden": (30, 10), "outputs": "independent"},
    "rbf": {"centres": 165, "widths": "own", "focus": 0.0, "neighbours": 50},
    "cascade_correlation": {"units": 160, "siblings": 1, "patience": 10, "outputs": "independent"},
}


@dataclass(frozen=True, eq=False)
class Trained:
    arrays: Arrays  # for the model file
    out_of_fold: Singles  # samples x classes: each sample's scores from a network that did not train on it
    settings: Settings  # pinned and chosen


@dataclass(frozen=True, eq=False)
class _Trial:
    settings: Settings
    inputs: Arrays
    networks: list[Arrays]  # one for each fold
    outputs: Singles  # out of fold
    temperature: float
    loss: float


def train_member(
    method_name: str,
    samples: Samples,
    folds: Integers,
    seed: int,
    settings: Settings = MappingProxyType({}),
    *,
    calibrate: bool = True,
) -> Trained:
    """`settings` pins some of the method's choices, and the rest are tuned."""
    grid = settings_to_try(method_name, settings)
    method = METHODS[method_name]
    with warnings.catch_warnings():
        # Steps are limited on purpose, and cross-validation judges the result.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        part = _tuning_rows(samples, folds, seed)
        trial = _search(method, grid, samples.take(part), folds[part], seed)
        if len(part) < len(samples):
            chosen = {name: (value,) for name, value in trial.settings.items()}
            trial = _search(method, chosen, samples, folds, seed)
        ready = replace(samples, rows=to_inputs(trial.inputs, samples.rows))
        network = method.finish(ready, trial.networks, trial.settings, seed)
    arrays = trial.inputs | network
    if trial.settings.get("outputs") == "independent":
        arrays["independent"] = np.ones(1)
    if calibrate:
        arrays["temperature"] = np.array([trial.temperature])
        scores = softmax(trial.outputs / trial.temperature)
    else:
        scores = method.uncalibrated(arrays, trial.outputs)
    return Trained(_single_precision(arrays), scores, trial.settings)


def settings_to_try(method_name: str, pinned: Settings) -> dict[str, tuple[Any, ...]]:
    """Refuses an unknown method, an unknown setting and a bad value."""
    if method_name not in METHODS:
        raise InputError(f"there is no classifier {method_name!r}; there are {', '.join(METHODS)}")
    own = METHODS[method_name].choices
    choices = {**own, **INPUT_CHOICES, **own}  # the method's order and values
    for name, value in pinned.items():
        if name not in choices:
            raise InputError(f"{method_name} has no setting {name!r}; it has {', '.join(choices)}")
        if not choices[name].allows(value):
            raise InputError(f"{method_name}: {name} must be {choices[name].allowed}, not {value!r}")
    fixed = {name: (tuple(value) if isinstance(value, list) else value,) for name, value in pinned.items()}
    return {name: choice.tried for name, choice in choices.items()} | fixed


def _tuning_rows(samples: Samples, folds: Integers, seed: int) -> Integers:
    """Thin out the largest classes, and keep some of every class in every fold that has it."""
    return Samples(samples.rows, folds * samples.classes + samples.labels, 0).thinned(TUNING_ROWS, seed)


def _search(
    method: Method, grid: dict[str, tuple[Any, ...]], samples: Samples, folds: Integers, seed: int
) -> _Trial:
    """Vary one setting at a time, from the first value of each."""

    @cache
    def prepared(whitening: float, components: int) -> tuple[Arrays, Samples]:
        inputs = fit_inputs(samples, whitening, components)
        return inputs, replace(samples, rows=to_inputs(inputs, samples.rows))

    @cache
    def trial(values: tuple[Any, ...]) -> _Trial:
        settings = dict(zip(grid, values, strict=True))
        # Sharing the inputs among the folds lets the networks be averaged.
        inputs, ready = prepared(settings["whitening"], settings["components"])
        networks, outputs = _cross_validate(method, settings, ready, folds, seed)
        return _Trial(settings, inputs, networks, outputs, *_calibrate(outputs.astype(np.float64), samples))

    best = tuple(values[0] for values in grid.values())
    for place, values in list(enumerate(grid.values())) * ROUNDS:
        rivals = [(*best[:place], value, *best[place + 1 :]) for value in values]
        best = min(rivals, key=lambda rival: trial(rival).loss)
    return trial(best)


def _cross_validate(
    method: Method, settings: Settings, samples: Samples, folds: Integers, seed: int
) -> tuple[list[Arrays], Singles]:
    networks, outputs = [], np.empty((len(samples), samples.classes), np.float32)
    for fold in np.unique(folds):
        inside, outside = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        networks.append(
            method.fit(samples.take(inside), samples.take(outside), settings, (seed + int(fold)) % 2**32)
        )
        network = method.network(_single_precision(networks[-1]))
        for block in np.array_split(outside, len(outside) // 1000 + 1):
            outputs[block] = network(samples.rows[block].astype(np.float32))
    return networks, outputs


def _calibrate(outputs: Floats, samples: Samples) -> tuple[float, float]:
    """The temperature with the least loss on outputs from out of fold, and that loss."""
    best = minimize_scalar(lambda log: samples.log_loss(outputs / np.exp(log)), bounds=(-3, 5))
    return float(np.exp(best.x)), float(best.fun)


def _single_precision(arrays: Arrays) -> Arrays:
    return {
        name: np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
        for name, array in arrays.items()
    }
