"""Greatest-of CFAR: a cell over its brighter window, which keeps the edge of clutter quiet."""

from stages.messages import Singles
from stages.segmentation.detectors.scoring import Windowed


class GreatestOf(Windowed):
    def score(self, clean: Singles, smooth: Singles) -> Singles:
        return self.ratio(smooth, self.means(smooth).max(axis=0))
