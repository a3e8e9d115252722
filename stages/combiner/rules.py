"""The rules that a model file can name."""

from collections.abc import Callable

from pipeline.errors import InputError
from stages.combiner.max_sum import max_sum
from stages.messages import Floats, Integers, Singles
from stages.model import Model

# From members x samples x classes, each sample's class (-1 is unknown) and confidence.
Rule = Callable[[Singles], tuple[Integers, Floats]]

RULES: dict[str, Rule] = {
    "max_sum": max_sum,
}


def rule_of(model: Model) -> Rule:
    if model.combiner not in RULES:
        raise InputError(f"{model.source}: this Sapri has no combiner {model.combiner!r}")
    return RULES[model.combiner]
