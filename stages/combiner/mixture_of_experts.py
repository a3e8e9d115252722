"""A hierarchical mixture of experts on the members' joined scores (Jordan and Jacobs, 1994).

A root gate chooses a branch, the branch's gate an expert, and the expert a class. Each of them is
a softmax of a linear map, stored as inputs x outputs.
"""

from typing import Final

import numpy as np

from stages.combiner.judges import joined
from stages.combiner.rule import Lesson, Rule, reject_rule, softmax
from stages.messages import Floats
from stages.model import Arrays

BRANCHES: Final = 2  # of the root, and of each branch
ROUNDS: Final = 25
DECAY: Final = 0.5


def mixture_of_experts(votes: Floats, root: Floats, gates: Floats, experts: Floats) -> Floats:
    support: Floats = _paths(joined(votes), root, gates, experts).sum(axis=(0, 1))
    return support


def _paths(inputs: Floats, root: Floats, gates: Floats, experts: Floats) -> Floats:
    """The probability of each way down the tree: branches x experts x samples x classes."""
    reached = softmax(inputs @ root).T[:, None] * softmax(inputs @ gates).mT
    return reached[..., None] * softmax(inputs @ experts)


def _improved(layers: Floats, inputs: Floats, counts: Floats) -> Floats:
    """A step that cannot lower the likelihood of `counts`, by Böhning's bound on the curvature."""
    totals = counts.sum(axis=-1, keepdims=True)
    gradient = inputs.T @ (counts - totals * softmax(inputs @ layers)) - DECAY * layers
    curvature = inputs.T @ (totals * inputs) / 2 + DECAY * np.eye(inputs.shape[1])
    return layers + np.linalg.solve(curvature, gradient)


def _expectation_maximisation(lesson: Lesson) -> Arrays:
    inputs, targets, weights = joined(lesson.votes), lesson.targets, lesson.weights
    random, size = np.random.default_rng(lesson.seed), inputs.shape[1]
    root, gates = random.normal(size=(size, BRANCHES)), random.normal(size=(BRANCHES, size, BRANCHES))
    experts = np.zeros((BRANCHES, BRANCHES, size, targets.shape[1]))
    for _ in range(ROUNDS):
        shares = np.vecdot(_paths(inputs, root, gates, experts), targets)
        shares *= weights / shares.sum(axis=(0, 1))
        root = _improved(root, inputs, shares.sum(axis=1).T)
        gates = _improved(gates, inputs, shares.mT)
        experts = _improved(experts, inputs, shares[..., None] * targets)
    return {"root": root, "gates": gates, "experts": experts}


MIXTURE_OF_EXPERTS = Rule(mixture_of_experts, reject_rule, _expectation_maximisation)
