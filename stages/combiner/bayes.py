"""The product of what each member's confusion matrix says of its answer (Xu, Krzyzak and Suen, 1992)."""

import numpy as np

from stages.combiner.rule import Lesson, Rule, softmax
from stages.messages import Floats
from stages.model import Arrays


def bayes(votes: Floats, posteriors: Floats) -> Floats:
    """`posteriors` is members x class named x true class."""
    beliefs = posteriors[np.arange(len(votes))[:, None], votes.argmax(axis=2)]
    return softmax(np.log(beliefs).sum(axis=0))


def _posteriors(lesson: Lesson) -> Arrays:
    classes = lesson.votes.shape[2]
    named = np.eye(classes)[lesson.votes.argmax(axis=2)]
    # The added sample keeps a confusion that was never seen from being a veto.
    counts = named.mT @ (lesson.targets * lesson.weights[:, None]) + 1 / classes
    return {"posteriors": counts / counts.sum(axis=2, keepdims=True)}


BAYES = Rule(bayes, fit=_posteriors)
