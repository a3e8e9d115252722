"""The geometry of spokes: where the stream breaks, and where on the sea a blob lies."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats
from stages.segmentation.extraction import Blobs

# Spokes farther apart than this are not neighbours: video was lost between them.
LONGEST_STEP_DEG = 5.0
LONGEST_STEP_S = 1.0
JITTER_DEG = 20.0  # a longer step back is a jump forward

LEAST_TRAVEL_DEG = 0.03  # counted for each spoke, so that a stopped antenna still gives up its echoes

TIME, ANGLE, HEADING, TURNS, TRAVEL, BEARING, NORTH, EAST, ROWS = range(9)  # the rows of a table of spokes


@compiled
def follow(given: Floats, time_s: float, turns: float, travel_deg: float) -> tuple[Floats, list[int]]:
    """The table of spokes from its first three rows, going on from the spoke before; and where it breaks."""
    breaks, spokes = [], np.zeros((ROWS, given.shape[1]))
    for index in range(given.shape[1]):
        now_s, angle_deg, heading_deg = given[TIME, index], given[ANGLE, index], given[HEADING, index]
        rotation = np.ceil(turns - JITTER_DEG / 360 - angle_deg / 360) + angle_deg / 360
        step_deg = abs(360 * (rotation - turns))
        if step_deg > LONGEST_STEP_DEG or abs(now_s - time_s) > LONGEST_STEP_S:
            breaks.append(index)
        time_s, turns = now_s, rotation
        travel_deg += max(step_deg, LEAST_TRAVEL_DEG)
        column = time_s, angle_deg, heading_deg, turns, travel_deg, _bearing_deg(angle_deg, heading_deg)
        for row in range(len(column)):
            spokes[row, index] = column[row]
    return spokes, breaks


@compiled
def _bearing_deg(angle_deg: float, heading_deg: float) -> float:
    return (angle_deg if np.isnan(heading_deg) else angle_deg + heading_deg) % 360


@compiled
def locate(blobs: Blobs, spokes: Floats, start_m: float, cell_m: float) -> tuple[Floats, Floats]:
    """The columns of Plots from time to width, then the bearing on the map and own ship's north and east.

    With them comes the spacing of each patch, in metres.
    """
    columns, spacing = np.empty((9, len(blobs.box))), np.empty((len(blobs.box), 2))
    for echo in range(len(blobs.box)):
        top, near, bottom, far = blobs.box[echo]
        whole, part = divmod(blobs.centre[echo, 0], 1)
        row = top + int(whole)
        here, after = spokes[:, row], spokes[:, min(row + 1, bottom - 1)]
        range_m = start_m + cell_m * (near + blobs.centre[echo, 1])
        first, last = max(top - 1, 0), min(bottom, spokes.shape[1] - 1)
        step_deg = abs(_signed_deg(spokes[ANGLE, last] - spokes[ANGLE, first])) / max(last - first, 1)
        columns[0, echo] = here[TIME] + part * (after[TIME] - here[TIME])
        columns[1, echo] = range_m
        columns[2, echo] = _between_deg(here[ANGLE], after[ANGLE], part)
        columns[3, echo] = _between_deg(here[HEADING], after[HEADING], part)
        columns[4, echo] = cell_m * (far - near)
        columns[5, echo] = step_deg * (bottom - top)
        columns[6, echo] = _between_deg(here[BEARING], after[BEARING], part)
        columns[7, echo], columns[8, echo] = here[NORTH], here[EAST]
        spacing[echo, 0] = max(range_m * np.radians(step_deg), cell_m / 1000) * blobs.stride[echo, 0]
        spacing[echo, 1] = cell_m * blobs.stride[echo, 1]
    return columns, spacing


@compiled
def _signed_deg(angle_deg: float) -> float:
    return float(angle_deg - 360 * np.rint(angle_deg / 360))


@compiled
def _between_deg(first: float, second: float, part: float) -> float:
    return (first + part * _signed_deg(second - first)) % 360
