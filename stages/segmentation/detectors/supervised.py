"""Supervised scanning: a small network, trained on the simulator, judges the window round each cell."""

from functools import cache
from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from stages.messages import Singles
from stages.segmentation.detectors.scoring import Scoring

WEIGHTS = Path(__file__).with_suffix(".npz")
FORMAT_VERSION = 1
SPOKES, CELLS = 9, 5  # of the window
LINEAR_SIGMAS = 4.0  # beyond this, the network sees heights compressed


class Supervised(Scoring):
    reach = SPOKES // 2

    def windows(self, clean: Singles) -> Singles:
        """Cells of the window x spokes x cells, in spreads over the background."""
        heights = clean - self.typical(clean)
        heights = LINEAR_SIGMAS * np.arcsinh(heights / (LINEAR_SIGMAS * self.spread(heights)))
        padded = np.pad(heights, ((0, 0), (CELLS // 2, CELLS // 2)), "reflect")
        shape = len(clean) - 2 * self.reach, clean.shape[1]
        return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, shape), np.float32).reshape(
            -1, *shape
        )

    def score(self, clean: Singles, smooth: Singles) -> Singles:
        """The log-odds of an echo, but for a constant."""
        windows = self.windows(clean)
        hidden, bias, output = _weights()
        layer = hidden @ windows.reshape(len(windows), -1)
        layer += bias[:, None]
        return np.asarray(output @ np.maximum(layer, 0, out=layer)).reshape(windows.shape[1:])


@cache
def _weights() -> tuple[Singles, Singles, Singles]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        if stored["format_version"] != FORMAT_VERSION:
            raise InputError(f"{WEIGHTS}: format {stored['format_version']}, not {FORMAT_VERSION}")
        return stored["hidden"], stored["bias"], stored["output"]
