"""A constant-velocity Kalman filter whose process noise rises during a manoeuvre."""

import math

from stages.compiled import compiled
from stages.tactical.tables import Row

# Spectral density of the acceleration, in m2/s3.
STEADY = 0.01
MANOEUVRING = 3.0
MANOEUVRE_CHANCE = 0.03
UNNOTICED_S = 5.0  # a manoeuvre has gone on for this long before it shows in the plots

GATE = 18.4  # squared standard deviations that hold 99.99% of a target's plots
UNKNOWN_SPEED_MPS = 15.0  # so the first gate takes in 120 knots
KNOWN_SPEED_MPS = 4.0  # motion is reported once its standard error is below this

DRIFT_GAIN = 0.3
DRIFT_LIMIT = 9.2 * DRIFT_GAIN / (2 - DRIFT_GAIN)  # noise alone exceeds it once in 100 plots


@compiled
def start(track: Row, plot: Row) -> None:
    track.time_s = plot.time_s
    track.state[:] = 0.0
    track.state[0], track.state[1] = plot.north_m, plot.east_m
    covariance = track.covariance
    covariance[:] = 0.0
    covariance[0, 0], covariance[1, 1] = plot.noise[0], plot.noise[2]
    covariance[0, 1] = covariance[1, 0] = plot.noise[1]
    covariance[2, 2] = covariance[3, 3] = UNKNOWN_SPEED_MPS**2
    track.drift[:] = 0.0
    track.motion_known = False


@compiled
def position(track: Row, time_s: float) -> tuple[float, float]:
    elapsed = time_s - track.time_s
    return track.state[0] + track.state[2] * elapsed, track.state[1] + track.state[3] * elapsed


@compiled
def spread(track: Row, time_s: float, agility: float) -> tuple[float, float, float]:
    """Covariance of the predicted position: north, mixed, east."""
    elapsed, known = time_s - track.time_s, track.covariance
    wander = agility * _exposure(elapsed, agility) ** 3 / 3
    return (
        known[0, 0] + elapsed * (2 * known[0, 2] + elapsed * known[2, 2]) + wander,
        known[0, 1] + elapsed * (known[0, 3] + known[1, 2] + elapsed * known[2, 3]),
        known[1, 1] + elapsed * (2 * known[1, 3] + elapsed * known[3, 3]) + wander,
    )


@compiled
def likelihood(track: Row, plot: Row) -> float:
    """Probability density of the plot, per square metre; 0 outside the gate."""
    steady, manoeuvring = _hypotheses(track, plot)
    return steady + manoeuvring


@compiled
def update(track: Row, plot: Row) -> None:
    steady, manoeuvring = _hypotheses(track, plot)
    agility = MANOEUVRING if manoeuvring > steady else STEADY
    first, second, root_north, root_mixed, root_east = _residual(track, plot, agility)
    _predict(track, plot.time_s, agility)

    # The gain is applied to the whitened residual, which keeps the covariance symmetric.
    covariance = track.covariance
    by_first = covariance[0] / root_north
    by_second = (covariance[1] - root_mixed * by_first) / root_east
    for row in range(4):
        track.state[row] += by_first[row] * first + by_second[row] * second
        for column in range(4):
            covariance[row, column] -= by_first[row] * by_first[column] + by_second[row] * by_second[column]

    track.drift[0] += DRIFT_GAIN * (first - track.drift[0])
    track.drift[1] += DRIFT_GAIN * (second - track.drift[1])
    if covariance[2, 2] + covariance[3, 3] < KNOWN_SPEED_MPS**2:
        track.motion_known = True


@compiled
def _hypotheses(track: Row, plot: Row) -> tuple[float, float]:
    """The plot's weighted density if the target held its course, and if it manoeuvred."""
    drifting = track.drift[0] ** 2 + track.drift[1] ** 2 > DRIFT_LIMIT
    chance = 1.0 if drifting else MANOEUVRE_CHANCE
    return (1 - chance) * _density(track, plot, STEADY), chance * _density(track, plot, MANOEUVRING)


@compiled
def _density(track: Row, plot: Row, agility: float) -> float:
    first, second, root_north, _, root_east = _residual(track, plot, agility)
    distance = first**2 + second**2
    return math.exp(-distance / 2) / (math.tau * root_north * root_east) if distance < GATE else 0.0


@compiled
def _residual(track: Row, plot: Row, agility: float) -> tuple[float, float, float, float, float]:
    """The plot's two whitened offsets from the prediction, and the Cholesky factor that whitens them."""
    north, east = position(track, plot.time_s)
    north_variance, mixed, east_variance = spread(track, plot.time_s, agility)
    root_north = math.sqrt(north_variance + plot.noise[0])
    root_mixed = (mixed + plot.noise[1]) / root_north
    root_east = math.sqrt(east_variance + plot.noise[2] - root_mixed**2)
    first = (plot.north_m - north) / root_north
    second = (plot.east_m - east - root_mixed * first) / root_east
    return first, second, root_north, root_mixed, root_east


@compiled
def _predict(track: Row, time_s: float, agility: float) -> None:
    elapsed, covariance = time_s - track.time_s, track.covariance
    exposure = _exposure(elapsed, agility)
    added = agility * exposure
    for axis in range(2):
        track.state[axis] += elapsed * track.state[axis + 2]
        for other in range(4):
            covariance[axis, other] += elapsed * covariance[axis + 2, other]
        for other in range(4):
            covariance[other, axis] += elapsed * covariance[other, axis + 2]
        covariance[axis, axis] += added * exposure**2 / 3
        covariance[axis, axis + 2] += added * exposure / 2
        covariance[axis + 2, axis] += added * exposure / 2
        covariance[axis + 2, axis + 2] += added
    track.time_s = time_s


@compiled
def _exposure(elapsed: float, agility: float) -> float:
    """For how long the acceleration has acted."""
    return abs(elapsed) + (UNNOTICED_S if agility == MANOEUVRING else 0.0)
