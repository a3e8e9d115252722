"""Cascade-Correlation (Fahlman and Lebiere, 1990), with a softmax output layer.

A unit is the cosine of its sum: with small weights a bump like a Gaussian, in one operation.
A network's state is a constant, its inputs, and then its units in the order in which they grew.
`hidden` is depth x state x units per level; only an average has more than one unit per level.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np

from stages.classifiers.method import OUTPUTS, Method, Network, Samples, logistic, softmax
from stages.classifiers.perceptron import fit_layer
from stages.classifiers.settings import Settings, count, number, table, whitening
from stages.messages import Floats, Singles
from stages.model import Arrays

CANDIDATES: Final = 8
CANDIDATE_STEPS: Final = 60


class CascadeCorrelation(Method):
    choices = table(
        whitening=whitening(0.5, 0.0, 1.0),
        decay=number(0.3, 3.0, low=1e-6, high=1e6),
        unit_decay=number(2.0, 5.0, low=0, high=1e6),
        units=count(8, low=0, high=200),  # each adds to the delay of every batch
        patience=count(3, high=200),  # units that may fail to lower the validation error
        outputs=OUTPUTS,
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        validation, most = validation or training, settings["units"]
        squash = logistic if settings["outputs"] == "independent" else softmax
        random = np.random.default_rng(seed)
        state, checked = (np.insert(part.rows, 0, 1, axis=1) for part in (training, validation))
        hidden = np.zeros((most, state.shape[1] + most, 1))
        grown: list[tuple[float, Arrays]] = []
        for depth in range(most + 1):
            output = fit_layer(state[:, 1:], training, settings)
            arrays: Arrays = {"hidden": hidden[:depth, : len(output)], "output": output}
            grown.append((validation.log_loss(checked @ output), arrays))
            best = int(np.argmin([error for error, _ in grown]))
            if depth in (best + settings["patience"], most):
                break
            residuals = (squash(state @ output) - training.targets) * training.weights[:, None]
            unit = _best_candidate(state, residuals, settings["unit_decay"], random)
            hidden[depth, : len(unit), 0] = unit
            state, checked = (np.c_[part, np.cos(part @ unit)] for part in (state, checked))
        return grown[best][1]

    def network(self, arrays: Arrays) -> Network:
        hidden, output = arrays["hidden"], np.asfortranarray(arrays["output"])
        depth, size, width = hidden.shape
        first = size - depth * width
        levels = [
            (np.asfortranarray(weights), np.s_[..., first + level * width : first + (level + 1) * width])
            for level, weights in enumerate(hidden)
        ]

        def outputs(inputs: Singles) -> Singles:
            state = np.zeros((*inputs.shape[:-1], size), inputs.dtype)
            state[..., 0] = 1
            state[..., 1:first] = inputs
            for weights, place in levels:
                state[place] = np.cos(state @ weights)
            result: Singles = state @ output
            return result

        return outputs

    def average(self, networks: Sequence[Arrays]) -> Arrays:
        """Set the cascades side by side, so that one product works out a level of them all."""
        width, depth = len(networks), max(len(network["hidden"]) for network in networks)
        first = len(networks[0]["output"]) - len(networks[0]["hidden"])
        hidden = np.zeros((depth, first + depth * width, width))
        output = np.zeros((first + depth * width, networks[0]["output"].shape[1]))
        for column, network in enumerate(networks):
            units = len(network["hidden"])
            places = np.r_[:first, first + column + width * np.arange(units)]
            hidden[:units, places, column] = network["hidden"][..., 0]
            output[places] += network["output"] / width
        return {"hidden": hidden, "output": output}


def _best_candidate(state: Floats, residuals: Floats, decay: float, random: np.random.Generator) -> Floats:
    """Train a pool by resilient propagation for the summed absolute covariance with the residuals."""
    residuals = residuals - residuals.mean(axis=0)
    errors = (residuals / (np.abs(residuals).sum() + 1e-12)).astype(np.float32)
    inputs = state.astype(np.float32)
    decay /= len(inputs) ** 0.5  # as the covariance that arises by chance falls
    pool = random.normal(0, 0.7 / np.sqrt(inputs.shape[1]), (inputs.shape[1], CANDIDATES)).astype(np.float32)
    steps, previous = np.full_like(pool, 0.02), np.zeros_like(pool)
    for _ in range(CANDIDATE_STEPS):
        sums = inputs @ pool
        pull = errors @ np.sign(errors.T @ np.cos(sums))
        direction = np.sign(inputs.T @ (-np.sin(sums) * pull) - decay * pool)
        steps *= np.where(direction * previous < 0, 0.5, 1.2)
        pool += direction * np.minimum(steps, 0.2, out=steps)
        previous = direction
    covariance = np.abs(errors.T @ np.cos(inputs @ pool)).sum(axis=0)
    best: Floats = pool[:, np.argmax(covariance - decay / 2 * np.sum(pool**2, axis=0))].astype(np.float64)
    return best
