"""Merges the boxes that overlap, and measures each that is left for the ensemble."""

from typing import Final

import numpy as np

from stages.features.scenes.looks import OUTLINE, Look, Scene
from stages.features.scenes.rounds import ROUNDS, Field, leaders
from stages.messages import Floats, Singles
from stages.scenes import areas, common_areas

SAME_SHIP: Final = 0.4  # overlap
AVERAGED: Final = 0.55  # the overlap with its leader that gives a box a say in the merged one
MOST_FINALISTS: Final = 2000
SCENE_MEASURES: Final = (
    *(f"{kind}_score_{number + 1}" for kind in ("best", "mean") for number in range(ROUNDS)),
    "log_boxes",  # that were merged
    "log_support",  # the sum of their scores
    "agreement",  # their mean overlap with the best
    "inside_better",  # the share of it that a better finalist covers
    "covers_better",
    "rival_score",  # of the best finalist that shares much with it
    "scene_score",  # of the best other finalist
    "log_size_ratio",  # to the other likely ships
    *OUTLINE,
)


def finalists(scene: Scene, field: Field) -> tuple[Floats, Singles]:
    """Boxes, and a row of SCENE_MEASURES for each. The field has its best first."""
    leader = leaders(field.boxes, SAME_SHIP)
    heads, group = np.unique(leader, return_inverse=True)
    own, lead, score = field.boxes, field.boxes[leader], field.scores[:, -1]
    common = areas(np.hstack((np.maximum(own, lead)[:, :2], np.minimum(own, lead)[:, 2:])))
    overlap = common / (areas(own) + areas(lead) - common)
    near = (overlap >= AVERAGED).astype(float)

    def total(values: Floats | Singles) -> Floats:
        return np.bincount(group, values, len(heads))[:MOST_FINALISTS].astype(float)

    def mean(columns: Floats | Singles, weights: Floats | Singles) -> Floats:
        return np.column_stack([total(column * weights) / total(weights) for column in columns.T])

    boxes, best = mean(own, near * score**2), field.scores[heads[:MOST_FINALISTS]]
    columns = (
        _log_odds(best),
        _log_odds(mean(field.scores, near)),
        np.log(total(near)),
        np.log(total(near * score)),
        mean(overlap[:, None], score),
        *_company(boxes, best[:, -1]),
        Look(scene, boxes).outline(),
    )
    return boxes, np.column_stack(columns).astype(np.float32)


def _company(boxes: Floats, score: Singles) -> tuple[Floats, ...]:
    """Each among the others: a part of a ship lies in a better box, and ships of a scene are alike."""
    area, others = areas(boxes), (1 - np.eye(len(boxes))) * score
    common = common_areas(boxes, boxes)
    inside, covers, better = common / area[:, None], common / area, np.tril(others)
    weights, size = others**2, np.log(area)
    return (
        (inside * better).max(axis=1, initial=0),
        (covers * better).max(axis=1, initial=0),
        (others * (np.maximum(inside, covers) > 0.5)).max(axis=1, initial=0),
        others.max(axis=1, initial=0),
        (weights * (size[:, None] - size)).sum(axis=1) / (weights.sum(axis=1) + 0.2),
    )


def _log_odds(scores: Floats | Singles) -> Floats:
    return np.log((scores + 0.01) / (1.01 - scores), dtype=float)
