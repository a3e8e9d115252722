"""The perceptron: inputs wired straight to outputs, so that planes part the classes."""

from typing import Final

import numpy as np

from stages.classifiers.method import OUTPUTS, Method, Network, Samples, output_layer
from stages.classifiers.settings import Settings, number, table, whitening
from stages.messages import Floats
from stages.model import Arrays

MAX_NEWTON_WEIGHTS: Final = 150  # a Newton step costs the cube of their number


class Perceptron(Method):
    choices = table(
        whitening=whitening(0.5, 0.0), decay=number(1.0, 0.1, 10.0, low=1e-6, high=1e6), outputs=OUTPUTS
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        layer = fit_layer(training.rows[:, :-1], training, settings)
        return {"output": layer[1:], "bias": layer[0]}

    def network(self, arrays: Arrays) -> Network:
        output, bias = arrays["output"], arrays["bias"]
        return lambda inputs: inputs[..., :-1] @ output + bias


def fit_layer(inputs: Floats, training: Samples, settings: Settings) -> Floats:
    """The biases, then a row of weights for each input, with the least cross-entropy."""
    from sklearn.linear_model import LogisticRegression

    def fit(labels: Floats, outputs: int) -> Floats:
        solver = "newton-cholesky" if inputs.shape[1] * outputs <= MAX_NEWTON_WEIGHTS else "lbfgs"
        layer = LogisticRegression(C=1 / settings["decay"], solver=solver, tol=1e-3)
        layer.fit(inputs, labels, sample_weight=training.weights)
        return np.vstack([layer.intercept_, layer.coef_.T])

    if settings["outputs"] == "independent":
        return np.hstack([fit(target, 1) for target in training.targets.T])
    layer = fit(training.labels.astype(np.float64), training.classes)
    weights, bias = output_layer(layer[1:], layer[0])
    return np.vstack([bias, weights])
