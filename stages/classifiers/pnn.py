"""The probabilistic neural network (Specht, 1990): a Parzen density for each class, times its prior."""

import numpy as np

from stages.classifiers.memory import KERNEL_CHOICES, closeness, kernel, remember, spacing, stored_samples
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, word
from stages.model import Arrays


class Pnn(Method):
    choices = KERNEL_CHOICES | {"priors": word("equal", "observed")}

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        stored = stored_samples(training, settings, seed)
        priors = training.targets.mean(axis=0) if settings["priors"] == "observed" else 1.0
        return remember(stored.rows, settings["width"] * spacing(stored.rows)) | {
            "shares": stored.targets / stored.targets.sum(axis=0) * priors
        }

    def network(self, arrays: Arrays) -> Network:
        shares = arrays["shares"]
        return lambda inputs: np.log(kernel(closeness(arrays, inputs[..., :-1])) @ shares)
