"""The geometry of spokes: where the stream breaks, and where on the sea a blob lies."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats
from stages.segmentation.extraction import Blobs
from stages.segmentation.labelling import signed_deg

# Spokes farther apart than this are not neighbours: video was lost between them.
LONGEST_STEP_DEG = 5.0
LONGEST_STEP_S = 1.0
JITTER_DEG = 20.0  # a longer step back is a jump forward

TIME, ANGLE, HEADING, TURNS = range(4)  # the rows of a table of spokes


@compiled
def follow(spokes: Floats, time_s: float, turns: float) -> list[int]:
    """Fill in TURNS, going on from a spoke at `time_s` and `turns`. Returns where the stream breaks."""
    breaks, rotation = [], spokes[TURNS]
    for index in range(spokes.shape[1]):
        fraction = spokes[ANGLE, index] / 360
        rotation[index] = np.ceil(turns - JITTER_DEG / 360 - fraction) + fraction
        step_deg, step_s = 360 * (rotation[index] - turns), spokes[TIME, index] - time_s
        if abs(step_deg) > LONGEST_STEP_DEG or abs(step_s) > LONGEST_STEP_S:
            breaks.append(index)
        time_s, turns = spokes[TIME, index], rotation[index]
    return breaks


@compiled
def locate(blobs: Blobs, spokes: Floats, start_m: float, cell_m: float) -> tuple[Floats, Floats]:
    """The columns of Plots from time to width, and the spacing of each patch in metres."""
    columns, spacing = np.empty((6, len(blobs.box))), np.empty((len(blobs.box), 2))
    for echo in range(len(blobs.box)):
        top, near, bottom, far = blobs.box[echo]
        whole, part = divmod(blobs.centre[echo, 0], 1)
        row = top + int(whole)
        here, after = spokes[:, row], spokes[:, min(row + 1, bottom - 1)]
        range_m = start_m + cell_m * (near + blobs.centre[echo, 1])
        first, last = max(top - 1, 0), min(bottom, spokes.shape[1] - 1)
        step_deg = abs(signed_deg(spokes[ANGLE, last] - spokes[ANGLE, first])) / max(last - first, 1)
        columns[0, echo] = here[TIME] + part * (after[TIME] - here[TIME])
        columns[1, echo] = range_m
        columns[2, echo] = _between_deg(here[ANGLE], after[ANGLE], part)
        columns[3, echo] = _between_deg(here[HEADING], after[HEADING], part)
        columns[4, echo] = cell_m * (far - near)
        columns[5, echo] = step_deg * (bottom - top)
        spacing[echo, 0] = max(range_m * np.radians(step_deg), cell_m / 1000) * blobs.stride[echo, 0]
        spacing[echo, 1] = cell_m * blobs.stride[echo, 1]
    return columns, spacing


@compiled
def _between_deg(first: float, second: float, part: float) -> float:
    return (first + part * signed_deg(second - first)) % 360
