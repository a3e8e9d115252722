"""What a combiner must provide. Calibration and the gate are the same for every one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from stages.messages import Floats, Integers, Singles
from stages.model import Arrays

HIGH: Final = 0.6
LOW: Final = 0.4


def reject_rule(scores: NDArray[Any], high: float = HIGH, low: float = LOW) -> Integers:
    """The one class on the last axis that reaches `high`, if all others are at most `low`; else -1."""
    ordered = np.sort(scores, axis=-1)
    first, second = ordered[..., -1], ordered[..., -2]
    return np.where((first >= high) & (second <= low) & (second < high), scores.argmax(axis=-1), -1)


def sole_highest(support: Floats, high: float, low: float) -> Integers:
    """A tie is unknown."""
    tied = np.count_nonzero(support >= support.max(axis=1, keepdims=True) - 1e-9, axis=1) > 1
    return np.where(tied, -1, support.argmax(axis=1))


def softmax(outputs: Floats) -> Floats:
    powers = np.exp(outputs - outputs.max(axis=-1, keepdims=True))
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a combiner learns from: the members' scores on samples that they were not trained on."""

    votes: Floats  # members x samples x classes
    rows: Singles  # the measures
    labels: Integers
    reject: tuple[float, float] = (HIGH, LOW)
    seed: int = 0

    def take(self, index: Integers) -> Self:
        return replace(self, votes=self.votes[:, index], rows=self.rows[index], labels=self.labels[index])

    @property
    def weights(self) -> Floats:
        """With a mean of 1, and the same sum for every class."""
        weights = 1 / np.bincount(self.labels)[self.labels]
        return weights / float(weights.mean())

    @property
    def targets(self) -> Floats:
        return np.eye(self.votes.shape[2])[self.labels]

    def rate(self, events: NDArray[Any]) -> Floats:
        """How often each member's event happens, held off 0 and 1 by Laplace's rule."""
        rates: Floats = (events @ self.weights + 1) / (len(self.labels) + 2)
        return rates


@dataclass(frozen=True)
class Rule:
    """`support` maps members x samples x classes to samples x classes, none negative.

    It is a pure function, whose further arguments are the arrays that `fit` gave.
    """

    support: Callable[..., Floats]
    decide: Callable[[Floats, float, float], Integers] | None = None  # without it, the rule never rejects
    fit: Callable[[Lesson], Arrays] = lambda lesson: {}
    takes_rows: bool = False  # the measures are its second argument
