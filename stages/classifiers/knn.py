"""The k nearest neighbours vote. Every class has the same total weight, and ties all count."""

from typing import Final

import numpy as np

from stages.classifiers.memory import MEMORY_CHOICES, closeness, remember, stored_samples
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, count
from stages.messages import Singles
from stages.model import Arrays

DOUBT: Final = 0.1  # of a vote, given to every class, so that none is ruled out


class Knn(Method):
    choices = MEMORY_CHOICES | {"neighbours": count(7, 3, 15, 1, 31, high=20_000)}

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        stored = stored_samples(training, settings, seed)
        return remember(stored.rows) | {
            "votes": stored.targets * stored.weights[:, None],
            "neighbours": np.array([min(settings["neighbours"], len(stored))]),
        }

    def network(self, arrays: Arrays) -> Network:
        votes, last = arrays["votes"], -int(arrays["neighbours"].item())

        def outputs(inputs: Singles) -> Singles:
            near = closeness(arrays, inputs[..., :-1])
            voters = near >= np.partition(near, last, axis=-1)[..., last, None]
            result: Singles = np.log(voters.astype(inputs.dtype) @ votes + DOUBT)
            return result

        return outputs
