"""Runs one member of a model."""

from typing import Final

import numpy as np

from pipeline.errors import InputError
from stages.classifiers.cascade_correlation import CascadeCorrelation
from stages.classifiers.inputs import to_inputs
from stages.classifiers.method import Method, softmax
from stages.classifiers.mlp import Mlp
from stages.classifiers.rbf import Rbf
from stages.messages import Singles
from stages.model import Model

METHODS: dict[str, Method] = {
    "mlp": Mlp(),
    "rbf": Rbf(),
    "cascade_correlation": CascadeCorrelation(),
}

BLOCK_ROWS: Final = 256  # keeps the hidden units in the cache, and memory bounded


class Scorer:
    """Maps rows of measures to a calibrated score per class. A row's scores do not depend on its batch."""

    def __init__(self, model: Model, name: str) -> None:
        if name not in model.ensemble:
            raise InputError(f"{model.source}: the model has no member {name!r}")
        member = model.ensemble[name]
        if member.method not in METHODS:
            raise InputError(f"{model.source}: this Sapri has no classifier {member.method!r}")
        self._model = model
        self._arrays = member.arrays
        try:
            self._temperature = member.arrays["temperature"].reshape(())
            self._network = METHODS[member.method].network(member.arrays)
            scores = self(np.zeros((1, len(model.measures)), np.float32))
            fits = scores.shape == (1, len(model.classes)) and scores.dtype == np.float32
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"{model.source}: the model is damaged (the arrays of {name!r} do not fit)")

    def __call__(self, rows: Singles) -> Singles:
        if rows.shape[1] != len(self._model.measures):
            raise InputError(
                f"{self._model.source}: the model takes {len(self._model.measures)} measures, "
                f"and the data has {rows.shape[1]}"
            )
        if len(rows) > BLOCK_ROWS:
            return np.concatenate(
                [self(rows[at : at + BLOCK_ROWS]) for at in range(0, len(rows), BLOCK_ROWS)]
            )
        # A stack of one-row matrices: a product of whole matrices rounds a row by its place in the batch.
        outputs = self._network(to_inputs(self._arrays, np.ascontiguousarray(rows)[:, None]))[:, 0]
        return softmax(outputs / self._temperature)
