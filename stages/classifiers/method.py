"""What a kind of classifier must provide. Tuning and calibration are the same for every kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from stages.classifiers.settings import Choice, Settings, word
from stages.messages import Floats, Integers, Singles
from stages.model import Arrays

# From inputs on the last axis to one output per class, larger for the likelier class.
Network = Callable[[Singles], Singles]

MAX_REFIT: Final = 4000  # with more samples, a network gains little from the fold that it did not see
OUTPUTS: Final = word("softmax", "independent")  # the latter are each trained to 0 or 1


@dataclass(frozen=True, eq=False)
class Samples:
    """Labelled rows. A training set holds every class."""

    rows: Floats
    labels: Integers
    classes: int

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Integers) -> Self:
        return type(self)(self.rows[index], self.labels[index], self.classes)

    def thinned(self, most: int, seed: int) -> Integers:
        """The places of at most so many samples, drawn at random. The largest classes give way first."""
        order = np.random.default_rng(seed).permutation(len(self))
        order = order[np.argsort(self.labels[order], kind="stable")]
        labels = self.labels[order]
        rank = np.arange(len(self)) - np.searchsorted(labels, labels)
        return np.sort(order[np.argsort(rank, kind="stable")[:most]])

    @property
    def weights(self) -> Floats:
        """With a mean of 1, and the same sum for every class that is present."""
        weights = 1 / np.bincount(self.labels)[self.labels]
        return weights * (len(self) / float(weights.sum()))

    @property
    def targets(self) -> Floats:
        return np.eye(self.classes)[self.labels]

    def class_moments(self) -> tuple[Floats, Floats]:
        """Each class's mean and covariance, without the last input."""
        parts = [self.rows[self.labels == label, :-1] for label in range(self.classes)]
        centred = [part - part.mean(axis=0) for part in parts]
        return np.array([part.mean(axis=0) for part in parts]), np.array(
            [part.T @ part / len(part) for part in centred]
        )

    def log_loss(self, outputs: Floats) -> float:
        """The weighted cross-entropy of the softmax of `outputs`."""
        losses = np.logaddexp.reduce(outputs, axis=1) - outputs[np.arange(len(self)), self.labels]
        return float(losses @ self.weights) / len(self)


class Method(ABC):
    """Trains and runs one kind of network. Only training may import more than numpy."""

    choices: Mapping[str, Choice]  # `whitening` and `components` shape the inputs

    @abstractmethod
    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        """Train a network. The validation samples may only decide when to stop."""

    @abstractmethod
    def network(self, arrays: Arrays) -> Network: ...

    def uncalibrated(self, arrays: Arrays, outputs: Singles) -> Singles:
        """The method's own scores."""
        return logistic(outputs) if "independent" in arrays else softmax(outputs)

    def finish(self, samples: Samples, networks: Sequence[Arrays], settings: Settings, seed: int) -> Arrays:
        """The network to keep, given all the samples and the networks of cross-validation."""
        return self.fit(samples, None, settings, seed)


class Averaged(Method):
    """A method whose result depends on its random start, so that the mean of several is better than one."""

    @abstractmethod
    def average(self, networks: Sequence[Arrays]) -> Arrays:
        """One network that gives the mean output of several."""

    def settings_like(self, network: Arrays, settings: Settings) -> Settings:
        """Settings that lead to a network of this size with no validation samples."""
        return settings

    def finish(self, samples: Samples, networks: Sequence[Arrays], settings: Settings, seed: int) -> Arrays:
        if len(samples) <= MAX_REFIT:
            networks = [
                self.fit(samples, None, self.settings_like(network, settings), (seed + start) % 2**32)
                for start, network in enumerate(networks)
            ]
        return self.average(networks)


def output_layer(weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """An output for each class, where scikit-learn keeps a single one for two classes."""
    if len(bias) > 1:
        return weights, bias
    halves = np.array([-0.5, 0.5])
    return weights * halves, bias * halves


def softmax(outputs: NDArray[Any]) -> NDArray[Any]:
    scores: NDArray[Any] = np.exp(outputs - np.logaddexp.reduce(outputs, axis=-1, keepdims=True))
    return scores


def logistic(sums: NDArray[Any]) -> NDArray[Any]:
    scores: NDArray[Any] = 0.5 + 0.5 * np.tanh(0.5 * sums)
    return scores
