"""Interacting multiple models (Blom and Bar-Shalom 1988): a target is at rest, steady, or turning.

A plot's error has the heavy tails of Student's t, so one outlier does not pass for a manoeuvre.
"""

import math
from typing import Annotated

from stages.common.rows import Row, Table
from stages.compiled import compiled
from stages.messages import Floats
from stages.tactical.tracking import kalman
from stages.tactical.tracking.kalman import PLACE, STATES, VELOCITY, WANDER, Covariance
from stages.tactical.tracking.parameters import Parameters

REST, STEADY, TURNING, MODES = range(4)
FIRST_PROBABILITIES = 0.45, 0.5, 0.05
FIRST_SPEEDS = 0.0, 1.0, 2.5  # times `first_mps`
SWING = 0.1  # m/s^0.5: the random walk of a ship at anchor
LEAST_PROBABILITY = 1e-30
FREEDOM = 6  # of Student's t; even, so that its power is a whole one


class Imm(Row):
    time_s: float
    place: complex  # the mean over the modes
    velocity: complex
    probability: Annotated[Floats, MODES]
    mean: Annotated[Floats, MODES, STATES]
    covariance: Annotated[Floats, MODES, STATES, STATES]


class Measurement(Row):
    place: complex  # at the filter's time
    noise: Annotated[Floats, 3]  # a Covariance
    probability: float  # that it is this target's, given that she exists
    likelihood: Annotated[Floats, MODES]  # per square metre; by mode, as a share of the whole once weighed


@compiled
def start(
    imm: Imm, time_s: float, place: complex, noise: Covariance, wander: Covariance, p: Parameters
) -> None:
    imm.time_s, imm.place, imm.velocity = time_s, place, 0j
    for mode in range(MODES):
        mean, covariance = imm.mean[mode], imm.covariance[mode]
        for row in range(STATES):
            mean[row] = 0.0
            for column in range(STATES):
                covariance[row, column] = 0.0
        mean[PLACE], mean[PLACE + 1] = place.real, place.imag
        kalman.add_block(covariance, PLACE, PLACE, noise, 1.0)
        for row in (PLACE, WANDER):  # the plot gives only the sum of the two
            for column in (PLACE, WANDER):
                kalman.add_block(covariance, row, column, wander, 1.0 if row == column else -1.0)
        kalman.add_block(
            covariance, VELOCITY, VELOCITY, (1.0, 0.0, 1.0), (FIRST_SPEEDS[mode] * p.first_mps) ** 2
        )
        imm.probability[mode] = FIRST_PROBABILITIES[mode]


@compiled
def predict(imm: Imm, time_s: float, hull_m: float, wander: Covariance, p: Parameters, before: Imm) -> None:
    """Mix the modes, and carry each forward. `before` is a copy of `imm`."""
    elapsed_s, agility = max(time_s - imm.time_s, 0.0), 1 / (1 + hull_m / p.ship_m)
    starts = 1 - math.exp(-elapsed_s * agility / p.rest_s)
    turns = 1 - math.exp(-elapsed_s * agility / p.leg_s)
    steadies = 1 - math.exp(-elapsed_s / p.turn_s)
    stops = min(elapsed_s * agility / p.stop_s * _slowness(imm, STEADY, p), 1 - turns)
    transitions = (
        (1 - starts, starts * (1 - turns), starts * turns),
        (stops, 1 - stops - turns, turns),
        (0.0, steadies, 1 - steadies),
    )
    for mode in range(MODES):
        weights = (
            transitions[REST][mode] * before.probability[REST],
            transitions[STEADY][mode] * before.probability[STEADY],
            transitions[TURNING][mode] * before.probability[TURNING] + LEAST_PROBABILITY,
        )
        total = imm.probability[mode] = weights[REST] + weights[STEADY] + weights[TURNING]
        mean, covariance = imm.mean[mode], imm.covariance[mode]
        _mix(before, (weights[0] / total, weights[1] / total, weights[2] / total), mean, covariance)
        velocity = kalman.part(mean, VELOCITY)
        if mode == REST:
            noise = 0.0, 0.0, 0.0
            kalman.add_block(covariance, PLACE, PLACE, (1.0, 0.0, 1.0), SWING**2 * elapsed_s)
            for state in (VELOCITY, VELOCITY + 1):
                mean[state] = 0.0
                for other in range(STATES):
                    covariance[state, other] = covariance[other, state] = 0.0
        else:
            kalman.add_block(
                covariance, VELOCITY, VELOCITY, (1.0, 0.0, 1.0), p.creep_mps**2 * weights[REST] / total
            )
            density = ((p.steady_noise if mode == STEADY else p.turning_noise) * agility) ** 2
            swerve = (mode == TURNING) * (p.swerve * agility) ** 2
            noise = kalman.summed((density, 0.0, density), kalman.outer(1j * velocity), swerve)
        kalman.predict(mean, covariance, elapsed_s, noise, wander, math.exp(-elapsed_s / p.wander_s))
    imm.time_s += elapsed_s
    combine(imm)


