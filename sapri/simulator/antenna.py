"""Where the beam points, and how it spreads a point echo."""

import numpy as np
from numpy.typing import ArrayLike

from sapri.simulator.motion import Path, Places
from sapri.simulator.scene import Radar
from stages.messages import Floats, Singles

TAILS = 2.5  # half-power widths from the peak at which a response is 75 dB down, and is cut


def response(offset: ArrayLike, width: float) -> Singles:
    """Power in a Gaussian beam or pulse of this half-power width."""
    widths = np.abs(np.asarray(offset, np.float32)) / np.float32(width)
    return np.asarray(np.exp2(-4 * np.minimum(widths, TAILS) ** 2) * (widths < TAILS))


class Antenna:
    """Spokes are numbered without end from the start, so neither a block nor a turn has an edge."""

    def __init__(self, radar: Radar, own: Path) -> None:
        self.radar = radar
        self.own = own
        self.spoke_s = radar.turn_s / radar.spokes
        self.spoke_deg = 360 / radar.spokes
        self.ranges_m = ((np.arange(radar.cells) + radar.first_cell) * radar.cell_m).astype(np.float32)

    def rays(self, spokes: ArrayLike) -> tuple[Places, Floats]:
        """The antenna's place and true bearing at each spoke."""
        numbers = np.asarray(spokes, float)
        own = self.own.at(numbers * self.spoke_s)
        return own.place, own.course_deg + numbers * self.spoke_deg

    def gain(self, range_m: ArrayLike) -> Floats:
        """Echo power over the noise, per square metre, after the receiver's swept gain."""
        share = np.maximum(np.asarray(range_m) / self.radar.range_m, 0.25)
        return np.asarray(10 ** (self.radar.snr_db / 10) / 10 / share**2)
