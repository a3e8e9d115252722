"""What the memory knows of each plot's place."""

import cmath
import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats
from stages.segmentation.memory.grid import square_of
from stages.segmentation.memory.land import RAIN, SHADOW, WATER
from stages.segmentation.memory.spokes import Known
from stages.segmentation.resolution import Optics

FIXED_RATE, FIXED_LOOKS = 0.7, 4
# Where a plot's surroundings are sampled, in small echoes from its edge:
RAYS, GAPS = 16, (0.5, 1.5, 2.5, 3.5)
RIVAL = 0.7  # of its peak
# False plots in an area like the plot's own, by the share that is lit:
PER_ASHORE = 0.8  # of its own place, if that is ashore
PER_LASTING = 0.045  # of its surroundings, by anything
PER_PASSING = 7.0  # and in the last turn, by rain, sea or side lobes as bright as itself


@compiled
def recall(known: Known, columns: Floats, peak: Floats, optics: Optics) -> tuple[Flags, Flags, Floats]:
    """For the columns of `polar.locate`: which plots are fixed, which are ashore, and the clutter at each."""
    fixed, ashore = np.empty((2, len(peak)), np.bool_)
    grid, clutter = known.grid, np.empty(len(peak))
    for index in range(len(peak)):
        _, range_m, _, _, depth_m, width_deg, bearing_deg, north_m, east_m = columns[:, index]
        own, offset = complex(north_m, east_m), cmath.rect(range_m, math.radians(bearing_deg))
        square, extent = square_of(grid, own + offset), complex(depth_m, range_m * math.radians(width_deg))
        ashore[index] = known.kinds[square] >= SHADOW
        fixed[index] = grid.rate[square] >= FIXED_RATE and grid.looks[square] >= FIXED_LOOKS
        around = _crowding(known, own, offset, extent, RIVAL * 255 * peak[index] / optics.full_scale, optics)
        clutter[index] = (around + PER_ASHORE * ashore[index] * grid.rate[square]) / (
            extent.real * extent.imag + 1
        )
    return fixed, ashore, clutter


@compiled
def _crowding(
    known: Known, own: complex, offset: complex, extent: complex, rival: float, optics: Optics
) -> float:
    grid, range_m, passing, lasting = known.grid, abs(offset) + 1e-9, 0, 0.0
    blur_m = max(optics.pulse_m, math.radians(optics.beam_deg) * range_m, grid.square_m)
    way, turn = cmath.rect(1.0, math.pi / RAYS), cmath.rect(1.0, math.tau / RAYS)
    for _ in range(RAYS):
        way *= turn
        for gap in GAPS:
            off = complex(way.real * extent.real, way.imag * extent.imag) * 0.5 + way * (gap * blur_m)
            square = square_of(grid, own + offset * (1 + off * (1 / range_m)))
            is_afloat = known.kinds[square] == WATER or known.kinds[square] == RAIN
            lasting += grid.rate[square]
            # Sea clutter and the wake cling to the antenna.
            passing += range_m + off.real < 0 or (is_afloat and grid.last[square] > rival)
    return (PER_LASTING * lasting + PER_PASSING * passing) / (RAYS * len(GAPS))
