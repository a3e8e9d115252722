"""Interacting multiple models: a target lies still, holds her course, or turns.

The models are mixed as soon as they have taken a plot or a miss, so a prediction changes nothing.
"""

import math

import numpy as np

from stages.compiled import compiled
from stages.tactical import echo, kalman
from stages.tactical.kalman import Covariance
from stages.tactical.tables import MODEL, STEADY, STILL, TURNING, UNDECIDED, Row

# For each model: still, steady, turning.
FIRST_CHANCES = (0.35, 0.5, 0.15)
FIRST_SPEEDS_MPS = (0.0, 5.0, 17.0)  # standard deviations; the widest gate takes in 140 knots
AGILITY = (0.0, 0.0005, 0.3)  # spectral density of the acceleration, in m2/s3
SWITCHES_PER_S = ((0.0, 0.006, 0.003), (0.05, 0.0, 0.001), (0.05, 0.06, 0.0))  # from row to column

BOAT_AGILITY, BOAT_M = 0.04, 20.0  # a small craft holds her course less well, by this much at most
SHIP_M = 70.0  # a ship of this size turns half as often as a boat, and half as hard
STILL_WANDER = 0.05  # m2/s, as of a ship that swings at anchor
SURGE, SWERVE = 0.004, 0.016  # more agility in a turn, per squared speed: any way, and sideways
GUESS_S = 5.0
STOPPING_MPS = 0.5  # only from about this speed can a target come to rest
WILD_CHANCE = 0.02  # of a plot that is far off, as when another part of the hull shines
HANDOVER = 0.65  # at first the turning model stands for any fast target, and most of those hold their course
YOUNG_PLOTS = 5
CONTRARY_FLAG = 0.1  # the odds of a `fixed` plot from a moving target, or of Doppler from a still one
LEAST_CHANCE = 1e-12


@compiled
def start(track: Row, plot: Row) -> None:
    north_variance, mixed, east_variance = echo.noise(track, plot, 0.0)
    track.time_s, track.wild = plot.time_s, False
    for kind in range(3):
        model = track.models[kind]
        for row in range(4):
            model.state[row] = 0.0
            for column in range(4):
                model.covariance[row, column] = 0.0
        model.state[0], model.state[1] = plot.north_m, plot.east_m
        model.covariance[0, 0], model.covariance[1, 1] = north_variance, east_variance
        model.covariance[0, 1] = model.covariance[1, 0] = mixed
        speed = FIRST_SPEEDS_MPS[kind]
        if kind == STEADY:  # coarse plots would take a minute to outweigh a guess that she is slow
            speed = max(speed, min(math.sqrt(track.variance[1]) / GUESS_S, FIRST_SPEEDS_MPS[TURNING]))
        model.covariance[2, 2] = model.covariance[3, 3] = speed**2
        model.chance = FIRST_CHANCES[kind] * _flag_odds(plot, kind)
    _interact(track, 0.0)


@compiled
def position(track: Row, time_s: float) -> tuple[float, float]:
    return kalman.position(track, time_s - track.time_s)


@compiled
def reach(track: Row, time_s: float, noise_variance: float) -> float:
    """The radius around the predicted position that holds the gate of every model."""
    elapsed, widest = time_s - track.time_s, 0.0
    north, east = kalman.position(track, elapsed)
    for kind in range(3):
        model = track.models[kind]
        if model.chance > 1e-4:
            its_north, its_east = kalman.position(model, elapsed)
            north_variance, _, east_variance = kalman.spread(model, elapsed)
            gate = math.sqrt(kalman.GATE * (max(north_variance, east_variance) + noise_variance))
            widest = max(widest, gate + math.sqrt((its_north - north) ** 2 + (its_east - east) ** 2))
    return widest


@compiled
def likelihood(track: Row, plot: Row) -> tuple[float, float]:
    """The plot's weighted density per square metre, as a usual plot and as a wild one; 0 outside the gate."""
    usual = _density(track, plot, echo.noise(track, plot, 0.0))
    wild = _density(track, plot, echo.noise(track, plot, 1.0))
    return (1 - WILD_CHANCE) * usual, WILD_CHANCE * wild


