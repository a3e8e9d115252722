"""Each member names a class by the reject rule, or abstains. The most votes win; a tie is unknown."""

import numpy as np

from stages.combiner.rule import HIGH, LOW, Lesson, Rule, reject_rule, sole_highest
from stages.messages import Floats
from stages.model import Arrays

LEAST_WEIGHT = 0.01  # for a member that is no better than chance


def vote(votes: Floats, reject: tuple[float, float] = (HIGH, LOW), weights: Floats | None = None) -> Floats:
    named = reject_rule(votes, *reject)[..., None] == np.arange(votes.shape[2])
    return np.tensordot(np.ones(len(votes)) if weights is None else weights, named, 1)


def _thresholds(lesson: Lesson) -> Arrays:
    return {"reject": np.array(lesson.reject)}


def _log_odds(lesson: Lesson) -> Arrays:
    """The best weights for independent members."""
    right = lesson.rate(lesson.votes.argmax(axis=2) == lesson.labels)
    weights = np.log(right / (1 - right) * (lesson.votes.shape[2] - 1))
    return _thresholds(lesson) | {"weights": weights.clip(LEAST_WEIGHT)}


VOTE = Rule(vote, sole_highest, _thresholds)
WEIGHTED_VOTE = Rule(vote, sole_highest, _log_odds)
