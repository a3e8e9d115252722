"""The ensemble as a scikit-learn classifier."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.errors import InputError
from sapri.training import Answers, Dataset, Recipe, classify, load_recipe, train_ensemble
from stages.messages import Floats
from stages.model import Model, Part


class Ensemble(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`recipe` is a Recipe, the name of a preset, or a TOML file.

    `predict` is the forced choice; `answers` also tells which samples the chain would call unknown.
    All classes count the same, however many samples each has.
    """

    def __init__(self, recipe: Recipe | str | Path = "default", random_state: Any = 0) -> None:
        self.recipe = recipe
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:  # noqa: N803
        """Samples of one group, such as a vessel, are never used to validate each other."""
        rows, labels = validate_data(self, X, y, ensure_min_samples=2)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        names = getattr(self, "feature_names_in_", None)
        measures = tuple(
            [f"column {place + 1}" for place in range(rows.shape[1])] if names is None else names
        )
        owners = None if groups is None else np.asarray(groups)
        dataset = Dataset(measures, rows, classes.astype(str)[numbers], groups=owners)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        try:
            recipe = self.recipe if isinstance(self.recipe, Recipe) else load_recipe(self.recipe)
            model = train_ensemble(dataset, recipe, int(seed))
        except InputError as error:
            raise ValueError(str(error)) from None
        # A model's classes are text, so the file also keeps them as they were given.
        note = Part({"classes": np.array(classes.tolist()).tolist(), "named": names is not None})
        self.model_, self.classes_ = replace(model, parts=model.parts | {"estimator": note}), classes
        return self

    def answers(self, X: ArrayLike) -> Answers:  # noqa: N803
        """The whole verdict. Its classes are indices into `classes_`, and -1 is unknown."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False)
        answers = classify(self.model_, Dataset(self.model_.measures, rows, unit=self.model_.unit))
        order = [self.model_.classes.index(name) for name in self.classes_.astype(str)]
        place = np.append(np.argsort(order), -1)
        labels: dict[str, Any] = {name: place[getattr(answers, name)] for name in ("best", "ruled", "label")}
        return replace(answers, votes=answers.votes[..., order], scores=answers.scores[:, order], **labels)

    def predict_proba(self, X: ArrayLike) -> Floats:  # noqa: N803
        return self.answers(X).scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:  # noqa: N803
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Any model file that takes no chips, ready to predict. The file does not hold its recipe."""
        ensemble, model = cls(), Model.load(path)
        note = model.parts.get("estimator", Part()).values
        ensemble.model_, ensemble.classes_ = model, np.array(note.get("classes", model.classes))
        ensemble.n_features_in_ = len(model.measures)
        if note.get("named"):
            ensemble.feature_names_in_ = np.array(model.measures, object)
        return ensemble
