"""Max-sum: add the members' scores class by class; the largest sum wins."""

from stages.combiner.rule import Rule
from stages.messages import Floats


def max_sum(votes: Floats) -> Floats:
    sums: Floats = votes.sum(axis=0)
    return sums


MAX_SUM = Rule(max_sum)
