"""Centre-surround: a difference of Gaussians, over its own spread at that range."""

import numpy as np

from stages.messages import Singles
from stages.segmentation.detectors.bands import blur
from stages.segmentation.detectors.scoring import Scoring

CENTRE, SURROUND = 0.8, 6.0  # standard deviations, in cells


class CentreSurround(Scoring):
    reach = 14

    def score(self, clean: Singles, smooth: Singles) -> Singles:
        centre = blur(smooth, _bell(CENTRE, 3))
        surround = blur(smooth, _bell(SURROUND, self.reach))
        response: Singles = (centre - surround)[self.reach : -self.reach]
        return response / self.spread(response)


def _bell(sigma: float, reach: int) -> Singles:
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)
