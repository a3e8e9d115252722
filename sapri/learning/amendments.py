"""What a learned model does after its combiner: it screens out clutter and land, and corrects lengths.

AIS labels only vessels, so the screen is the shipped size model's score for `non_vessel`.
"""

from dataclasses import replace
from functools import cache
from typing import Final

import numpy as np

from pipeline.errors import InputError
from sapri.learning import lengths
from sapri.learning.classes import CODES, SIZE_LIMITS_M, SIZES
from sapri.models import DEFAULT_MODEL
from sapri.training import Answers, Dataset, classify
from stages.messages import MEASURES, NON_VESSEL, Classified, Features, Floats, Integers, Plots, Singles
from stages.model import Model, Part

SCREEN: Final = "screen"
MOST_SCREENED: Final = 0.005  # of the echoes of known vessels, in each size
LEAST_SCORE: Final = 0.5
SMALL, BUOY_M = SIZES[0], 15.0


def fit_screen(rows: Singles) -> Part:
    """The shipped model does not know this radar, so it must not be trusted against its vessels."""
    score, size = _non_vessel_score(rows), _size(rows)
    least = [np.quantile(np.r_[score[size == at], 0], 1 - MOST_SCREENED) for at in range(len(SIZES))]
    return Part({}, {"least_scores": np.maximum(least, LEAST_SCORE)})


class Amendments:
    """For a model without those parts, they change nothing."""

    def __init__(self, model: Model) -> None:
        screen, self._length = model.parts.get(SCREEN), model.parts.get(lengths.PART)
        self.classes = tuple(dict.fromkeys(model.classes + (NON_VESSEL, SMALL) * bool(screen)))
        self._types = [at for at, name in enumerate(self.classes) if name in CODES]
        self._non_vessel = self.classes.index(NON_VESSEL) if NON_VESSEL in self.classes else -1
        self.has_length = bool(self._length)
        try:
            self._least_scores = screen.arrays["least_scores"].reshape(len(SIZES)) if screen else None
            if screen or self._length:
                rows, label = np.zeros((1, len(MEASURES)), np.float32), np.zeros(1, np.int64)
                self.length_m(rows, self.screened(rows, label, np.ones(1))[0] * 0)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{model.source}: the model is damaged (its screen or length)") from None

    def screened(self, rows: Singles, label: Integers, confidence: Floats) -> tuple[Integers, Floats]:
        if self._least_scores is None or not len(rows):
            return label, confidence
        score = _non_vessel_score(rows)
        out = score > self._least_scores[_size(rows)]
        return np.where(out, self._non_vessel, label), np.where(out, score, confidence)

    def of_answers(self, rows: Singles, answers: Answers) -> Answers:
        """Samples that the model could not judge stay so."""
        label, confidence = self.screened(rows, answers.label, answers.confidence)
        out = (label != answers.label) & ~np.isnan(answers.confidence)
        return replace(
            answers,
            best=np.where(out, label, answers.best),
            label=np.where(out, label, answers.label),
            confidence=np.where(out, confidence, answers.confidence),
            reasons=np.where(out, "", answers.reasons),
        )

    def length_m(self, rows: Singles, label: Integers) -> Floats:
        """Learned for the echoes that were taken for a vessel, and as measured for the rest."""
        length_m = lengths.measured_m(rows)
        if self._length and (vessel := (label >= 0) & (label != self._non_vessel)).any():
            length_m[vessel] = lengths.learned_m(self._length.arrays, rows[vessel])
        return length_m

    def __call__(self, features: Features, classified: Classified) -> Classified:
        """For the chain, and a model with a screen."""
        plots, votes = classified.plots, classified.votes
        label, confidence = classified.label, classified.confidence
        if isinstance(plots, Plots) and len(plots):
            label, confidence = self.screened(features.measures, label, confidence)
            label = np.where(plots.land, self._non_vessel, label)
            confidence = np.where(plots.land, 1.0, confidence)
            plots = replace(plots, length_m=self.length_m(features.measures, label))
            # Only its motion tells a boat from a buoy, so without any it gets no type.
            still = plots.fixed & (plots.length_m < BUOY_M) & np.isin(label, self._types)
            label = np.where(still, self.classes.index(SMALL), label)
        votes = np.pad(votes, ((0, 0), (0, 0), (0, len(self.classes) - votes.shape[2])))
        return replace(
            classified, plots=plots, classes=self.classes, votes=votes, label=label, confidence=confidence
        )


def _size(rows: Singles) -> Integers:
    return np.digitize(lengths.measured_m(rows), SIZE_LIMITS_M)


def _non_vessel_score(rows: Singles) -> Floats:
    model = _shipped()
    return classify(model, Dataset(MEASURES, rows)).scores[:, model.classes.index(NON_VESSEL)]


@cache
def _shipped() -> Model:
    model = Model.load(DEFAULT_MODEL)
    return replace(model, parts={name: part for name, part in model.parts.items() if name != "gate"})
