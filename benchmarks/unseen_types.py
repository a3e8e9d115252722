"""How often a ship type that was left out of training comes out unknown. Simulated."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.common import heading, row
from sapri.models.build import PLANS
from sapri.simulator import SHIP_TYPES
from sapri.training import Dataset, classify, train_ensemble

PLAN = PLANS["types"]._replace(scenes=80)  # fewer than the shipped model's, since it trains eight times
TYPES = [name for name in SHIP_TYPES if name != "buoy"]


def unknown_shares(training: Dataset, test: Dataset, left_out: str) -> tuple[float, float]:
    model = train_ensemble(training.take(np.flatnonzero(training.labels != left_out)), PLAN.recipe)
    unknown, unseen = classify(model, test).label < 0, test.labels == left_out
    return unknown[unseen].mean(), unknown[np.isin(test.labels, TYPES) & ~unseen].mean()


def main() -> None:
    with ProcessPoolExecutor() as pool:
        shares = list(pool.map(partial(unknown_shares, PLAN.training_set(), PLAN.test_set()), TYPES))
    heading("Left out", "Its echoes unknown", "Known types unknown")
    for name, pair in (*zip(TYPES, shares, strict=True), ("mean", np.mean(shares, axis=0))):
        row(name, *(f"{share:.0%}" for share in pair))
