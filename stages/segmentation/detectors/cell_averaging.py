"""Cell-averaging CFAR: a cell over the mean of its two windows."""

from stages.messages import Singles
from stages.segmentation.detectors.scoring import Windowed


class CellAveraging(Windowed):
    def score(self, clean: Singles, smooth: Singles) -> Singles:
        return self.ratio(smooth, self.means(smooth).mean(axis=0))
