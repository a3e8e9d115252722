"""Turns labelled runs into echoes: where each is, and the patch of video under it."""

from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats, Integers, Singles, Video
from stages.segmentation.detection import CONTEXT, Runs

MARGIN = CONTEXT  # cells of surroundings in a patch; no more spokes than that have been waited for
LARGEST_PATCH = 96  # a larger echo is sampled more coarsely


class Blobs(NamedTuple):
    """Echoes in the video's own rows and columns."""

    box: Integers  # first row, first column, and one past the last of each
    centre: Floats  # row and column within the box, weighted by brightness
    background: Floats
    shape: Integers  # of the patch
    stride: Integers  # rows and columns of video to one of the patch
    values: Singles
    mask: Flags


@compiled
def extract(video: Video, full_scale: float, runs: Runs, labels: Integers, least_cells: int) -> Blobs:
    """The echoes that are large enough, in the order in which they end."""
    last, cells = np.empty(len(runs), np.int64), np.zeros(len(runs), np.int64)
    for index, label in enumerate(labels):
        last[label] = index
        cells[label] += runs[index].stop - runs[index].start
    numbers, count = np.full(len(runs), -1), 0
    for index, label in enumerate(labels):
        if index == last[label] and cells[label] >= least_cells:
            numbers[label] = count
            count += 1
    return cut_out(video, full_scale, runs, numbers[labels], count)


@compiled
def cut_out(video: Video, full_scale: float, runs: Runs, owners: Integers, count: int) -> Blobs:
    box = _boxes(runs, owners, count)
    corner, shape, stride = np.empty((3, count, 2), np.int64)
    offset = np.zeros(count + 1, np.int64)
    for echo in range(count):
        for axis in range(2):
            corner[echo, axis] = max(box[echo, axis] - MARGIN, 0)
            size = min(box[echo, 2 + axis] + MARGIN, video.shape[axis]) - corner[echo, axis]
            stride[echo, axis] = -(-size // LARGEST_PATCH)
            shape[echo, axis] = -(-size // stride[echo, axis])
        offset[echo + 1] = offset[echo] + shape[echo, 0] * shape[echo, 1]

    values, mask = np.empty(offset[-1], np.float32), np.zeros(offset[-1], np.bool_)
    scale = np.float32(1 / full_scale)
    for echo in range(count):
        for row in range(shape[echo, 0]):
            spoke, start = video[corner[echo, 0] + row * stride[echo, 0]], offset[echo] + row * shape[echo, 1]
            for column in range(shape[echo, 1]):
                values[start + column] = spoke[corner[echo, 1] + column * stride[echo, 1]] * scale

    centre, weight, background = np.zeros((count, 2)), np.zeros(count), np.zeros(count)
    for index, echo in enumerate(owners):
        if echo < 0:
            continue
        run = runs[index]
        start = offset[echo] + (run.row - corner[echo, 0]) // stride[echo, 0] * shape[echo, 1]
        for cell in range(run.start, run.stop):
            place = start + (cell - corner[echo, 1]) // stride[echo, 1]
            values[place], mask[place] = max(values[place], video[run.row, cell] * scale), True
            # A run has the background of its first cell, which a later cell may lie below.
            excess = max(np.float64(video[run.row, cell]) - run.background, 1e-6 * full_scale)
            weight[echo] += excess
            centre[echo, 0] += excess * (run.row - box[echo, 0])
            centre[echo, 1] += excess * (cell - box[echo, 1])
            background[echo] += excess * run.background * scale
    for echo in range(count):
        centre[echo, 0] /= weight[echo]
        centre[echo, 1] /= weight[echo]
        background[echo] /= weight[echo]
    return Blobs(box, centre, background, shape, stride, values, mask)


@compiled
def _boxes(runs: Runs, owners: Integers, count: int) -> Integers:
    box = np.zeros((count, 4), np.int64)
    for index, echo in enumerate(owners):
        if echo >= 0:
            run = runs[index]
            if box[echo, 2] == 0:
                box[echo, 0], box[echo, 1] = run.row, run.start
            box[echo, 1], box[echo, 3] = min(box[echo, 1], run.start), max(box[echo, 3], run.stop)
            box[echo, 0], box[echo, 2] = min(box[echo, 0], run.row), max(box[echo, 2], run.row + 1)
    return box
