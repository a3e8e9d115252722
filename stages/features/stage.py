"""The features stage: echoes in, measures and chips out."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.features.shape import describe
from stages.messages import (
    CHIP_SIDE,
    MEASURES,
    Bytes,
    Echoes,
    Features,
    Floats,
    Patches,
    Plots,
    Singles,
    Sweep,
)

_RANGE, _LENGTH, _TRUE_LENGTH = map(MEASURES.index, ("log_range", "log_length", "log_true_length"))
_EXTENT, _CELL, _POINT, _IN_POINTS = (  # each is a depth and then a span
    slice(first, first + 2)
    for first in map(
        MEASURES.index, ("log_depth", "log_cell_depth", "log_point_depth", "log_depth_in_points")
    )
)


class FeatureExtractor(Stage):
    def __init__(self) -> None:
        self._batches = count()
        none = np.empty(0)
        pairs = none.reshape(0, 2)
        measure(
            Patches(pairs.astype(np.int64), pairs, none, none.astype(np.float32), none.astype(bool)), none
        )

    def process(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Echoes):
            plots = message.plots
            if isinstance(plots, Plots):
                measures, chips = measure(message.patches, plots.range_m)
                _allow_for_resolution(measures, plots, message.sweep)
            else:
                measures, chips = measure(message.patches, np.zeros(len(plots)))
            yield Features(next(self._batches), message.sweep, plots, measures, chips)
        else:
            yield message


def measure(patches: Patches, range_m: Floats) -> tuple[Singles, Bytes]:
    """A row of MEASURES and a chip for each patch. A point is taken to fill one cell, as in an image."""
    measures = np.empty((len(range_m), len(MEASURES)), np.float32)
    chips = np.empty((len(range_m), CHIP_SIDE, CHIP_SIDE), np.uint8)
    describe(
        patches.shape, patches.spacing, patches.background, patches.values, patches.mask, measures, chips
    )
    measures[:, _RANGE] = np.log1p(range_m)
    measures[:, _TRUE_LENGTH] = measures[:, _LENGTH]
    _set_point(measures, measures[:, _CELL])
    return measures, chips


def _allow_for_resolution(measures: Singles, plots: Plots, sweep: Sweep) -> None:
    span_m = np.maximum(plots.range_m, sweep.cell_m) * np.radians(sweep.beam_deg)
    measures[:, _TRUE_LENGTH] = np.log(plots.length_m)
    _set_point(measures, np.log(np.column_stack((np.full(len(plots), sweep.pulse_m), span_m))))


def _set_point(measures: Singles, log_point: Singles | Floats) -> None:
    measures[:, _POINT] = log_point
    measures[:, _IN_POINTS] = measures[:, _EXTENT] - log_point
