"""A multilayer perceptron with one or two hidden layers, trained by back-propagation."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from stages.classifiers.method import OUTPUTS, Averaged, Network, Samples, output_layer
from stages.classifiers.settings import Settings, count, layers, number, table, whitening, word
from stages.messages import Singles
from stages.model import Arrays

STEPS: Final = (120, 400)  # least and most: more samples take longer to fit, and overfit later
SAMPLES_PER_STEP: Final = 20
DESCENT: Final = {  # naming one of these asks for gradient descent in place of L-BFGS
    "momentum": number(None, low=0, high=0.999),
    "rate": number(None, low=1e-6, high=1),
    "schedule": word(None, "adaptive", "constant", "invscaling"),
}


class Mlp(Averaged):
    choices = table(
        whitening=whitening(0.5, 0.0, 1.0),
        decay=number(2.5, 0.25, 12.0, low=1e-6, high=1e6),
        hidden=layers((32,), high=500),
        activation=word("relu", "tanh"),
        steps=count(None, high=100_000),
        outputs=OUTPUTS,
        **DESCENT,
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        from sklearn.neural_network import MLPClassifier

        mlp = MLPClassifier(
            settings["hidden"],
            settings["activation"],
            max_iter=settings["steps"] or int(np.clip(len(training) // SAMPLES_PER_STEP, *STEPS)),
            random_state=seed,
            **_solver(settings, len(training)),
        )
        targets = training.targets if settings["outputs"] == "independent" else training.labels
        mlp.fit(training.rows.astype(np.float32), targets, sample_weight=training.weights.astype(np.float32))
        arrays: Arrays = {"tanh": np.ones(1)} if settings["activation"] == "tanh" else {}
        arrays["output"], arrays["bias"] = output_layer(mlp.coefs_[-1], mlp.intercepts_[-1])
        for name, weights, bias in zip(("hidden", "second"), mlp.coefs_[:-1], mlp.intercepts_, strict=False):
            arrays |= {name: weights, f"{name}_bias": bias}
        return arrays

    def network(self, arrays: Arrays) -> Network:
        names = ("hidden", "second") if "second" in arrays else ("hidden",)
        hidden = [(arrays[name], arrays[f"{name}_bias"]) for name in names]
        output, bias, smooth = arrays["output"], arrays["bias"], "tanh" in arrays

        def outputs(units: Singles) -> Singles:
            for weights, offsets in hidden:
                units = units @ weights
                units += offsets
                units = np.tanh(units, out=units) if smooth else np.maximum(units, 0, out=units)
            result: Singles = units @ output + bias
            return result

        return outputs

    def average(self, networks: Sequence[Arrays]) -> Arrays:
        """Set the networks side by side."""
        from scipy.linalg import block_diag

        parts = {name: [network[name] for network in networks] for name in networks[0]}
        joined = networks[0] | {
            "hidden": np.hstack(parts["hidden"]),
            "hidden_bias": np.hstack(parts["hidden_bias"]),
            "output": np.vstack(parts["output"]) / len(networks),
            "bias": np.mean(parts["bias"], axis=0),
        }
        if "second" in parts:
            joined |= {"second": block_diag(*parts["second"]), "second_bias": np.hstack(parts["second_bias"])}
        return joined


def _solver(settings: Settings, samples: int) -> dict[str, Any]:
    if all(settings[name] is None for name in DESCENT):
        return {"solver": "lbfgs", "alpha": settings["decay"]}
    batch = min(samples, max(32, samples // 50))
    return {
        "solver": "sgd",
        "batch_size": batch,
        "alpha": settings["decay"] * batch / samples,  # scikit-learn charges it to each batch
        "momentum": 0.9 if settings["momentum"] is None else settings["momentum"],
        "learning_rate_init": settings["rate"] or 0.02,
        "learning_rate": settings["schedule"] or "adaptive",
        "power_t": 0.15,  # of the samples seen; with the usual 0.5, learning ends after one pass
    }
