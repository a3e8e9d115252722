"""Whether an echo can be a ship of the length that she reports.

A saturated echo is far wider than the ship. By how much, in resolution cells, is her bloom, and the fleet
shows what is usual for this radar.
"""

import math
from statistics import median_low

import numpy as np

from stages.messages import Flags, Floats, Integers, Sweep
from stages.tactical.ais.errors import MOST_BLOOM
from stages.tactical.ais.vessels import Picture

LEAST_BLUR_M = 10.0
LEAST_BLOOM, USUAL_BLOOM = 0.3, 0.5
LEAST_FLEET = 2  # and of two, the lesser counts, so that no vessel vouches for herself


def sizes_differ(picture: Picture, rows: Integers, seen_m: Floats, sweep: Sweep) -> Flags:
    """Also notes the bloom of each of these vessels."""
    said_m, beam_m = picture.length_m[rows], math.radians(sweep.beam_deg) * abs(picture.offset[rows])
    blur_m = np.hypot(np.fmax(beam_m, 0), np.fmax(sweep.pulse_m, LEAST_BLUR_M))
    for row, bloom in zip(rows.tolist(), ((seen_m - said_m) / blur_m).tolist(), strict=True):
        picture.vessels[row].bloom = bloom
    fleet = [each.bloom for each in picture.vessels if not math.isnan(each.bloom)]
    usual = median_low(fleet) if len(fleet) >= LEAST_FLEET else USUAL_BLOOM
    allowed = np.clip(LEAST_BLOOM + 2 * usual, LEAST_BLOOM, MOST_BLOOM)
    # A ship shades herself, so an echo may also be much too short.
    return np.asarray((seen_m > 2 * said_m + allowed * blur_m) | (seen_m < said_m / 3 - blur_m))
