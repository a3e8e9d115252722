"""Joins runs that touch, corners included, into echoes."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats, Integers
from stages.segmentation.detection import Runs


@compiled
def label_runs(runs: Runs, angle_deg: Floats, widest_deg: float, most_rows: int) -> Integers:
    """For each run, the index of its echo's first run.

    An echo that outgrows the limits ends there and a new one begins, so that a shore all round
    the ship is never waited for. A run on each side of such a cut is marked as oversize.
    """
    parent = np.arange(len(runs))
    above = 0  # the first run of the row before that can still touch
    for index in range(len(runs)):
        run = runs[index]
        while runs[above].row < run.row - 1 or (runs[above].row < run.row and runs[above].stop < run.start):
            above += 1
        for other in range(above, index):
            if runs[other].row == run.row or runs[other].start > run.stop:
                break
            theirs, ours = root(parent, other), root(parent, index)
            began = runs[theirs].row
            width_deg = abs(signed_deg(angle_deg[run.row] - angle_deg[began]))
            if run.row - began >= most_rows or width_deg >= widest_deg:
                run.oversize = runs[other].oversize = True
            else:
                parent[max(ours, theirs)] = min(ours, theirs)
    for index in range(len(runs)):
        parent[index] = parent[parent[index]]
    return parent


@compiled
def signed_deg(angle_deg: float) -> float:
    return float(angle_deg - 360 * np.rint(angle_deg / 360))


@compiled
def root(parent: Integers, index: int) -> int:
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index
