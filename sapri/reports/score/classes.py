"""Compares the classes of held vessels with the truth."""

from collections import Counter

import numpy as np

from sapri.learning.classes import SIZES, sizes_of
from sapri.reports.score.scans import States, Vessels
from stages.messages import NON_VESSEL, UNKNOWN, Integers

Confusion = Counter[tuple[str, str]]  # by the true class and the given one

LENGTH_SLACK = 1.25  # near the limit between two sizes, both are right
# The simulator's types, as AIS names them.
AIS_TYPES = {"container": "cargo", "bulk": "cargo", "ferry": "passenger", "yacht": "sailing"}


def confusion(vessels: Vessels, tracks: States, vessel: Integers, track: Integers) -> tuple[Confusion, int]:
    """And how many are right. It counts where the truth has a class of the kind that the model gives."""
    given = [str(name or UNKNOWN) for name in tracks["class"][track]]
    named, types, length_m = (vessels[key][vessel] for key in ("class", "type", "length_m"))
    classes = [types] * 3
    if set(given) <= {*SIZES, NON_VESSEL, UNKNOWN}:
        classes = [sizes_of(length_m * scale) for scale in (1, LENGTH_SLACK, 1 / LENGTH_SLACK)]
    accepted = np.where(named.astype(bool), named, np.where(types == "buoy", NON_VESSEL, classes))
    counts: Confusion = Counter()
    right = 0
    for (name, true, *others), count in Counter(
        zip(given, *(map(_text, row) for row in accepted), strict=True)
    ).items():
        if true:
            counts[true, name] += count
            right += count * (name in (true, *others, AIS_TYPES.get(true)) or AIS_TYPES.get(name) == true)
    return counts, right


def _text(name: object) -> str:
    return str(name or "")
