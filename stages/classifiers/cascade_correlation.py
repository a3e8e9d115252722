"""Cascade-Correlation (Fahlman and Lebiere, 1990).

A unit is the cosine of its sum: with small weights a bump like a Gaussian, in one operation.
A network's state is a constant, its inputs, and then its units in the order in which they grew.
Units grow in levels of siblings (Baluja and Fahlman, 1994): `hidden` is depth x state x siblings.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np

from stages.classifiers.method import OUTPUTS, Averaged, Network, Samples, logistic, softmax
from stages.classifiers.perceptron import fit_layer
from stages.classifiers.settings import Settings, count, number, table, whitening
from stages.messages import Floats, Singles
from stages.model import Arrays

CANDIDATES: Final = 8
CANDIDATE_SAMPLES: Final = 6000  # drawn anew for each level
SQUARE_SHARE: Final = 0.4  # at full size, the squared length drowns a candidate's other inputs
CANDIDATE_STEPS: Final = 40


class CascadeCorrelation(Averaged):
    choices = table(
        whitening=whitening(0.5, 0.0, 1.0),
        decay=number(5.0, 0.5, low=1e-6, high=1e6),
        unit_decay=number(4.0, 1.5, low=0, high=1e6),
        units=count(48, low=0, high=200),
        siblings=count(16, high=200),  # units to a level; each level adds to the delay of every batch
        patience=count(2, high=200),  # levels that may fail to lower the validation error
        outputs=OUTPUTS,
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        width = min(settings["siblings"], settings["units"] or settings["siblings"])
        levels = settings["units"] // width
        squash = logistic if settings["outputs"] == "independent" else softmax
        random = np.random.default_rng(seed)
        state, checked = (np.insert(part.rows, 0, 1, axis=1) for part in (training, validation or training))
        gains = np.ones((state.shape[1] + levels * width, 1))
        gains[state.shape[1] - 1] = SQUARE_SHARE
        hidden = np.zeros((levels, state.shape[1] + levels * width, width))
        grown: list[tuple[float, Arrays]] = []
        for depth in range(levels + 1):
            output = fit_layer(state[:, 1:], training, settings)
            arrays: Arrays = {"hidden": hidden[:depth, : len(output)], "output": output}
            grown.append((validation.log_loss(checked @ output) if validation else -depth, arrays))
            best = int(np.argmin([error for error, _ in grown]))
            if depth in (best + settings["patience"], levels):
                break
            residuals = (squash(state @ output) - training.targets) * training.weights[:, None]
            gain = gains[: state.shape[1]]
            level = gain * _new_level(state * gain.T, residuals, width, settings["unit_decay"], random)
            hidden[depth, : len(level)] = level
            state, checked = (np.c_[part, np.cos(part @ level)] for part in (state, checked))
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

    def settings_like(self, network: Arrays, settings: Settings) -> Settings:
        depth, _, siblings = network["hidden"].shape
        return {**settings, "units": depth * siblings, "siblings": siblings}

    def average(self, networks: Sequence[Arrays]) -> Arrays:
        """Set the cascades side by side, so that one product works out a level of them all."""
        depth, size, siblings = max(network["hidden"].shape for network in networks)
        first, width = size - depth * siblings, siblings * len(networks)
        hidden = np.zeros((depth, first + depth * width, width))
        output = np.zeros((first + depth * width, networks[0]["output"].shape[1]))
        for network, columns in zip(networks, np.arange(width).reshape(-1, siblings), strict=True):
            levels = np.arange(len(network["hidden"]))
            places = np.r_[:first, np.ravel(first + width * levels[:, None] + columns)]
            hidden[np.ix_(levels, places, columns)] = network["hidden"]
            output[places] += network["output"] / len(networks)
        return {"hidden": hidden, "output": output}


def _new_level(
    state: Floats, residuals: Floats, width: int, decay: float, random: np.random.Generator
) -> Floats:
    """Each unit meets the residuals that its elder siblings leave."""
    if len(state) > CANDIDATE_SAMPLES:
        drawn = random.choice(len(state), CANDIDATE_SAMPLES, replace=False)
        state, residuals = state[drawn], residuals[drawn]
    units, explained = [], np.full((len(state), 1), len(state) ** -0.5)
    for _ in range(width):
        residuals = residuals - explained @ (explained.T @ residuals)
        units.append(_best_candidate(state, residuals, decay, random))
        new = np.cos(state @ units[-1])
        new -= explained @ (new @ explained)
        explained = np.c_[explained, new / (np.linalg.norm(new) + 1e-9)]
    return np.stack(units, axis=1)


def _best_candidate(state: Floats, residuals: Floats, decay: float, random: np.random.Generator) -> Floats:
    """Train a pool by resilient propagation for the summed absolute covariance with the residuals."""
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
