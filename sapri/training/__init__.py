"""Trains an ensemble, and runs one on a table."""

from sapri.training.answers import Answers, classify
from sapri.training.ensemble import train_ensemble

__all__ = ["Answers", "classify", "train_ensemble"]
