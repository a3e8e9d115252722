"""Which plot is whose: the marginal probabilities of joint association (JIPDA; Musicki and Evans 2004).

They are found by belief propagation (Williams and Lau 2014), whose cost is linear in the pairs.
"""

import math

import numpy as np

from stages.common.rows import Row, Table
from stages.compiled import compiled
from stages.messages import Floats, Integers
from stages.tactical.tracking import echo, existence, imm, kalman
from stages.tactical.tracking.imm import REST, TURNING, Measurement
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import NOBODY, Plot
from stages.tactical.tracking.track import Track

GATE_SIGMAS = 4.5
MOST_PLOTS = 64  # in one track's gate
LEAST_WEIGHT = 1e-4
ROUNDS = 12
DOPPLER_AT_REST = 0.1  # the odds of a Doppler flag from a target at rest


class Pair(Row):
    measurement: Measurement
    plot: int
    weight: float  # the odds that the plot is the track's, against it being clutter and the track unseen
    probability: float


PAIR = Pair.dtype


@compiled
def reach_m(track: Track, p: Parameters) -> complex:
    """How far from the predicted place her plot may lie, along the beam and across it."""
    spread = kalman.expected(track.imm.mean[TURNING], track.imm.covariance[TURNING])[1]
    direction, variance = track.echo.direction, echo.variance(track.echo, p)
    along, across = kalman.variance_along(spread, direction), kalman.variance_along(spread, 1j * direction)
    return GATE_SIGMAS * complex(math.sqrt(along + variance.real), math.sqrt(across + variance.imag))


@compiled
def births(plot: Plot, p: Parameters) -> float:
    """New targets per square metre and turn: as many in each doubling of range, to suit any scale."""
    return p.births / (plot.range_m + p.births_m) ** 2


@compiled
def gate(
    tracks: Table, rows: Integers, plots: Table, near: Integers, p: Parameters
) -> tuple[Table, Integers]:
    """The pairs of these tracks, one track after another, and where each track's begin.

    `near` holds, for each, the first plot to look at and the one past the last.
    """
    pairs = np.empty(np.minimum(near[:, 1] - near[:, 0], MOST_PLOTS).sum() + 1, PAIR)
    firsts, count = np.zeros(len(rows) + 1, np.int64), 0
    for number, row in enumerate(rows):
        track = tracks[row]
        detection, reach = existence.detection(track.existence, p), reach_m(track, p)
        for index in range(near[number, 0], near[number, 1]):
            plot, pair = plots[index], pairs[count]
            place = plot.place - track.imm.velocity * (plot.time_s - track.imm.time_s)
            off_m = abs(((place - track.imm.place) * plot.direction.conjugate()).imag)
            if off_m > reach.imag + (plot.extent.imag + track.echo.extent.imag) / 2 or not is_due(
                track, plot
            ):
                continue
            free = 1 - plot.explained
            if free < LEAST_WEIGHT and plot.within == NOBODY:
                continue
            likelihood = measure(track, plot, place, pair.measurement, 0.0, p) * echo.resemblance(
                track.echo, plot, p
            )
            pair.plot = index
            pair.weight = free * detection * likelihood / (1 - detection) / (plot.clutter + births(plot, p))
            if pair.weight > LEAST_WEIGHT or plot.within != NOBODY:
                count += count - firsts[number] < MOST_PLOTS
        firsts[number + 1] = count
    return pairs[:count], firsts


@compiled
def is_due(track: Track, plot: Plot) -> bool:
    return abs(plot.phase - track.due) < 0.5


@compiled
def measure(track: Track, plot: Plot, place: complex, out: Measurement, doubt: float, p: Parameters) -> float:
    """The likelihood of this place for the track, with the plot's noise and `doubt` times more."""
    out.place = place
    for index, value in enumerate(echo.noise(track.echo, plot, p)):
        out.noise[index] = value * (1 + doubt)
    likelihood = imm.weigh(track.imm, out)
    out.likelihood[REST] *= DOPPLER_AT_REST if plot.doppler else 1.0
    return likelihood


@compiled
def associate(pairs: Table, firsts: Integers, plots: int) -> None:
    """Fill in each pair's probability."""
    claims: Floats = np.zeros(len(pairs))  # of each track on each plot, given its other plots
    totals = np.zeros(plots)
    for _ in range(ROUNDS):
        change = 0.0
        for track in range(len(firsts) - 1):
            total = 1.0
            for index in range(firsts[track], firsts[track + 1]):
                pair = pairs[index]
                pair.probability = pair.weight / (1 + max(totals[pair.plot] - claims[index], 0.0))
                total += pair.probability
            for index in range(firsts[track], firsts[track + 1]):
                pair = pairs[index]
                claim = pair.weight / max(total - pair.probability, 1.0)
                change = max(change, abs(claim - claims[index]) / (1 + claim))
                totals[pair.plot] += claim - claims[index]
                claims[index], pair.probability = claim, pair.probability / total
        if change < 0.01:
            break
