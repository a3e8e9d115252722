"""Borda count: from each member, a class gets a point for every class that it beats."""

import numpy as np

from stages.combiner.rule import Rule, sole_highest
from stages.messages import Floats


def ranks(values: Floats) -> Floats:
    """From 0 for the least on the last axis. Equal values share their ranks."""
    leads = np.sign(values[..., :, None] - values[..., None, :]).sum(axis=-1)
    places: Floats = (leads + values.shape[-1] - 1) / 2
    return places


def borda(votes: Floats) -> Floats:
    points: Floats = ranks(votes).sum(axis=0)
    return points


BORDA = Rule(borda, sole_highest)
