"""Compares members and combiners on data that they have not seen."""

from sapri.evaluation.protocol import evaluate
from sapri.evaluation.trial import Plan

__all__ = ["Plan", "evaluate"]
