"""Dempster's rule on each member's right and wrong rates (Xu, Krzyzak and Suen, 1992).

A member that names a class gives its right rate to that class, its wrong rate to the set of all
others, and the rest to the set of all. One that abstains gives everything to the set of all.
"""

import numpy as np

from stages.combiner.rule import HIGH, LOW, Lesson, Rule, reject_rule, sole_highest
from stages.messages import Floats
from stages.model import Arrays


def dempster_shafer(
    votes: Floats, right: Floats, wrong: Floats, reject: tuple[float, float] = (HIGH, LOW)
) -> Floats:
    """Each class's plausibility, as a share: under Dempster's rule, it is the product of the members'."""
    named = reject_rule(votes, *reject)[..., None]
    against = np.where(named == np.arange(votes.shape[2]), wrong[:, None, None], right[:, None, None])
    plausibility: Floats = np.where(named < 0, 1, 1 - against).prod(axis=0)
    plausibility /= plausibility.sum(axis=1, keepdims=True)
    return plausibility


def _rates(lesson: Lesson) -> Arrays:
    named = reject_rule(lesson.votes, *lesson.reject)
    right, wrong = named == lesson.labels, (named != lesson.labels) & (named >= 0)
    return {"right": lesson.rate(right), "wrong": lesson.rate(wrong), "reject": np.array(lesson.reject)}


DEMPSTER_SHAFER = Rule(dempster_shafer, sole_highest, _rates)
