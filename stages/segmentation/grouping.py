"""Gathers runs that lie close together into groups, which are judged as a whole once complete."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats, Integers
from stages.segmentation.detection import Runs
from stages.segmentation.labelling import root
from stages.segmentation.parts import BLOOM, LONGEST_VESSEL_M, chord_of
from stages.segmentation.resolution import Optics

REACH_M, REACH_PULSES, REACH_DEG = 40.0, 2.0, 4.0  # the gaps within a group
# A group larger than any vessel takes in no more neighbours after the first of these, and is cut at
# the second. That bounds the wait for it and the video that is kept.
CLOSED_DEG, WIDEST_LAND_DEG = 30.0, 60.0
WIDEST_VESSEL_DEG = 150.0

BANG_MARGIN = 1.5  # how much the ring's depth varies
BANG_CREEP = 0.002  # its growth from spoke to spoke, should the gain be turned up


@compiled
def strip_bang(runs: Runs, first: int, depth: float) -> tuple[Runs, float]:
    """Take the ring around the antenna off the runs from `first` on. Follows its `depth` in cells."""
    count = first
    for index in range(first, len(runs)):
        run = runs[index]
        if run.start == 0:
            depth = min(depth * (1 + BANG_CREEP), float(run.stop))
            run.start = math.ceil(min(BANG_MARGIN * depth, run.stop))
        if run.start < run.stop:
            runs[count] = run
            count += 1
    return runs[:count], depth


@compiled
def group_runs(
    runs: Runs, earlier: Integers, travel_deg: Floats, cells: int, optics: Optics
) -> tuple[Integers, Floats]:
    """For each run, its group's first run, and the travel past which nothing can join that group.

    `earlier` holds the groups of the first runs. A run on each side of a cut is marked as oversize.
    """
    parent, latest = np.arange(len(runs)), np.full(cells, -1)
    near, far, until_deg = np.empty(len(runs)), np.empty(len(runs)), np.empty(len(runs))
    reach_m = max(REACH_M, REACH_PULSES * optics.pulse_m)
    reach = int(min(reach_m / optics.cell_m + 1, cells))
    for index in range(len(runs)):
        run = runs[index]
        near[index] = max(optics.start_m + run.start * optics.cell_m, 0.0)
        far[index] = max(optics.start_m + run.stop * optics.cell_m, 0.0)
        reach_deg = max(math.degrees(reach_m / (far[index] + 1)), optics.beam_deg / 2)
        until_deg[index] = travel_deg[run.row] + min(reach_deg, REACH_DEG)
        if index < len(earlier):
            _join(parent, near, far, earlier[index], index)
        else:
            for margin in (1, reach):  # what touches comes first, as it may belong to a closed group
                seen = -1
                for cell in range(max(run.start - margin, 0), min(run.stop + margin, cells)):
                    other = latest[cell]
                    if other == seen or other < 0:
                        continue
                    seen, touches = other, margin == 1 and runs[other].row >= run.row - 1
                    if not touches and (margin == 1 or until_deg[other] < travel_deg[max(run.row - 1, 0)]):
                        continue
                    theirs, ours = root(parent, other), root(parent, index)
                    if theirs == ours:
                        continue
                    width_deg = travel_deg[run.row] - travel_deg[runs[min(theirs, ours)].row]
                    inner_m, outer_m = min(near[theirs], near[ours]), max(far[theirs], far[ours])
                    if width_deg < _widest_deg(width_deg, inner_m, outer_m, touches, optics):
                        _join(parent, near, far, min(theirs, ours), max(theirs, ours))
                    elif touches:
                        run.oversize = runs[other].oversize = True
        for cell in range(run.start, run.stop):
            latest[cell] = index
    for index in range(len(runs)):
        parent[index] = parent[parent[index]]
        until_deg[parent[index]] = max(until_deg[parent[index]], until_deg[index])
    for index in range(len(runs)):
        until_deg[index] = until_deg[parent[index]]
    return parent, until_deg


@compiled
def _widest_deg(width_deg: float, near_m: float, far_m: float, touches: bool, optics: Optics) -> float:
    if width_deg >= CLOSED_DEG:
        span_m = chord_of(width_deg - BLOOM * optics.beam_deg) * math.sqrt(near_m * far_m)
        if math.hypot(max(far_m - near_m - BLOOM * optics.pulse_m, 0.0), span_m) > LONGEST_VESSEL_M:
            return WIDEST_LAND_DEG if touches else CLOSED_DEG
    return WIDEST_VESSEL_DEG if touches else WIDEST_LAND_DEG


@compiled
def _join(parent: Integers, near: Floats, far: Floats, first: int, later: int) -> None:
    parent[later] = first
    near[first], far[first] = min(near[first], near[later]), max(far[first], far[later])
