"""Classifies rows offline, with the chain's own members and rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import InputError
from stages.classifiers.scorer import Scorer
from stages.combiner.rules import rule_of
from stages.messages import Floats, Integers, Singles
from stages.model import Model


@dataclass(frozen=True, eq=False)
class Answers:
    votes: Singles  # members x rows x classes
    label: Integers  # index into the model's classes
    confidence: Floats


def classify(model: Model, rows: ArrayLike) -> Answers:
    with np.errstate(over="ignore"):  # the members hold every measure to a finite range
        table = np.asarray(rows, np.float32)
    if table.ndim != 2:
        raise InputError(f"the data must be rows x measures, and has the shape {table.shape}")
    votes = np.array([Scorer(model, name)(table) for name in model.members])
    return Answers(votes, *rule_of(model)(votes))
