"""Joins runs that touch, corners included, into echoes."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Integers
from stages.segmentation.detection import Runs


@compiled
def label_runs(runs: Runs) -> Integers:
    """For each run, the index of its echo's first run."""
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
            parent[max(ours, theirs)] = min(ours, theirs)
    for index in range(len(runs)):
        parent[index] = parent[parent[index]]
    return parent


@compiled
def root(parent: Integers, index: int) -> int:
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index
