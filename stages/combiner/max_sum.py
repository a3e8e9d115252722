"""Max-sum: add the members' scores class by class; the largest sum wins."""

import numpy as np

from stages.messages import Floats, Integers, Singles


def max_sum(votes: Singles) -> tuple[Integers, Floats]:
    """Each sample's class and its mean score, from members x samples x classes. Ties go to the first."""
    sums = votes.sum(axis=0, dtype=np.float64)
    return sums.argmax(axis=1), sums.max(axis=1) / len(votes)
