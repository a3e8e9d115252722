"""Ordered-statistic CFAR: a cell over a quantile of its windows, which a neighbour hardly moves."""

import numpy as np

from stages.messages import Singles
from stages.segmentation.detectors.scoring import Windowed

RANK = 0.6
STRIDE = 3  # closer cells are alike, once smoothed


class OrderedStatistic(Windowed):
    def score(self, clean: Singles, smooth: Singles) -> Singles:
        columns = np.hstack(tuple(self.windows[:, :, ::STRIDE]))
        samples = smooth[::STRIDE].T[columns].reshape(len(columns), -1)
        return self.ratio(smooth, np.sort(samples)[:, int(RANK * samples.shape[1])])
