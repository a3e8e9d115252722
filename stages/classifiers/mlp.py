"""A multilayer perceptron with one hidden layer: back-propagation, with L-BFGS steps."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from stages.classifiers.method import Method, Network, Samples, output_layer
from stages.classifiers.settings import Settings, layers, number, whitening, word
from stages.messages import Singles
from stages.model import Arrays

HIDDEN_UNITS: Final = 32
STEPS: Final = (120, 400)  # least and most: more samples take longer to fit, and overfit later
SAMPLES_PER_STEP: Final = 20


class Mlp(Method):
    choices = {
        "whitening": whitening(0.5, 0.0, 1.0),
        "decay": number(1.0, 0.1, 5.0, low=1e-6, high=1e6),
        "hidden": layers((32,), 1000),
        "outputs": word("softmax", "independent"),
    }  # noqa: RUF012

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        from sklearn.neural_network import MLPClassifier

        mlp = MLPClassifier(
            (HIDDEN_UNITS,),
            "relu",
            solver="lbfgs",
            alpha=settings["decay"],
            max_iter=int(np.clip(len(training) // SAMPLES_PER_STEP, *STEPS)),
            random_state=seed,
        )
        mlp.fit(training.rows, training.labels, sample_weight=training.weights)
        output, bias = output_layer(mlp.coefs_[1], mlp.intercepts_[1])
        return {"hidden": mlp.coefs_[0], "hidden_bias": mlp.intercepts_[0], "output": output, "bias": bias}

    def network(self, arrays: Arrays) -> Network:
        hidden, hidden_bias, output, bias = (
            arrays[key] for key in ("hidden", "hidden_bias", "output", "bias")
        )

        def outputs(inputs: Singles) -> Singles:
            units = inputs @ hidden
            units += hidden_bias
            result: Singles = np.maximum(units, 0, out=units) @ output + bias
            return result

        return outputs

    def average(self, networks: Sequence[Arrays]) -> Arrays:
        return {
            "hidden": np.hstack([network["hidden"] for network in networks]),
            "hidden_bias": np.hstack([network["hidden_bias"] for network in networks]),
            "output": np.vstack([network["output"] for network in networks]) / len(networks),
            "bias": np.mean([network["bias"] for network in networks], axis=0),
        }
