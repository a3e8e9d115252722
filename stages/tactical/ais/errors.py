"""By how much radar and AIS differ when both are right.

A vector is a complex number: north + i east or, for an error, along the line of sight + i across it,
clockwise. The two variances of an error are paired in the same way.
"""

import math

import numpy as np
from numpy.typing import NDArray

from stages.messages import Floats

Vectors = NDArray[np.complex128]

# Standard errors of a place.
GPS_M = 8.0  # of two receivers
ALONG_HULL = 12**-0.5  # of her length: the AIS antenna may be anywhere on it, and the echo is near its middle
ACROSS_HULL = 0.08  # the same, on a hull of usual breadth
USUAL_LENGTH_M, LONGEST_M = 30.0, 400.0
RANGE_SHARE = 0.004  # a marine radar's range need only be right to 1%
COMPASS_DEG = 0.4  # what the compass and the antenna's encoder leave
CELL_SHARE, PULSE_SHARE, BEAM_SHARE = 0.5, 0.25, 0.15  # how far an echo's centre strays within the resolution

# And of a reported velocity.
REPORTED_MPS, REPORTED_SHARE = 0.1, 0.02  # the share of her speed is a degree of course
TURN_RAD_S = math.radians(0.25)  # since the report
UNREPORTED_MPS = 5.0

MOST_BLOOM = 3.0  # resolution cells, by which a saturated echo may be longer than the ship


def velocity_error_mps(speed_mps: Floats, age_s: Floats) -> Floats:
    """Of each part of a velocity that was reported this long ago."""
    error_mps = np.hypot(REPORTED_MPS, speed_mps * np.hypot(REPORTED_SHARE, TURN_RAD_S * age_s))
    return np.where(np.isnan(error_mps), UNREPORTED_MPS, error_mps)


def vessel_variance(length_m: Floats, aspect_deg: Floats, speed_mps: Floats, age_s: Floats) -> Vectors:
    """Of the middle of her echo, about the reported place once that is brought to the present."""
    hull = np.minimum(np.where(np.isnan(length_m), USUAL_LENGTH_M, length_m), LONGEST_M) ** 2
    end_on = np.where(np.isnan(aspect_deg), 0.5, np.cos(np.radians(aspect_deg)) ** 2)
    round_ = GPS_M**2 + ACROSS_HULL**2 * hull + (age_s * velocity_error_mps(speed_mps, age_s)) ** 2
    return np.asarray((1 + 1j) * round_ + ALONG_HULL**2 * hull * (end_on + 1j * (1 - end_on)))


def radar_variance(
    range_m: Floats, cell_m: Floats | float, pulse_m: Floats | float, beam_deg: Floats | float
) -> Vectors:
    """What no number of turns averages out. A resolution that is not known adds nothing."""
    along = np.fmax(CELL_SHARE * cell_m, 0) ** 2 + np.fmax(PULSE_SHARE * pulse_m, 0) ** 2
    along = along + (RANGE_SHARE * range_m) ** 2
    across = (COMPASS_DEG**2 + np.fmax(BEAM_SHARE * beam_deg, 0) ** 2) * np.radians(range_m) ** 2
    return np.asarray(along + 1j * across)


def polar_error(seen: Vectors, reported: Vectors) -> Vectors:
    """The radar's place less that of AIS, in range and along the arc at the reported range."""
    return np.asarray(abs(seen) - abs(reported) + 1j * abs(reported) * np.angle(seen * reported.conj()))


def points(vectors: Vectors) -> Floats:
    return np.column_stack([vectors.real, vectors.imag])


def squared_distance(error: Vectors, variance: Vectors) -> Floats:
    """Mahalanobis's."""
    return np.asarray(error.real**2 / variance.real + error.imag**2 / variance.imag)


def log_peak(variance: Vectors) -> Floats:
    """Of the density of an error, which is the same for a Gaussian and for Student's t."""
    return np.asarray(-np.log(math.tau * np.sqrt(variance.real * variance.imag)))
