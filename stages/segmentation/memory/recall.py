"""What the memory knows of each plot's place."""

import cmath
import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats
from stages.segmentation.memory.grid import square_of
from stages.segmentation.memory.land import RAIN, SHADOW, WATER, Places
from stages.segmentation.memory.spokes import Known
from stages.segmentation.resolution import Optics

FIXED_RATE, FIXED_LOOKS = 0.7, 4
RAYS, GAPS = 24, (0.5, 1.5, 2.5, 3.5)  # where a plot's surroundings are sampled, in small echoes from its edge
RIVAL = 0.7  # of its peak


@compiled
def recall(known: Known, own: Places, offset: Places, extent: Places, peak: Floats, optics: Optics) -> tuple[Flags, Flags, Floats]:
    """Whether each is fixed, whether it is ashore, and the density of false plots there.

    `extent` is along + i across the beam, and `peak` runs from 0 to 255.
    """
    (fixed, ashore), grid = np.empty((2, len(own)), np.bool_), known.grid
    rate, lasting, afloat = np.empty((3, len(own)))
    for index in range(len(own)):
        square = square_of(grid, own[index] + offset[index])
        ashore[index] = known.kinds[square] >= SHADOW
        fixed[index] = grid.rate[square] >= FIXED_RATE and grid.looks[square] >= FIXED_LOOKS
        rate[index] = grid.rate[square]
        lasting[index], afloat[index] = _crowding(known, own[index], offset[index], extent[index], peak[index], optics)
    return fixed, ashore, rate, lasting, afloat


@compiled
def _crowding(known: Known, own: complex, offset: complex, extent: complex, peak: float, optics: Optics) -> float:
    """The share of its surroundings that passing echoes lit as brightly in the last turn."""
    grid, range_m, lit, lasting = known.grid, abs(offset) + 1e-9, 0, 0.0
    blur_m = max(optics.pulse_m, math.radians(optics.beam_deg) * range_m, grid.square_m)
    way, turn = cmath.rect(1.0, math.pi / RAYS), cmath.rect(1.0, math.tau / RAYS)
    for _ in range(RAYS):
        way *= turn
        for gap in GAPS:
            off = complex(way.real * extent.real, way.imag * extent.imag) / 2 + way * gap * blur_m
            square = square_of(grid, own + offset * (1 + off * (1 / range_m)))
            is_passing = known.kinds[square] == WATER or known.kinds[square] == RAIN
            lasting += grid.rate[square]
            # Sea clutter and the wake cling to the antenna.
            lit += range_m + off.real < 0 or (is_passing and grid.last[square] > RIVAL * peak)
    return lasting / (RAYS * len(GAPS)), lit / (RAYS * len(GAPS))
