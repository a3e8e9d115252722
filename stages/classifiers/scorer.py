"""Runs one trained classifier."""

from typing import Final

import numpy as np

from stages.classifiers.art2a import Art2a
from stages.classifiers.cascade_correlation import CascadeCorrelation
from stages.classifiers.gaussian_bayes import GaussianBayes
from stages.classifiers.grnn import Grnn
from stages.classifiers.inputs import to_inputs
from stages.classifiers.knn import Knn
from stages.classifiers.method import Method, softmax
from stages.classifiers.mlp import Mlp
from stages.classifiers.perceptron import Perceptron
from stages.classifiers.pnn import Pnn
from stages.classifiers.rbf import Rbf
from stages.classifiers.threshold_tree import ThresholdTree
from stages.messages import Singles
from stages.model import Arrays

METHODS: dict[str, Method] = {
    "mlp": Mlp(),
    "rbf": Rbf(),
    "cascade_correlation": CascadeCorrelation(),
    "perceptron": Perceptron(),
    "pnn": Pnn(),
    "grnn": Grnn(),
    "gaussian_bayes": GaussianBayes(),
    "knn": Knn(),
    "threshold_tree": ThresholdTree(),
    "art2a": Art2a(),
}

BLOCK_ROWS: Final = 256  # keeps the hidden units in the cache, and memory bounded


class Scorer:
    """Maps rows of `columns` values to `classes` scores in [0, 1]. A row's scores do not depend on its batch.

    An unknown method, arrays that do not fit it and rows of another width raise ValueError.
    """

    def __init__(self, method_name: str, arrays: Arrays) -> None:
        if method_name not in METHODS:
            raise ValueError(f"this Sapri has no classifier {method_name!r}")
        self._method, self._arrays = METHODS[method_name], arrays
        try:
            self._temperature = arrays["temperature"].reshape(()) if "temperature" in arrays else None
            self._network = self._method.network(arrays)
            (self.columns,) = arrays["mean"].shape
            with np.errstate(all="ignore"):
                scores = self(np.zeros((1, self.columns), np.float32))
            (self.classes,) = scores[0].shape
            fits = scores.dtype == np.float32 and np.isfinite(scores).all()
        except (LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            raise ValueError(f"the arrays do not fit the classifier {method_name!r}")

    def __call__(self, rows: Singles) -> Singles:
        if rows.shape[1] != self.columns:
            raise ValueError(f"the classifier takes {self.columns} columns, and the data has {rows.shape[1]}")
        if len(rows) > BLOCK_ROWS:
            return np.concatenate(
                [self(rows[at : at + BLOCK_ROWS]) for at in range(0, len(rows), BLOCK_ROWS)]
            )
        # A stack of one-row matrices: a product of whole matrices rounds a row by its place in the batch.
        inputs = to_inputs(self._arrays, np.ascontiguousarray(rows, np.float32)[:, None])
        outputs = self._network(inputs)[:, 0]
        if self._temperature is None:
            return self._method.uncalibrated(self._arrays, outputs)
        return softmax(outputs / self._temperature)
