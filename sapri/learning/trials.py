"""Evaluates the whole of learning from a store, on vessels that had no part in it."""

from collections.abc import Callable
from typing import Any, Final

import numpy as np

from sapri.learning import lengths
from sapri.learning.classes import sizes_of
from sapri.learning.teaching import teach
from sapri.learning.verdicts import verdicts
from sapri.learning.vessels import by_vessel
from sapri.training import Dataset, Recipe
from sapri.training.dataset import Texts
from stages.messages import UNKNOWN, Flags

QUARTERS: Final = 4


def evaluate(
    echoes: Dataset, recipe: Recipe, repeats: int, seed: int, on_split: Callable[[], object]
) -> dict[str, Any]:
    """Rates are percentages of test vessels, pooled over the splits that chose the same kind of class."""
    first, owner = by_vessel(echoes)
    types, length_m = np.asarray(echoes.labels)[first], np.asarray(echoes.length_m)[first]
    measured = lengths.misses(lengths.measured_m(echoes.rows), length_m[owner], owner)
    answers: dict[str, list[Texts]] = {}
    splits, errors = [], []
    for random in np.random.default_rng(seed).spawn(repeats):
        test = _test_part(types, random)
        taught = teach(echoes.take(np.flatnonzero(~test[owner])), None, recipe, int(random.integers(2**31)))
        found, kind = verdicts(taught.model, echoes.take(np.flatnonzero(test[owner]))), taught.report["kind"]
        truth = (types if kind == "types" else sizes_of(length_m))[test]
        answers.setdefault(kind, []).append(np.c_[truth, found.label][truth != ""])
        errors.append(np.c_[abs(np.log(found.length_m / length_m[test])), measured[test]][length_m[test] > 0])
        splits.append(taught.report | {"test_mmsi": np.asarray(echoes.groups)[first[test]].tolist()})
        on_split()
    pooled = np.concatenate(errors)
    means = (100 * pooled.mean(axis=0)).tolist() if len(pooled) else []
    return {
        "data": {"name": echoes.name, "echoes": len(echoes), "vessels": len(first)},
        "kinds": {kind: _rates(*np.concatenate(pairs).T) for kind, pairs in answers.items()},
        "length_error": dict(zip(("model", "measured"), means, strict=False)),
        "splits": splits,
    }


def _test_part(types: Texts, random: np.random.Generator) -> Flags:
    """A quarter of the vessels of each type."""
    place = np.argsort(np.lexsort((random.random(len(types)), types)))
    return np.asarray(place % QUARTERS == random.integers(QUARTERS))


def _rates(truth: Texts, label: Texts) -> dict[str, dict[str, float]]:
    right, unknown = label == truth, label == UNKNOWN
    outcomes = {"right": right, "wrong": ~right & ~unknown, "unknown": unknown}
    parts = {name: truth == name for name in np.unique(truth).tolist()} | {"all": truth != ""}
    return {
        name: {"tested": int(part.sum())} | {key: 100 * flags[part].mean() for key, flags in outcomes.items()}
        for name, part in parts.items()
    }