@compiled
def update(track: Row, plot: Row) -> None:
    usual, wild = likelihood(track, plot)
    # Two in a row are a manoeuvre, and a young track is likelier wrong than its plot.
    track.wild = wild > usual and not track.wild and track.hits > YOUNG_PLOTS
    noise, elapsed = echo.noise(track, plot, 1.0 * track.wild), plot.time_s - track.time_s
    best = -math.inf
    for kind in range(3):
        model = track.models[kind]
        kalman.predict(model, elapsed)
        model.chance = math.log(model.chance * _flag_odds(plot, kind)) + kalman.update(model, plot, noise)
        best = max(best, model.chance)
    for kind in range(3):
        track.models[kind].chance = math.exp(track.models[kind].chance - best)
    track.time_s = plot.time_s
    _interact(track, abs(elapsed))


@compiled
def coast(track: Row, time_s: float) -> None:
    elapsed, track.time_s = time_s - track.time_s, time_s
    for kind in range(3):
        kalman.predict(track.models[kind], elapsed)
    _interact(track, abs(elapsed))


@compiled
def _density(track: Row, plot: Row, noise: Covariance) -> float:
    total = 0.0
    for kind in range(3):
        model = track.models[kind]
        first, second, root_north, _, root_east = kalman.residual(
            model, plot.time_s - track.time_s, plot, noise
        )
        distance = first**2 + second**2
        if distance < kalman.GATE:
            weight = model.chance * _flag_odds(plot, kind)
            total += weight * math.exp(-distance / 2) / (math.tau * root_north * root_east)
    return total


@compiled
def _flag_odds(plot: Row, kind: int) -> float:
    return CONTRARY_FLAG if (plot.doppler if kind == STILL else plot.fixed and not plot.doppler) else 1.0


@compiled
def _interact(track: Row, interval_s: float) -> None:
    """Set the overall estimate, and let each model start from those that may switch to it."""
    models = track.models
    before, flows = np.empty(3, MODEL), np.empty((3, 3))
    bulk = echo.size(track)
    nimble = 1 / (1 + (bulk / SHIP_M) ** 2)
    total = models[STILL].chance + models[STEADY].chance + models[TURNING].chance
    for source in range(3):
        before[source] = models[source]
        model = before[source]
        chance = max(model.chance / total, LEAST_CHANCE)
        slack = STOPPING_MPS**2 + min(model.covariance[2, 2] + model.covariance[3, 3], 1.0)
        slow = math.exp(-(model.state[2] ** 2 + model.state[3] ** 2) / (2 * slack))
        flows[source, source] = chance
        for kind in range(3):
            if kind != source:
                rate = SWITCHES_PER_S[source][kind] * (
                    slow if kind == STILL else 1.0 if source == TURNING else nimble
                )
                share = min(rate * interval_s, 0.3)
                if source == STILL and track.headway == UNDECIDED and track.hits < 2 * YOUNG_PLOTS:
                    share = 0.0  # it would pull a new track's speed towards zero
                if source == TURNING and kind == STEADY and 1 < track.hits <= 3:
                    share = HANDOVER
                flows[source, kind] = chance * share
                flows[source, source] -= flows[source, kind]
        model.chance = chance
    for row in range(4):
        track.state[row] = 0.0
        for source in range(3):
            track.state[row] += before[source].chance * before[source].state[row]
    # A slight chance of a turn would only add noise to the course.
    likeliest = before[TURNING if before[TURNING].chance > before[STEADY].chance else STEADY]
    track.velocity[0], track.velocity[1] = likeliest.state[2], likeliest.state[3]

    for kind in range(3):
        model = models[kind]
        model.chance = flows[0, kind] + flows[1, kind] + flows[2, kind]
        size = 2 if kind == STILL else 4
        for row in range(size):
            model.state[row] = 0.0
            for source in range(3):
                model.state[row] += flows[source, kind] / model.chance * before[source].state[row]
            for column in range(row + 1):
                moment = 0.0
                for source in range(3):
                    old = before[source]
                    apart = (old.state[row] - model.state[row]) * (old.state[column] - model.state[column])
                    moment += flows[source, kind] * (old.covariance[row, column] + apart)
                model.covariance[row, column] = model.covariance[column, row] = moment / model.chance
        north, east = (model.state[2], model.state[3]) if kind == TURNING else (0.0, 0.0)
        any_way, sideways = nimble * (AGILITY[kind] + SURGE * (north**2 + east**2)), nimble * SWERVE
        any_way += BOAT_AGILITY / (1 + (bulk / BOAT_M) ** 4) if kind == STEADY else 0.0
        model.agility[0], model.agility[2] = any_way + sideways * east**2, any_way + sideways * north**2
        model.agility[1] = -sideways * north * east
        model.wander = STILL_WANDER if kind == STILL else 0.0
