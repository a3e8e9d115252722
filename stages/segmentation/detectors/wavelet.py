"""Wavelet detection: the strongest of a cell's coefficients, each over the spread of its scale."""

import numpy as np

from stages.messages import Singles
from stages.segmentation.denoising import details
from stages.segmentation.detectors.scoring import Scoring

SCALES = 3


class Wavelet(Scoring):
    reach = 2 ** (SCALES + 1) - 2

    def score(self, clean: Singles, smooth: Singles) -> Singles:
        _, *scales = (detail[self.reach : -self.reach] for detail in details(smooth, SCALES))
        return np.asarray(np.max([detail / self.spread(detail) for detail in scales], axis=0))
