"""The member that was most often right on a sample's neighbours answers (Woods and others, 1997)."""

from typing import Final

import numpy as np

from stages.combiner.rule import Lesson, Rule, reject_rule
from stages.messages import Floats, Singles
from stages.model import Arrays

NEIGHBOURS: Final = 15
MAX_POINTS: Final = 2000


def dynamic_selection(
    votes: Floats, rows: Singles, centre: Floats, gain: Floats, points: Floats, merit: Floats
) -> Floats:
    """`points` are standardised measures, and `merit` is points x members."""
    places = np.nan_to_num((rows - centre).clip(-1e30, 1e30) * gain)
    distances = np.vecdot(points, points) - 2 * places @ points.T
    count = min(NEIGHBOURS, len(points))
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    chosen: Floats = votes[merit[nearest].sum(axis=1).argmax(axis=1), np.arange(len(rows))]
    return chosen


def _remember(lesson: Lesson) -> Arrays:
    rows = lesson.rows.astype(np.float64)
    centre, spread = rows.mean(axis=0), rows.std(axis=0)
    gain = 1 / np.where(np.ptp(rows, axis=0) > 0, spread, np.inf)
    right = lesson.votes.argmax(axis=2) == lesson.labels
    merit = right.T * lesson.weights[:, None] + 1e-3 * lesson.rate(right)  # a tie goes to the best overall
    kept = np.random.default_rng(lesson.seed).permutation(len(rows))[:MAX_POINTS]
    return {"centre": centre, "gain": gain, "points": (rows[kept] - centre) * gain, "merit": merit[kept]}


DYNAMIC_SELECTION = Rule(dynamic_selection, reject_rule, _remember, takes_rows=True)
