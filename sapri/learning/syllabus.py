"""Decides what a store's vessels can teach: which types, or else which sizes."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from pipeline.errors import InputError
from sapri.learning.classes import sizes_of
from sapri.learning.vessels import by_vessel, vessel_means
from sapri.training.dataset import Dataset, Texts
from stages.feature_sets import feature_rows
from stages.messages import Flags, Floats, Integers

FEATURES: Final = ("measures", "profile")
LEAST_VESSELS: Final = 5  # of a class
FOLDS: Final = 5
SHUFFLES, BY_CHANCE = 2000, 0.01
IMPLAUSIBLE: Final = 0.02  # the probability of the class that a vessel sent
MOST_DOUBTED: Final = 0.1  # of the vessels


@dataclass(frozen=True, eq=False)
class Syllabus:
    kind: str  # "types" or "sizes"
    echoes: Dataset  # labelled
    too_few: dict[str, int]  # vessels, by class
    doubted: list[int]  # the MMSIs whose echoes belie their class
    why_not_types: str = ""


def plan(echoes: Dataset, seed: int) -> Syllabus:
    """Raises InputError if neither types nor sizes can be learned."""
    assert echoes.labels is not None
    assert echoes.length_m is not None
    causes: list[str] = []
    too_few: dict[str, int] = {}
    for kind, labels in (("types", echoes.labels), ("sizes", sizes_of(echoes.length_m))):
        counts = vessel_counts(replace(echoes, labels=labels))
        few = {name: count for name, count in counts.items() if count < LEAST_VESSELS}
        too_few |= few
        if len(counts) - len(few) < 2:
            causes.append(f"too few vessels for {kind} ({listed(counts) or 'none has sent its particulars'})")
            continue
        usable = replace(echoes, labels=labels).take(np.flatnonzero(~np.isin(labels, ["", *few])))
        first, owner = by_vessel(usable)
        truth = np.unique(np.asarray(usable.labels)[first], return_inverse=True)[1]
        chances = _held_out_chances(usable, truth, owner, seed)
        if not _beats_chance(truth, chances.argmax(axis=1), seed):
            causes.append(f"{kind} are no better than chance on held-out vessels")
            continue
        doubted = _doubted(truth, chances)
        mmsi = np.asarray(usable.groups)[first[doubted]].tolist()
        return Syllabus(kind, usable.take(np.flatnonzero(~doubted[owner])), too_few, mmsi, "".join(causes))
    raise InputError(
        f"{echoes.name}: {_extent(echoes)} too little to learn from: {'; '.join(causes)}. "
        f"It takes two classes that differ, with {LEAST_VESSELS} vessels each; harvest for longer"
    )


def _extent(echoes: Dataset) -> str:
    if echoes.time_s is None or not len(echoes):
        return "holds"
    return f"{np.ptp(echoes.time_s):,.0f} seconds with {len(by_vessel(echoes)[0])} vessels to train on are"


def vessel_counts(echoes: Dataset) -> dict[str, int]:
    labels: Texts = np.asarray(echoes.labels)[by_vessel(echoes)[0]]
    return dict(sorted(Counter(labels[labels != ""].tolist()).items()))


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _held_out_chances(echoes: Dataset, truth: Integers, owner: Integers, seed: int) -> Floats:
    """Vessels x classes, from a linear classifier: it has nothing to tune, nor room to learn a wrong type."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold
    from sklearn.preprocessing import scale

    rows = scale(feature_rows(FEATURES, echoes.rows, echoes.chips).astype(float))
    weights = (len(truth) / (truth.max() + 1) / np.bincount(truth)[truth] / np.bincount(owner))[owner]
    chances = np.empty((len(rows), truth.max() + 1))
    for _, vessels in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(truth, truth):
        held = np.isin(owner, vessels)
        probe = LogisticRegression().fit(rows[~held], truth[owner[~held]], weights[~held])
        chances[held] = probe.predict_proba(rows[held])
    return vessel_means(chances, owner)


def _beats_chance(truth: Integers, best: Integers, seed: int) -> bool:
    """A permutation test of the balanced accuracy."""
    weights = 1 / np.bincount(truth)[truth]
    random = np.random.default_rng(seed)
    shuffled = np.array([(random.permutation(best) == truth) @ weights for _ in range(SHUFFLES)])
    return bool(np.mean(shuffled >= (best == truth) @ weights - 1e-9) < BY_CHANCE)


def _doubted(truth: Integers, chances: Floats) -> Flags:
    """The least plausible vessels, so long as their class keeps enough."""
    own, spare = chances[np.arange(len(truth)), truth], np.bincount(truth) - LEAST_VESSELS
    doubted = np.zeros(len(truth), bool)
    for vessel in np.argsort(own)[: int(MOST_DOUBTED * len(truth))]:
        if own[vessel] < IMPLAUSIBLE and spare[truth[vessel]] > 0:
            doubted[vessel] = True
            spare[truth[vessel]] -= 1
    return doubted
