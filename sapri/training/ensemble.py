"""From a labelled dataset to trained members, and on to a model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Final

import numpy as np

from pipeline.errors import InputError
from sapri.training.committee import Committee, quietly
from sapri.training.dataset import Dataset
from sapri.training.folds import make_folds
from sapri.training.recipe import DEFAULT, MemberRecipe, Recipe
from stages.classifiers.method import Samples
from stages.classifiers.scorer import Scorer
from stages.feature_sets import DEFAULT_CHIP_FEATURES, feature_rows
from stages.messages import Floats, Integers, Singles
from stages.model import Arrays, Member, Model

MAX_CLASSES: Final = 100
MAX_VALUE: Final = 1e30  # inference is in single precision


def train_ensemble(dataset: Dataset, recipe: Recipe = DEFAULT, seed: int = 0) -> Model:
    return train_members(dataset, recipe, seed).model()


def train_members(dataset: Dataset, recipe: Recipe = DEFAULT, seed: int = 0) -> Committee:
    """Tune, train and calibrate each member. Classes are sorted by name, and all count the same.

    Rows of one group, such as the echoes of one vessel, are never used to validate each other.
    """
    if dataset.labels is None:
        raise InputError(f"{dataset.name}: training needs a class for each sample")
    names, labels = np.unique(np.asarray(dataset.labels, str), return_inverse=True)
    classes = tuple(names.tolist())
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"training needs 2 to {MAX_CLASSES} classes, and {dataset.name} has {len(classes)}")
    rows = _checked_rows(dataset, len(labels))
    origin = _origin(rows) if dataset.chips is None else np.zeros(rows.shape[1])
    dataset = replace(dataset, measures=tuple(dataset.measures), rows=(rows - origin).astype(np.float32))
    seed %= 2**32
    samples = Samples(dataset.rows.astype(np.float64), labels, len(classes))
    folds = make_folds(samples, classes, dataset.groups, seed)
    features = recipe.features or (("measures",) if dataset.chips is None else DEFAULT_CHIP_FEATURES)
    trainer = _Trainer(dataset, classes, labels, folds, features, count(seed, 1000))
    with quietly():
        members, votes = zip(*map(trainer.train, recipe.members), strict=True)
    ensemble = dict(zip(recipe.names, members, strict=True))
    return Committee(dataset, recipe, classes, labels, folds, ensemble, np.array(votes), seed, origin)


@dataclass(frozen=True, eq=False)
class _Trainer:
    dataset: Dataset
    classes: tuple[str, ...]
    labels: Integers
    folds: Integers
    features: tuple[str, ...]
    seeds: Iterator[int]  # one for each classifier, so that two of one kind differ

    def train(self, recipe: MemberRecipe) -> tuple[Member, Singles]:
        """The member, and its scores for each sample from networks that did not see it."""
        features = recipe.features or self.features
        try:
            rows = feature_rows(features, self.dataset.rows, self.dataset.chips)
        except ValueError as error:
            raise InputError(f"{self.dataset.name}: {error}") from None
        if not recipe.after:
            arrays, scores = self._fit(recipe, rows)
            return Member(recipe.method, arrays, features), scores

        earlier, votes = zip(*map(self.train, recipe.after), strict=True)
        fused = np.mean(votes, axis=0)
        arrays, scores = self._fit(recipe, rows if recipe.sure else np.hstack([rows, fused]))
        if recipe.sure:
            scores = np.where(fused.max(axis=1, keepdims=True) < recipe.sure, scores, fused)
        return Member(recipe.method, arrays, features, earlier, recipe.sure), scores

    def _fit(self, recipe: MemberRecipe, rows: Singles) -> tuple[Arrays, Singles]:
        from sapri.training.tuning import train_member

        seed = next(self.seeds) % 2**32
        used = self._resampled(seed) if recipe.bootstrap else np.arange(len(rows))
        if recipe.fold:
            used = used[self.folds[used] != recipe.fold - 1]
            for label, name in enumerate(self.classes):
                if len(np.unique(self.folds[used][self.labels[used] == label])) < 2:
                    raise InputError(f"class {name!r} is too small to train without fold {recipe.fold}")
        samples = Samples(rows[used].astype(np.float64), self.labels[used], len(self.classes))
        trained = train_member(
            recipe.method, samples, self.folds[used], seed, recipe.settings, calibrate=recipe.calibrate
        )
        scores = np.empty((len(rows), len(self.classes)), np.float32)
        scores[used] = trained.out_of_fold
        unused = np.setdiff1d(np.arange(len(rows)), used)
        scores[unused] = Scorer(recipe.method, trained.arrays)(rows[unused])
        return trained.arrays, scores

    def _resampled(self, seed: int) -> Integers:
        """Draw whole groups with replacement. No fold loses a class."""
        groups = self.dataset.groups
        owners = np.arange(len(self.labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        size = owners.max() + 1
        draws = np.bincount(np.random.default_rng(seed).integers(size, size=size), minlength=size)
        cells = self.folds * len(self.classes) + self.labels
        for cell in np.unique(cells):
            if not draws[owners[cells == cell]].any():
                draws[owners[cells == cell][0]] = 1
        return np.repeat(np.arange(len(owners)), draws[owners])


def _checked_rows(dataset: Dataset, count: int) -> Floats:
    table, measures = np.asarray(dataset.rows, np.float64), dataset.measures
    if not measures or len(set(measures)) < len(measures):
        raise InputError(f"{dataset.name}: the measures need a name each, all different")
    if table.shape != (count, len(measures)):
        raise InputError(
            f"{dataset.name}: {count} labels and {len(measures)} measures do not fit the shape {table.shape}"
        )
    unusable = np.argwhere(~(np.abs(table) <= MAX_VALUE))
    if len(unusable):
        row, column = unusable[0]
        raise InputError(
            f"{dataset.name}: row {row + 1}, column {measures[column]!r}: cannot use {table[row, column]}"
        )
    return table


def _origin(rows: Floats) -> Floats:
    """What to take from a column, such as a date, whose differences single precision would lose."""
    middle = np.median(rows, axis=0)
    span = np.ptp(rows, axis=0)
    return np.where((span > 0) & (abs(middle) > 100 * span), middle, 0.0)
