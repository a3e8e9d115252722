"""The radar's bearing and range error and its antenna's place, from harvested echoes."""

import math
from typing import NamedTuple

import numpy as np

from sapri.harvest.store import Harvest
from stages.geometry import signed_deg
from stages.messages import Floats, Integers
from stages.tactical.ais.errors import radar_variance, vessel_variance
from stages.tactical.ais.offsets import (
    BEARING,
    FORWARD,
    LOOKS,
    MOST_VESSELS,
    RANGE,
    SCALE,
    STARBOARD,
    Estimator,
    Looks,
    effects,
)

MARGIN_SIGMAS = 2.0  # 95%
ANY_ANTENNA_M, RIGHT_ANTENNA_M = 50.0, 1.0  # standard errors of its place, beforehand
MISPLACED = 9.21  # chi-squared of two degrees of freedom, at 99%
CONFOUNDED_M = 25.0  # of the range's margin, from doubt of the antenna alone


class Correction(NamedTuple):
    value: float  # the total to configure
    margin: float  # half the width of its 95% interval

    @property
    def is_clear(self) -> bool:
        return abs(self.value) > self.margin


class Alignment(NamedTuple):
    bearing_deg: Correction
    range_m: Correction  # at `usual_range_m`
    range_share: Correction  # by how much it grows with range
    usual_range_m: float
    antenna_m: tuple[Correction, Correction] | None  # forward and to starboard; None without headings
    is_misplaced: bool  # the antenna is not where it was set to be
    is_told_apart: bool  # its place from a range error


def alignment(harvest: Harvest) -> Alignment | None:
    """None unless enough vessels agree."""
    if not len(harvest):
        return None
    # The estimator looks near 0, so it is given what is left after a rough correction.
    rough_deg = harvest.bearing_error_deg[0] + np.median(
        signed_deg(harvest.bearing_error_deg - harvest.bearing_error_deg[0])
    )
    rough_m, range_m = np.median(harvest.range_error_m), harvest.range_m
    error = (
        harvest.range_error_m
        - rough_m
        + 1j * range_m * np.radians(signed_deg(harvest.bearing_error_deg - rough_deg))
    )
    antenna_m = np.nan_to_num([harvest.antenna_forward_m, harvest.antenna_starboard_m]).T
    error += (effects(range_m, harvest.angle_deg)[:, FORWARD:] * (antenna_m[-1] - antenna_m)).sum(axis=1)
    variance = vessel_variance(harvest.length_m, harvest.aspect_deg, harvest.speed_mps, 0 * range_m)
    variance += radar_variance(range_m, harvest.cell_m, math.nan, math.nan)
    looks = Looks(harvest.mmsi, range_m, harvest.angle_deg, error, variance, np.ones(len(harvest)))

    estimator, chosen = Estimator(), _spread(harvest.mmsi)
    for rows in chosen:
        estimator.add(0.0, Looks._make(column[rows] for column in looks))
    free, fixed = estimator.estimate(ANY_ANTENNA_M), estimator.estimate(RIGHT_ANTENNA_M)
    if free is None:
        return None
    antenna, doubt = free.mean[FORWARD:], free.covariance[FORWARD:, FORWARD:]
    is_misplaced = bool(antenna @ np.linalg.solve(doubt, antenna) > MISPLACED)
    # An antenna that may be right is left where it is, and the rest is fitted to that.
    mean = free.mean if is_misplaced or fixed is None else np.append(fixed.mean[:FORWARD], antenna)

    def correction(weights: Floats, start: float = 0.0) -> Correction:
        margin = MARGIN_SIGMAS * math.sqrt(weights @ free.covariance @ weights)
        return Correction(float(start + weights @ mean), margin)

    unit, usual_m = np.eye(len(mean)), float(np.median(range_m[np.concatenate(chosen)]))
    at_usual = unit[RANGE] + usual_m * unit[SCALE]
    shared = (at_usual @ free.covariance)[FORWARD:]
    has_headings = bool(np.isfinite(harvest.angle_deg).any())
    place = correction(unit[FORWARD], antenna_m[-1, 0]), correction(unit[STARBOARD], antenna_m[-1, 1])
    return Alignment(
        correction(unit[BEARING], -signed_deg(float(rough_deg))),
        correction(at_usual, -float(rough_m)),
        correction(unit[SCALE]),
        usual_m,
        place if has_headings else None,
        is_misplaced,
        has_headings and MARGIN_SIGMAS * math.sqrt(shared @ np.linalg.solve(doubt, shared)) < CONFOUNDED_M,
    )


def _spread(mmsi: Integers) -> list[Integers]:
    """A few echoes of each of the vessels last seen, in batches that hold no vessel twice."""
    order = np.argsort(mmsi, kind="stable")
    vessels = sorted(np.split(order, np.flatnonzero(np.diff(mmsi[order])) + 1), key=lambda rows: rows[-1])
    chosen = [rows[:: math.ceil(len(rows) / LOOKS)] for rows in vessels[-MOST_VESSELS:]]
    return [np.array([rows[n] for rows in chosen if n < len(rows)]) for n in range(max(map(len, chosen)))]
