"""What a model makes of each vessel, from all its echoes."""

from typing import NamedTuple

import numpy as np

from sapri.learning.amendments import Amendments
from sapri.learning.vessels import by_vessel, vessel_means
from sapri.training import Dataset, classify
from sapri.training.dataset import Texts
from stages.messages import UNKNOWN, Floats
from stages.model import Model


class Verdicts(NamedTuple):
    label: Texts
    length_m: Floats


def verdicts(model: Model, echoes: Dataset) -> Verdicts:
    """As in a track: the class with the most confidence behind it, and the geometric mean of the lengths."""
    amendments, answers, (first, owner) = Amendments(model), classify(model, echoes), by_vessel(echoes)
    label, confidence = amendments.screened(echoes.rows, answers.label, answers.confidence)
    evidence = np.zeros((len(first), len(amendments.classes) + 1))
    np.add.at(evidence, (owner, label), np.where(label < 0, 1e-9, confidence))
    names = np.array([*amendments.classes, UNKNOWN])[evidence.argmax(axis=1)]
    return Verdicts(names, np.exp(vessel_means(np.log(amendments.length_m(echoes.rows, label)), owner)))
