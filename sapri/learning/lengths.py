"""Learns how a vessel's length differs from its echo's, with the GRNN."""

from typing import Final

import numpy as np

from sapri.learning.vessels import by_vessel, thinned, vessel_means
from sapri.training.dataset import Dataset
from stages.classifiers.grnn import estimate, fit_values
from stages.messages import MEASURES, Floats, Integers, Singles
from stages.model import Arrays

PART: Final = "length"
MEASURED: Final = MEASURES.index("log_true_length")
LEAST_VESSELS, MOST_ECHOES, FOLDS = 12, 4000, 4
BY_CHANCE: Final = 0.05
WILD: Final = 0.25  # a miss, in log length, beyond which a vessel counts for less: it may have sent feet


def measured_m(rows: Singles) -> Floats:
    return np.exp(rows[:, MEASURED], dtype=np.float64)


def learned_m(arrays: Arrays, rows: Singles) -> Floats:
    standard = (rows.clip(arrays["least"], arrays["most"]) - arrays["centre"]) / arrays["spread"]
    trend = standard @ arrays["slopes"] + arrays["offset"]
    lengths: Floats = measured_m(rows) * np.exp(trend + estimate(arrays, standard))
    return lengths


def learn_length(echoes: Dataset, seed: int) -> tuple[Arrays | None, dict[str, float]]:
    """None unless it beats the measured length on held-out vessels; and each one's mean error in percent."""
    from scipy.stats import wilcoxon

    echoes = thinned(echoes.take(np.flatnonzero(np.asarray(echoes.length_m) > 0)), MOST_ECHOES, seed)
    (first, owner), length_m = by_vessel(echoes), np.asarray(echoes.length_m)
    if len(first) < LEAST_VESSELS:
        return None, {}
    fold, guess_m = np.random.default_rng(seed).permutation(len(first))[owner] % FOLDS, np.empty(len(owner))
    for held in fold == np.arange(FOLDS)[:, None]:
        arrays = _fit(echoes.rows[~held], length_m[~held], owner[~held], seed)
        guess_m[held] = learned_m(arrays, echoes.rows[held])
    learned, measured = (misses(each, length_m, owner) for each in (guess_m, measured_m(echoes.rows)))
    errors = {"learned": 100 * float(learned.mean()), "measured": 100 * float(measured.mean())}
    if learned.mean() >= measured.mean() or wilcoxon(learned, measured, alternative="less")[1] > BY_CHANCE:
        return None, errors
    return _fit(echoes.rows, length_m, owner, seed), errors


def misses(guess_m: Floats, length_m: Floats, owner: Integers) -> Floats:
    """For each vessel, in log length, after averaging its echoes as a track does."""
    return abs(vessel_means(np.log(guess_m / length_m), owner))


def _fit(rows: Singles, length_m: Floats, owner: Integers, seed: int) -> Arrays:
    """A kernel's mean cannot follow a trend to its ends, so the GRNN learns what a plane leaves."""
    from sklearn.linear_model import Ridge

    table = rows.astype(float)
    centre, spread = table.mean(axis=0), table.std(axis=0).clip(1e-3)
    standard, wanted = (table - centre) / spread, np.log(length_m) - table[:, MEASURED]
    share, left = 1 / np.bincount(owner)[owner], np.zeros(len(table))
    for _ in range(4):
        plane = Ridge().fit(standard, wanted, share / np.maximum(abs(left) / WILD, 1) ** 2)
        left = wanted - plane.predict(standard)
    arrays = {"least": table.min(axis=0), "most": table.max(axis=0), "centre": centre, "spread": spread}
    arrays |= {"slopes": plane.coef_, "offset": np.array([plane.intercept_])}
    return arrays | fit_values(standard, left.clip(-2 * WILD, 2 * WILD), seed, owner)
