"""Scores the whole chain's targets against truth. docs/score.md defines each figure."""

from sapri.reports.score.assessment import score
from sapri.reports.score.figures import Score

__all__ = ["Score", "score"]
