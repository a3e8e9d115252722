"""Trains on one split, and counts every method's answers."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from sapri.evaluation.baselines import group_rates, shortcut_result
from sapri.evaluation.splits import Split, numbered
from sapri.evaluation.tallies import Figures, curves, rates, tally
from sapri.training import COMBINERS, DEFAULT, Dataset, MemberRecipe, Recipe, reject_rule, train_members
from sapri.training.committee import quietly
from stages.classifiers.scorer import METHODS
from stages.classifiers.structure import structure_of
from stages.combiner.fusion import Answers, Fusion
from stages.messages import Floats, Integers, Singles
from stages.model import MAX_MEMBERS

SIZES: Final = (3, 5, 7)
BOUNDS: Final = ("random_member", "oracle")


@dataclass(frozen=True)
class Plan:
    recipe: Recipe = DEFAULT
    repeats: int = 10
    seed: int = 0
    every_method: bool = True  # else only the recipe's own members
    rank_features: bool = False

    def __post_init__(self) -> None:
        for name in self.recipe.names:
            if name in COMBINERS + BOUNDS:
                raise InputError(f"the member {name!r} needs another name, to tell it from the combiner")

    @property
    def wide_recipe(self) -> Recipe:
        """The other methods come last, so that the recipe's members are trained as they are without them."""
        own = self.recipe.members
        others = [MemberRecipe(name, name) for name in METHODS if name not in self.recipe.names]
        return replace(self.recipe, members=(*own, *others * self.every_method)[:MAX_MEMBERS])


def run_trial(dataset: Dataset, split: Split, plan: Plan, shortcuts: Mapping[str, Floats]) -> Figures:
    samples = numbered(dataset)[1]
    with quietly():
        trial, own = _Trial(dataset, samples.labels, split, plan.wide_recipe), plan.recipe.names
        alone = {name: replace(samples, rows=values[:, None]) for name, values in shortcuts.items()}
        known = dataset.take(split.known), samples.take(split.known)
        return {
            "methods": {name: trial.member(name) for name in trial.committee.members}
            | {name: trial.combiner(own, name) for name in COMBINERS}
            | {name: trial.bound(own, name) for name in BOUNDS},
            "ensembles": {
                str(size): trial.ensemble(size) for size in SIZES if size <= len(trial.committee.members)
            },
            "gate": trial.gate(own),
            "shortcuts": {
                name: shortcut_result(one.take(split.known), one.take(split.test))
                for name, one in alone.items()
            },
            "feature_ranking": group_rates(*known, split.is_validation) if plan.rank_features else {},
        }


class _Trial:
    """Each member answers every sample once, and all combiners share those votes."""

    def __init__(self, dataset: Dataset, truth: Integers, split: Split, recipe: Recipe) -> None:
        self.committee = train_members(dataset.take(split.known), recipe, split.seed)
        dataset = replace(dataset, rows=(dataset.rows - self.committee.origin).astype(np.float32))
        self._dataset, self._truth, self._split = dataset, truth, split
        self._reject = recipe.reject.high, recipe.reject.low
        self._held_votes = dict(zip(self.committee.members, self.committee.votes, strict=True))
        self._votes: dict[str, Singles] = {}
        self._seconds: dict[str, float] = {}
        model = self.committee.model(combiner="max_sum")
        for name in model.members:
            structure, start = structure_of(model, name), time.process_time()
            self._votes[name] = structure(dataset.rows, dataset.chips)
            self._seconds[name] = time.process_time() - start

    def member(self, name: str) -> Figures:
        votes, held = self._votes[name], self._held_votes[name]
        parts = {
            part: tally(truth, scores.argmax(axis=1), reject_rule(scores, *self._reject))
            for part, (truth, scores) in self._by_part(votes, held).items()
        }
        return self._result("member", parts, self._seconds[name]) | self._curves(votes)

    def combiner(self, members: tuple[str, ...], name: str) -> Figures:
        (answers, seconds), held = self._fuse(members, name), self.committee.out_of_fold(members, name)
        choices = (np.c_[each.best, each.ruled] for each in (answers, held))
        parts = {part: tally(truth, *pairs.T) for part, (truth, pairs) in self._by_part(*choices).items()}
        return self._result("combiner", parts, seconds) | self._curves(answers.scores)

    def bound(self, members: tuple[str, ...], name: str) -> Figures:
        """The oracle is right if any member is. A member drawn at random does as they do on average."""
        votes = (np.stack([each[m] for m in members], axis=1) for each in (self._votes, self._held_votes))
        parts = {}
        for part, (truth, scores) in self._by_part(*votes).items():
            ruled = reject_rule(scores, *self._reject)
            hit, right, unknown = scores.argmax(axis=2) == truth[:, None], ruled == truth[:, None], ruled < 0
            if name == "oracle":
                parts[part] = rates(truth, hit.any(axis=1), right.any(axis=1), unknown.min(axis=1))
            else:
                parts[part] = rates(truth, hit.mean(axis=1), right.mean(axis=1), unknown.mean(axis=1))
        return self._result("bound", parts, None)

    def ensemble(self, size: int) -> Figures:
        def balanced_accuracy(name: str) -> float:
            best = self._held_votes[name].argmax(axis=1)
            return float(tally(self.committee.labels, best, best)["balanced_accuracy"])

        members = tuple(sorted(self.committee.members, key=balanced_accuracy, reverse=True)[:size])
        answers, test = self._fuse(members)[0], self._split.test
        return tally(self._truth[test], answers.best[test], answers.ruled[test]) | {"members": members}

    def gate(self, members: tuple[str, ...]) -> Figures:
        answers, test = self._fuse(members)[0], self._split.test
        return tally(self._truth[test], answers.best[test], answers.label[test])

    def _fuse(self, members: tuple[str, ...], combiner: str | None = None) -> tuple[Answers, float]:
        """The answers, and the time that the members, the combiner and the gate took."""
        fusion, start = Fusion(self.committee.model(members, combiner)), time.process_time()
        votes = np.array([self._votes[name] for name in members])
        answers = fusion(votes, self._dataset.rows, self._dataset.chips)
        return answers, time.process_time() - start + sum(self._seconds[name] for name in members)

    def _by_part(self, final: NDArray[Any], held: NDArray[Any]) -> dict[str, tuple[Integers, NDArray[Any]]]:
        """The truth and the answers. `final` covers all samples; `held`, out of fold, the known ones."""
        known, is_validation, test = self._split.known, self._split.is_validation, self._split.test
        return {
            "training": (self._truth[known[~is_validation]], final[known[~is_validation]]),
            "validation": (self._truth[known[is_validation]], held[is_validation]),
            "test": (self._truth[test], final[test]),
        }

    def _result(self, kind: str, parts: dict[str, Figures], seconds: float | None) -> Figures:
        each = None if seconds is None else 1e6 * seconds / len(self._dataset)
        return {"kind": kind, **parts["test"], "us_per_sample": each, "parts": parts}

    def _curves(self, scores: NDArray[Any]) -> Figures:
        tested = scores[self._split.test]
        return curves(
            self._truth[self._split.test], tested.argmax(axis=1), tested.max(axis=1), tested.shape[1]
        )
