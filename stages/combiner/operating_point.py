"""A model of scenes says ship or not, at the threshold that training chose. It never says unknown."""

from dataclasses import replace
from typing import Final

import numpy as np

from pipeline.errors import InputError
from stages.combiner.fusion import REASONS, Answers, Fusion
from stages.messages import NON_VESSEL, Floats, Singles
from stages.model import Model
from stages.scenes import SHIP

PART: Final = "operating_point"
CLASSES: Final = (NON_VESSEL, SHIP)


def fusion_of(model: Model) -> Fusion:
    return _ShipOrNot(model) if PART in model.parts else Fusion(model)


class _ShipOrNot(Fusion):
    def __init__(self, model: Model) -> None:
        least = model.parts[PART].values.get("least_score")
        if not isinstance(least, float) or not 0 <= least <= 1 or model.classes != CLASSES:
            raise InputError(f"{model.source}: the model is damaged (its operating point does not fit)")
        self._least_score = least
        super().__init__(model)

    def answers(self, votes: Singles, support: Floats, scores: Floats, novelty: Floats) -> Answers:
        label = (scores[:, 1] >= self._least_score).astype(np.int64)
        return replace(
            super().answers(votes, support, scores, novelty),
            label=label,
            confidence=scores[np.arange(len(label)), label],
            reasons=REASONS[np.zeros_like(label)],
        )
