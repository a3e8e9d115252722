"""Which echoes belong to one vessel beyond doubt, on a radar that may be misaligned."""

import numpy as np

from sapri.harvest.pairs import Pairs
from stages.messages import Flags, Integers
from stages.tactical.ais.errors import MOST_BLOOM, Vectors, log_peak, squared_distance
from stages.tactical.ais.offsets import Offsets, in_window, window_m

GATE, RIVAL_GATE = 2.0, 4.0  # standard deviations
MOST_CHANCE = 0.9  # unrelated echoes to be expected within the rivals' gate
LONGEST_SHARE = 1.5  # of the vessel's length; a longer echo holds something else too


def sure_matches(pairs: Pairs, offsets: Offsets) -> tuple[Integers, Integers]:
    """Rows and columns of the pairs in which neither the vessel nor the echo has another candidate."""
    plots, (error, variance) = pairs.plots, pairs.residual(offsets)
    distance = np.sqrt(squared_distance(error, variance))
    touches, rivals = _reaches(pairs, error, variance, 1.0), distance < RIVAL_GATE

    sure = (distance < GATE) & pairs.is_fresh[:, None] & pairs.is_whole & pairs.is_of_turn
    sure &= (rivals | touches).sum(axis=0) == 1
    longest_m = LONGEST_SHARE * pairs.picture.length_m[:, None]
    # The learned pulse length can be far too long among few echoes, so depth is judged by the other vessels'.
    usual_m = np.median(plots.depth_m[sure.any(axis=0)]) if sure.any() else 0.0
    # And so is the width of a saturated echo.
    blooms = ((plots.length_m - pairs.picture.length_m[:, None]) / pairs.blur_m)[sure]
    blooms = blooms[~np.isnan(blooms)]
    bloom = 0.5 + (np.clip(np.median(blooms), 0, MOST_BLOOM) if len(blooms) else 0.0)
    sure &= ~(
        (plots.length_m > longest_m + bloom * pairs.blur_m) | (plots.depth_m > longest_m + 1.5 * usual_m)
    )
    sure &= ~(pairs.is_still & (touches & (plots.ashore | plots.land)).any(axis=1))[
        :, None
    ]  # alongside a quay
    rows, columns = np.nonzero(sure)
    around, window = in_window(error[rows], pairs.range_m[rows]), window_m(pairs.range_m[sure])
    same_pass = abs(pairs.turns - pairs.turns[columns, None]) < 0.5
    gate_share = RIVAL_GATE**2 / 2 / np.exp(log_peak(variance[sure])) / (4 * window.real * window.imag)
    chance = ((around & same_pass).sum(axis=1) - 1) * gate_share
    alone = ((rivals[rows] & same_pass).sum(axis=1) == 1) & (chance < MOST_CHANCE)
    return rows[alone], columns[alone]


def may_belong(pairs: Pairs, offsets: Offsets | None) -> Flags:
    """The pairs that cannot be ruled out."""
    if offsets is None:
        return in_window(pairs.error, pairs.range_m)
    return _reaches(pairs, *pairs.residual(offsets), RIVAL_GATE)


def _reaches(pairs: Pairs, error: Vectors, variance: Vectors, sigmas: float) -> Flags:
    """Whether the echo's edge comes within so many standard deviations of the vessel."""
    along = abs(error.real) - pairs.plots.depth_m / 2
    across = abs(error.imag) - np.radians(pairs.plots.width_deg / 2) * pairs.range_m
    return np.asarray((along < sigmas * np.sqrt(variance.real)) & (across < sigmas * np.sqrt(variance.imag)))
