"""The radar's bearing and range error, from harvested echoes."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sapri.harvest.pairs import GPS_M, USUAL_LENGTH_M
from sapri.harvest.store import Harvest
from stages.messages import Floats

LEAST_VESSELS = 5
BEST_DEG = 0.1  # what is left of one far vessel's bearing, however often it is seen
OUTLIER_SIGMAS = 4.0


class Correction(NamedTuple):
    value: float  # the total to configure
    margin: float  # half the width of its 95% interval


class Alignment(NamedTuple):
    bearing_deg: Correction
    range_m: Correction


def alignment(harvest: Harvest) -> Alignment | None:
    """None with too few vessels. Each counts once, since its echoes share the error of its own GPS."""
    order = np.argsort(harvest.mmsi, kind="stable")
    vessels = np.split(order, np.flatnonzero(np.diff(harvest.mmsi[order])) + 1)
    if len(vessels) < LEAST_VESSELS:
        return None
    length_m = np.nan_to_num(harvest.length_m, nan=USUAL_LENGTH_M)
    columns = np.array([harvest.bearing_error_deg, harvest.range_error_m, harvest.range_m, length_m])
    error_deg, error_m, range_m, length_m = np.array(
        [np.median(columns[:, rows], axis=1) for rows in vessels]
    ).T
    sigma_m = np.hypot(GPS_M, length_m / 4)
    sigma_deg = np.hypot(BEST_DEG, np.degrees(sigma_m / range_m))
    return Alignment(_correction((error_deg + 180) % 360 - 180, sigma_deg), _correction(error_m, sigma_m))


def _correction(errors: Floats, sigmas: Floats) -> Correction:
    """A weighted mean without the outliers. The scatter between vessels gives its margin."""
    off = abs(errors - np.median(errors)) / sigmas
    kept = off <= OUTLIER_SIGMAS * max(1.48 * float(np.median(off)), 1)
    errors, weights = errors[kept], sigmas[kept] ** -2
    mean, freedom = np.average(errors, weights=weights), len(errors) - 1
    deviation = np.sqrt(np.average((errors - mean) ** 2, weights=weights) / freedom)
    return Correction(-float(mean), float(stdtrit(freedom, 0.975) * deviation))
