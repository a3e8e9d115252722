"""Centre-surround: a difference of Gaussians, over its own spread at that range."""

from scipy.ndimage import gaussian_filter

from stages.messages import Singles
from stages.segmentation.detectors.scoring import Scoring

CENTRE, SURROUND = 0.8, 6.0  # standard deviations, in cells


class CentreSurround(Scoring):
    reach = 14

    def score(self, clean: Singles, smooth: Singles) -> Singles:
        centre = gaussian_filter(smooth, CENTRE, mode="mirror")
        surround = gaussian_filter(smooth, SURROUND, mode="mirror", radius=self.reach)
        response: Singles = (centre - surround)[self.reach : -self.reach]
        return response / self.spread(response)
