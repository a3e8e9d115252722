"""Gamma-distributed fields that vary over one beam width and one pulse length."""

import numpy as np
from scipy import fft, special

from sapri.simulator.antenna import Antenna, response
from stages.messages import Integers, Singles

SIZE = 1 << 20
LEVELS = 4096
LIMIT_SIGMAS = 6.0


class Texture:
    """A field of mean 1 over endless spokes.

    It is one ring of values wound row after row, like a thread on a screw. So it has no seam, and
    when the ring comes round again it lies at another range and bearing.
    """

    def __init__(self, antenna: Antenna, shape: float, rng: np.random.Generator) -> None:
        radar = antenna.radar
        self._cells = radar.cells
        self._pitch = (radar.cells * 9 // 8) | 1
        spoke, cell = np.divmod(np.arange(SIZE) - SIZE // 2 + self._pitch // 2, self._pitch)
        kernel = response(spoke * antenna.spoke_deg, radar.beam_deg)
        kernel *= response((cell - self._pitch // 2) * radar.cell_m, radar.pulse_m)
        field = fft.irfft(fft.rfft(rng.standard_normal(SIZE, np.float32)) * fft.rfft(kernel))
        levels = np.rint((field / field.std() / LIMIT_SIGMAS + 1) * (LEVELS - 1) / 2).astype(np.intp)
        quantiles = special.ndtr(np.linspace(-LIMIT_SIGMAS, LIMIT_SIGMAS, LEVELS))
        gamma = np.maximum(special.gammaincinv(shape, quantiles) / shape, 1e-9).astype(np.float32)
        ring = gamma.take(levels, mode="clip")
        self._rows = np.lib.stride_tricks.sliding_window_view(
            np.append(ring, ring[: self._cells]), self._cells
        )

    def at(self, spokes: Integers) -> Singles:
        return self._rows[spokes * self._pitch % SIZE]
