"""Runs a member of a model: one classifier, a cascade of them, or a hierarchy."""

import numpy as np

from pipeline.errors import InputError
from stages.classifiers.scorer import Scorer
from stages.feature_sets import feature_rows
from stages.messages import CHIP_SIDE, Bytes, Singles
from stages.model import Member, Model


class Structure:
    """Maps measures and chips to a score per class. Raises ValueError if the member or data is unfit."""

    def __init__(self, member: Member) -> None:
        self._features, self._sure = member.features, member.sure
        self._score = Scorer(member.method, member.arrays)
        self._earlier = [Structure(earlier) for earlier in member.after]

    def __call__(self, measures: Singles, chips: Bytes | None) -> Singles:
        rows = feature_rows(self._features, measures, chips)
        if not self._earlier:
            return self._score(rows)
        fused: Singles = np.mean([earlier(measures, chips) for earlier in self._earlier], axis=0)
        if self._sure is None:
            return self._score(np.hstack([rows, fused]))
        doubtful = fused.max(axis=1) < self._sure
        fused[doubtful] = self._score(rows[doubtful])
        return fused


def structure_of(model: Model, name: str) -> Structure:
    """The named member, tried on a blank echo."""
    measures, chips = (
        np.zeros((1, len(model.measures)), np.float32),
        np.zeros((1, CHIP_SIDE, CHIP_SIDE), "u1"),
    )
    if name not in model.ensemble:
        raise InputError(f"{model.source}: the model has no member {name!r}")
    try:
        structure = Structure(model.ensemble[name])
        if structure(measures, chips).shape != (1, len(model.classes)):
            raise ValueError("its scores do not fit the classes")
    except ValueError as error:
        raise InputError(f"{model.source}: cannot use the member {name!r}: {error}") from None
    return structure
