"""How large the radar draws a point, learned from its own smallest echoes."""

from typing import NamedTuple

import numpy as np

from stages.messages import Floats
from stages.settings import PlotSettings

PLACES = (24, 16)  # in bearing and range. Each has one vote, so a lone ship cannot pass for a point
FEWEST_PLACES = 5
SMALL_SHARE = 0.25
WIDEST_BEAM_DEG = 10.0
LONGEST_PULSE_M, LONGEST_PULSE_CELLS = 20.0, 15
SMALL_ECHO = 2.0  # its extent, in half-power widths of the beam or pulse
# Until there are enough echoes:
USUAL_BEAM_DEG, USUAL_PULSE_CELLS = 2.5, 5


class Optics(NamedTuple):
    """Where the cells lie, and the extent of a small echo."""

    start_m: float
    cell_m: float
    full_scale: float
    approaching: float  # the values that flag Doppler; NaN for none
    receding: float
    beam_deg: float
    pulse_m: float


class Resolution:
    """`votes` holds the width and depth of a recent clear and lone echo in each place."""

    def __init__(self, settings: PlotSettings) -> None:
        self._settings = settings
        self.votes: Floats = np.zeros((2, *PLACES))
        self._cell_m = 0.0

    def estimate(self, cell_m: float) -> tuple[float, float]:
        """Beam width and pulse length. The pulse changes with the range scale; the beam does not."""
        if cell_m != self._cell_m:
            self._cell_m, self.votes[1] = cell_m, 0
        longest_m = max(LONGEST_PULSE_M, LONGEST_PULSE_CELLS * cell_m)
        return (
            SMALL_ECHO * (self._settings.beam_deg or 0)
            or min(_small(self.votes[0], USUAL_BEAM_DEG), WIDEST_BEAM_DEG),
            SMALL_ECHO * (self._settings.pulse_m or 0)
            or min(_small(self.votes[1], USUAL_PULSE_CELLS * cell_m), longest_m),
        )


def _small(votes: Floats, usual: float) -> float:
    known = np.sort(votes[votes > 0])
    return float(known[int(SMALL_SHARE * len(known))]) if len(known) >= FEWEST_PLACES else usual
