"""Two-parameter CFAR: a cell's height over its windows, in their standard deviations."""

import numpy as np

from stages.messages import Singles
from stages.segmentation.detectors.scoring import Windowed


class TwoParameter(Windowed):
    def score(self, clean: Singles, smooth: Singles) -> Singles:
        level = self.means(smooth).mean(axis=0)
        variance = self.means(smooth * smooth).mean(axis=0) - level * level
        return self.ratio(smooth - level, np.sqrt(np.maximum(variance, 0)))
