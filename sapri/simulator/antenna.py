"""Where the beam points, and how it spreads a point echo."""

import numpy as np
from numpy.typing import ArrayLike

from sapri.simulator.motion import Path, Places
from sapri.simulator.scene import Radar
from stages.messages import Floats, Singles

TAILS = 2.5  # half-power widths from the peak at which a response is 75 dB down, and is cut
FAR_LOBES_DB = -23.0  # the level to which side lobes fall, against the first
LOBE_SPREAD_DB = 5.0  # r.m.s., from one lobe to the next
PATTERN_POINTS = 8192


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
        self._swept_share = (radar.swept_gain_m or radar.range_m / 4) / radar.range_m
        self._lobes = None
        if radar.side_lobe_db is not None:
            self._lobes = 10 ** (radar.side_lobe_db / 10) * _side_lobes(radar.beam_deg)
            half = PATTERN_POINTS // 2
            either_side = np.maximum(self._lobes[:half], self._lobes[::-1][:half])
            self._envelope = np.maximum.accumulate(either_side)  # from astern to the main lobe

    def pattern(self, offset_deg: Floats) -> Singles:
        """The power of a point echo this far off the beam, from -180 to 180 degrees."""
        power = response(offset_deg, self.radar.beam_deg)
        if self._lobes is not None:
            power += self._lobes.take(
                ((offset_deg + 180) * (PATTERN_POINTS / 360)).astype(np.intp), mode="wrap"
            )
        return power

    def pulses(self, ranges_m: Floats) -> tuple[slice, Singles]:
        """The cells that echoes from these ranges reach, and the power of each echo in each."""
        tail_m = TAILS * self.radar.pulse_m
        cells = slice(*np.searchsorted(self.ranges_m, [ranges_m.min() - tail_m, ranges_m.max() + tail_m]))
        return cells, response(self.ranges_m[cells] - ranges_m[:, None], self.radar.pulse_m)

    def reach_deg(self, power: ArrayLike) -> Floats:
        """How far off the beam an echo of this power over the noise can still add to the video."""
        main_deg = np.full(np.shape(power), (TAILS + 1) * self.radar.beam_deg)
        if self._lobes is None:
            return main_deg
        faint = np.searchsorted(self._envelope, 1 / np.maximum(power, 1))
        return np.asarray(np.maximum(main_deg, 180 - faint * (360 / PATTERN_POINTS)))

    def rays(self, spokes: ArrayLike) -> tuple[Places, Floats]:
        """The antenna's place and true bearing at each spoke."""
        numbers = np.asarray(spokes, float)
        own = self.own.at(numbers * self.spoke_s)
        return own.place, own.course_deg + numbers * self.spoke_deg

    def gain(self, range_m: ArrayLike) -> Floats:
        """Echo power over the noise, per square metre, after the receiver's swept gain."""
        share = np.maximum(np.asarray(range_m) / self.radar.range_m, self._swept_share)
        return np.asarray(10 ** (self.radar.snr_db / 10) / 10 / share**2)


def _side_lobes(beam_deg: float) -> Singles:
    """From -180 to 180 degrees, against the first lobes. They fall with the square of the angle.

    Errors in the aperture and the masts around it make them uneven, and set a floor.
    """
    lobes = np.linspace(-180, 180, PATTERN_POINTS, endpoint=False) / (2 * beam_deg)
    number = np.floor(lobes - np.floor(lobes[0])).astype(np.intp)
    uneven_db = np.random.default_rng(round(1000 * beam_deg)).normal(0, LOBE_SPREAD_DB, number[-1] + 1)
    envelope = 1 / np.maximum(lobes**2, 1) + 10 ** (FAR_LOBES_DB / 10)
    return np.asarray(envelope * np.sin(np.pi * lobes) ** 2 * 10 ** (uneven_db[number] / 10), np.float32)
