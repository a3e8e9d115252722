"""The mean of the scores, plain or weighted N down to 1 by rank of error; then the reject rule."""

import numpy as np

from stages.combiner.borda import ranks
from stages.combiner.rule import Lesson, Rule, reject_rule
from stages.messages import Floats
from stages.model import Arrays


def mean(votes: Floats, weights: Floats | None = None) -> Floats:
    means: Floats = np.average(votes, axis=0, weights=weights)
    return means


def _by_rank(lesson: Lesson) -> Arrays:
    return {"weights": 1 + ranks(lesson.rate(lesson.votes.argmax(axis=2) == lesson.labels))}


MEAN = Rule(mean, reject_rule)
WEIGHTED_MEAN = Rule(mean, reject_rule, _by_rank)
