"""Trained members, from which a model is made for any combiner and any subset of them."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from pipeline.errors import InputError
from sapri.training.confidence import Survey, fit_calibration, fit_gate, survey
from sapri.training.dataset import Dataset
from sapri.training.recipe import Recipe, check_names
from stages.combiner.fusion import Answers, Fusion, calibrated, shares_of, support_of
from stages.combiner.rule import Lesson
from stages.combiner.rules import RULES
from stages.feature_sets import FEATURE_SETS
from stages.messages import Floats, Integers, Singles
from stages.model import Member, Model, Part


@contextmanager
def quietly() -> Iterator[None]:
    """The conditions for training."""
    from scipy.linalg import LinAlgWarning
    from sklearn.exceptions import ConvergenceWarning

    # One thread makes the sums repeatable, and is the fastest for matrices this small.
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # Steps are limited on purpose, and cross-validation judges the result.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        yield


@cache
def _thread_pools() -> Any:
    import sklearn.cluster  # noqa: F401  # loads the pools
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@dataclass(frozen=True, eq=False)
class Committee:
    dataset: Dataset
    recipe: Recipe
    classes: tuple[str, ...]
    labels: Integers  # of the dataset, as indices into `classes`
    folds: Integers
    ensemble: dict[str, Member]
    votes: Singles  # out of fold: members x samples x classes
    seed: int
    origin: Floats  # already taken from the dataset's rows
    _joined: dict[tuple[tuple[str, ...], str], tuple[Model, Answers]] = field(default_factory=dict)
    _surveys: dict[tuple[str, ...], Survey] = field(default_factory=dict)

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(self.ensemble)

    def model(self, members: Sequence[str] | None = None, combiner: str | None = None) -> Model:
        """By default, of all members and the recipe's combiner."""
        return self._join(members, combiner)[0]

    def out_of_fold(self, members: Sequence[str] | None = None, combiner: str | None = None) -> Answers:
        """That model's answers for the training samples, by members and a combiner fitted without them."""
        return self._join(members, combiner)[1]

    def _join(self, members: Sequence[str] | None, combiner: str | None) -> tuple[Model, Answers]:
        key = tuple(dict.fromkeys(members or self.members)), combiner or self.recipe.combiner
        if key not in self._joined:
            try:
                check_names("member", key[0], self.members)
                check_names("combiner", key[1:], RULES)
            except ValueError as error:
                raise InputError(str(error)) from None
            with quietly():
                self._joined[key] = self._fit(*key)
        return self._joined[key]

    def _fit(self, names: tuple[str, ...], combiner: str) -> tuple[Model, Answers]:
        rule, data, ensemble = RULES[combiner], self.dataset, {name: self.ensemble[name] for name in names}
        votes = self.votes[[self.members.index(name) for name in names]]
        reject = self.recipe.reject.high, self.recipe.reject.low
        lesson = Lesson(votes.astype(np.float64), data.rows, self.labels, reject, self.seed)
        support = np.empty(votes.shape[1:])
        for fold in np.unique(self.folds):
            held = self.folds == fold
            learned = rule.fit(lesson.take(np.flatnonzero(~held)))
            support[held] = support_of(rule, learned, votes[:, held], data.rows[held])

        shares = shares_of(support, votes)
        calibration = fit_calibration(shares, lesson)
        scores, novelty = calibrated(shares, *calibration), np.zeros(len(data))
        parts = {"combiner": Part({"reject": reject, "calibration": calibration}, rule.fit(lesson))}
        if data.cut_out_px:
            parts["cut_outs"] = Part({"side_px": data.cut_out_px})
        if data.chips is None and self._last_measure_is_unlike_classes():
            parts["last_measure"] = Part({"unlike_classes": True})
        if self.origin.any():
            parts["origin"] = Part({}, {"rows": self.origin})
        if refuse := self.recipe.gate.refuse:
            parts["gate"], novelty = fit_gate(self._survey(ensemble), scores, refuse)
        model = Model(
            self.classes, data.measures, ensemble, data.unit, combiner, cell_m=self._cell_m(), parts=parts
        )
        return model, Fusion(model).answers(votes, support, scores, novelty)

    def _last_measure_is_unlike_classes(self) -> bool:
        """If so, a table that lacks a measure and ends in numeric classes can be told from a whole one."""
        numbers = [int(name) for name in self.classes if re.fullmatch(r"-?[0-9]{1,15}", name)]
        return bool(numbers and np.isin(self.dataset.rows[:, -1] + self.origin[-1], numbers).mean() < 0.1)

    def _survey(self, ensemble: dict[str, Member]) -> Survey:
        used = {name for member in ensemble.values() for name in _features_of(member)}
        features = tuple(name for name in FEATURE_SETS if name in used)
        if features not in self._surveys:
            self._surveys[features] = survey(self.dataset, features, self.labels, self.folds)
        return self._surveys[features]

    def _cell_m(self) -> tuple[float, float] | None:
        cells = self.dataset.cell_m
        if cells is None or not len(known := cells[cells > 0]):
            return None
        return float(known.min()), float(known.max())


def _features_of(member: Member) -> set[str]:
    return set(member.features).union(*map(_features_of, member.after))
