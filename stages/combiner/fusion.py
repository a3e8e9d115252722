"""From the members' scores to an answer: the rule, its calibration, and the gate."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from stages.combiner import gate
from stages.combiner.densities import locate
from stages.combiner.rule import HIGH, LOW, Rule
from stages.combiner.rules import RULES
from stages.feature_sets import feature_rows
from stages.messages import CHIP_SIDE, Bytes, Floats, Integers, Singles
from stages.model import Arrays, Model, Part

RESOLUTION_FACTOR: Final = 2.0  # how far outside its training a model still answers
BLOCK_ROWS: Final = 256  # bounds the memory that a rule or the gate takes
TIE_BREAK: Final = 1e-6
REASONS: Final = np.array(
    ["", "unlike the training data", "rejected by the combiner", "low confidence"], object
)


@dataclass(frozen=True, eq=False)
class Answers:
    """Classes are indices into the model's, and -1 is unknown."""

    votes: Singles  # members x samples x classes
    scores: Floats  # samples x classes: fused, calibrated probabilities
    best: Integers  # the forced choice
    ruled: Integers  # the combiner's own answer
    label: Integers  # after the gate as well: what the chain says
    confidence: Floats  # the probability of `best`
    novelty: Floats  # the gate refuses what is above 1
    reasons: NDArray[np.object_]  # why the label is unknown, in words; else empty


class Fusion:
    """A model's combiner and gate. Without their parts it is the bare rule, and refuses nothing more."""

    def __init__(self, model: Model) -> None:
        if model.combiner not in RULES:
            raise InputError(f"{model.source}: this Sapri has no combiner {model.combiner!r}")
        self._rule = RULES[model.combiner]
        combiner, self._gate = model.parts.get("combiner", Part()), model.parts.get("gate")
        self._learned = combiner.arrays
        try:
            self._high, self._low = map(float, combiner.values.get("reject", (HIGH, LOW)))
            self._floor, self._power = map(float, combiner.values.get("calibration", (0, 1)))
            self._least_confidence = float(self._gate.values["least_confidence"]) if self._gate else 0.0
            classes = len(model.classes)
            votes = np.tile(np.eye(classes, dtype=np.float32), (len(model.members), 1, 1))
            measures = np.zeros((classes, len(model.measures)), np.float32)
            with np.errstate(divide="raise", invalid="raise", over="raise"):
                answers = self(votes, measures, np.zeros((classes, CHIP_SIDE, CHIP_SIDE), np.uint8))
            fits = answers.scores.shape == (classes, classes)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"{model.source}: the model is damaged (its combiner or gate does not fit)")

    def __call__(self, votes: Singles, measures: Singles, chips: Bytes | None) -> Answers:
        support = support_of(self._rule, self._learned, votes, measures)
        scores = calibrated(shares_of(support, votes), self._floor, self._power)
        return self.answers(votes, support, scores, self._novelty(measures, chips, scores))

    def answers(self, votes: Singles, support: Floats, scores: Floats, novelty: Floats) -> Answers:
        """A novel echo is unknown even if it seems no vessel: it may be a kind that was never shown."""
        best, confidence = scores.argmax(axis=1), scores.max(axis=1)
        ruled = self._rule.decide(support, self._high, self._low) if self._rule.decide else best
        reason = np.where(novelty > 1, 1, np.where(ruled < 0, 2, 3 * (confidence < self._least_confidence)))
        return Answers(
            votes, scores, best, ruled, np.where(reason, -1, ruled), confidence, novelty, REASONS[reason]
        )

    def _novelty(self, measures: Singles, chips: Bytes | None, scores: Floats) -> Floats:
        found = np.zeros(len(scores))
        if part := self._gate:
            for at in _blocks(len(scores)):
                rows = feature_rows(
                    part.values["features"], measures[at], None if chips is None else chips[at]
                )
                found[at] = gate.novelty(part.arrays, locate(part.arrays, rows, scores.shape[1]), scores[at])
        return found


def support_of(rule: Rule, learned: Arrays, votes: Singles | Floats, measures: Singles) -> Floats:
    support = np.empty(votes.shape[1:])
    for at in _blocks(len(support)):
        rows = (measures[at],) if rule.takes_rows else ()
        support[at] = rule.support(votes[:, at].astype(np.float64), *rows, **learned)
    return support


def shares_of(support: Floats, votes: Singles | Floats) -> Floats:
    """The support as shares of 1. Max-sum settles a tie, so that a forced choice is never arbitrary."""
    shares: Floats = support + TIE_BREAK * (votes.sum(axis=0, dtype=np.float64) + TIE_BREAK)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def calibrated(shares: Floats, floor: float, power: float) -> Floats:
    """Keeps the order of the classes. The floor is what a class without any support still deserves."""
    powers: Floats = (shares + floor) ** power
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def misfit(model: Model, unit: str, cell_m: float) -> str:
    """Why the model cannot judge echoes of this unit and resolution; empty if it can."""
    if unit != model.unit:
        advice = "give --pixel-m" if unit == "px" else "it takes only images, without --pixel-m"
        return f"the model measures in {model.unit}, the data in {unit}; {advice}"
    if model.cell_m:
        finest, coarsest = model.cell_m
        if cell_m < finest / RESOLUTION_FACTOR or cell_m > coarsest * RESOLUTION_FACTOR:
            return f"the model was trained on cells of {finest:.3g} to {coarsest:.3g} m, not {cell_m:.3g} m"
    return ""


def _blocks(count: int) -> list[slice]:
    return [slice(at, at + BLOCK_ROWS) for at in range(0, count, BLOCK_ROWS)]
