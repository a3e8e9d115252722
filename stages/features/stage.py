"""The features stage: echoes in, measures and chips out."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.features.shape import describe
from stages.messages import CHIP_SIDE, MEASURES, Bytes, Echoes, Features, Floats, Patches, Plots, Singles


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
            range_m = plots.range_m if isinstance(plots, Plots) else np.zeros(len(plots))
            measures, chips = measure(message.patches, range_m)
            yield Features(next(self._batches), message.sweep, plots, measures, chips)
        else:
            yield message


def measure(patches: Patches, range_m: Floats) -> tuple[Singles, Bytes]:
    """A row of MEASURES and a chip for each patch."""
    measures = np.empty((len(range_m), len(MEASURES)), np.float32)
    chips = np.empty((len(range_m), CHIP_SIDE, CHIP_SIDE), np.uint8)
    describe(
        patches.shape, patches.spacing, patches.background, patches.values, patches.mask, measures, chips
    )
    measures[:, -1] = np.log1p(range_m)
    return measures, chips
