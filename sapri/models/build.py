"""Rebuilds the shipped models from the simulator: `python -m sapri.models.build [sizes] [types]`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sapri.models import DEFAULT_MODEL, TYPES_MODEL
from sapri.models.examples import gather, sized_echoes, typed_echoes
from sapri.training import Dataset, classify, train_ensemble
from sapri.training.recipe import GateRecipe, Recipe
from stages.model import Model

TEST_SEEDS_FROM = 100_000


class Plan(NamedTuple):
    path: Path
    echoes_of: Callable[[int], Dataset]
    scenes: int
    recipe: Recipe

    def training_set(self) -> Dataset:
        return gather(self.echoes_of, range(self.scenes))

    def test_set(self) -> Dataset:
        return gather(self.echoes_of, range(TEST_SEEDS_FROM, TEST_SEEDS_FROM + self.scenes // 4))


PLANS = {
    # Real echoes stray from simulated ones in harmless ways, so this gate stops only the far ones.
    "sizes": Plan(DEFAULT_MODEL, sized_echoes, 480, Recipe(features=("measures",), gate=GateRecipe(0.002))),
    "types": Plan(
        TYPES_MODEL, typed_echoes, 120, Recipe(features=("measures", "profile"), gate=GateRecipe(0.08))
    ),
}


def print_accuracy(model: Model, test: Dataset) -> None:
    answers = classify(model, test)
    right, unknown = np.array(model.classes)[answers.best] == test.labels, answers.label < 0
    print("| Class | Echoes | Right, forced choice | Right | Wrong | Unknown |\n" + "| --- " * 6 + "|")
    for name, rows in [*((name, test.labels == name) for name in model.classes), ("all", np.s_[:])]:
        shares = (
            f"{np.mean(flags[rows]):.1%}" for flags in (right, right & ~unknown, ~right & ~unknown, unknown)
        )
        print("|", " | ".join((name, str(len(right[rows])), *shares)), "|")


def main() -> None:
    for name in sys.argv[1:] or PLANS:
        plan = PLANS[name]
        model = train_ensemble(plan.training_set(), plan.recipe)
        model.save(plan.path)
        print(f"\n{plan.path.name}, on simulated scenes that it has not seen:\n")
        print_accuracy(model, plan.test_set())


if __name__ == "__main__":
    main()