@compiled
def weigh(imm: Imm, measurement: Measurement) -> float:
    """The likelihood of a measurement, per square metre."""
    total = 0.0
    for mode in range(MODES):
        _, spread, distance = _innovation(imm, mode, measurement)
        density = 1 / (1 + distance / FREEDOM) ** (1 + FREEDOM // 2)
        measurement.likelihood[mode] = density / (math.tau * math.sqrt(kalman.determinant(spread)))
        total += imm.probability[mode] * measurement.likelihood[mode]
    for mode in range(MODES):
        measurement.likelihood[mode] /= total
    return total


@compiled
def update(imm: Imm, candidates: Table) -> None:
    """Probabilistic data association (Bar-Shalom and Tse 1975), over rows with a weighed `measurement`."""
    missed = 1.0
    for each in candidates:
        missed -= each.measurement.probability
    for mode in range(MODES):
        total, weighted, information = max(missed, LEAST_PROBABILITY), 0j, (0.0, 0.0, 0.0)
        for each in candidates:
            measurement = each.measurement
            weight = measurement.probability * measurement.likelihood[mode]
            innovation, spread, distance = _innovation(imm, mode, measurement)
            excess = max((FREEDOM + distance) / (FREEDOM + 2) - 1, 0.0)  # an outlier counts as noisier
            inverse = kalman.inverse(kalman.summed(spread, _noise(measurement), excess))
            own = kalman.times(inverse, innovation)
            total, weighted = total + weight, weighted + weight * own
            information = kalman.summed(information, kalman.summed(inverse, kalman.outer(own), -1.0), weight)
        weighted /= total
        information = kalman.summed(kalman.outer(weighted), information, 1 / total)
        kalman.update(imm.mean[mode], imm.covariance[mode], weighted, information)
        imm.probability[mode] *= total
    combine(imm)


@compiled
def combine(imm: Imm) -> None:
    total = imm.probability[REST] + imm.probability[STEADY] + imm.probability[TURNING]
    imm.place = imm.velocity = 0j
    for mode in range(MODES):
        imm.probability[mode] /= total
        imm.place += imm.probability[mode] * kalman.part(imm.mean[mode], PLACE)
        imm.velocity += imm.probability[mode] * kalman.part(imm.mean[mode], VELOCITY)


@compiled
def place_at(imm: Imm, time_s: float) -> complex:
    return imm.place + imm.velocity * (time_s - imm.time_s)


@compiled
def velocity_under_way(imm: Imm) -> complex:
    """Given that she is not at rest."""
    return complex(imm.velocity / (imm.probability[STEADY] + imm.probability[TURNING]))


@compiled
def spread_of(imm: Imm, first: int) -> Covariance:
    """The covariance of the PLACE or the VELOCITY, over all modes."""
    total, centre = (0.0, 0.0, 0.0), imm.place if first == PLACE else imm.velocity
    for mode in range(MODES):
        apart = kalman.outer(kalman.part(imm.mean[mode], first) - centre)
        own = kalman.summed(kalman.block(imm.covariance[mode], first), apart, 1.0)
        total = kalman.summed(total, own, imm.probability[mode])
    return total


@compiled
def innovation(imm: Imm, measurement: Measurement) -> tuple[complex, Covariance]:
    """Averaged over the modes, with its covariance."""
    mean, covariance = 0j, (0.0, 0.0, 0.0)
    for mode in range(MODES):
        own, spread, _ = _innovation(imm, mode, measurement)
        mean, covariance = (
            mean + imm.probability[mode] * own,
            kalman.summed(covariance, spread, imm.probability[mode]),
        )
    return mean, covariance


@compiled
def _slowness(imm: Imm, mode: int, p: Parameters) -> float:
    """How well the mode's velocity fits a target that is about to stop, from 0 to 1."""
    creep = p.creep_mps**2
    spread = kalman.summed(kalman.block(imm.covariance[mode], VELOCITY), (1.0, 0.0, 1.0), creep / 4)
    distance = kalman.mahalanobis_squared(kalman.part(imm.mean[mode], VELOCITY), spread)
    return math.exp(-distance / 2) * creep / 4 / math.sqrt(kalman.determinant(spread))


@compiled
def _mix(imm: Imm, weights: tuple[float, float, float], mean: Floats, covariance: Floats) -> None:
    """The one Gaussian with the mean and covariance of the weighted modes."""
    means, (a, b, c) = imm.mean, weights
    for row in range(STATES):
        mean[row] = a * means[0, row] + b * means[1, row] + c * means[2, row]
    for row in range(STATES):
        for column in range(row + 1):
            total = 0.0
            for mode in range(MODES):
                apart = (means[mode, row] - mean[row]) * (means[mode, column] - mean[column])
                total += weights[mode] * (imm.covariance[mode, row, column] + apart)
            covariance[row, column] = covariance[column, row] = total


@compiled
def _innovation(imm: Imm, mode: int, measurement: Measurement) -> tuple[complex, Covariance, float]:
    """With its covariance, and its squared Mahalanobis distance."""
    place, spread = kalman.expected(imm.mean[mode], imm.covariance[mode])
    innovation, spread = measurement.place - place, kalman.summed(spread, _noise(measurement), 1.0)
    return innovation, spread, kalman.mahalanobis_squared(innovation, spread)


@compiled
def _noise(measurement: Measurement) -> Covariance:
    return measurement.noise[0], measurement.noise[1], measurement.noise[2]
