"""Decides which plot belongs to which track."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from stages.compiled import compiled
from stages.messages import Flags, Floats, Integers
from stages.navigation import Motion
from stages.tactical import kalman
from stages.tactical.beam import Beam, own_position
from stages.tactical.tables import TRACKING, Row, Table

DETECTION = 0.8  # the chance that a target gives a plot in a turn
EVEN_ODDS_SCORE = 4.0  # at which an unconfirmed track is as likely real as not
MOST_CANDIDATES = 16  # plots per track; the best are kept
LARGEST_DENSE = 40_000  # cells; above this the sparse solver is quicker


def associate(tracks: Table, plots: Table, beam: Beam, own: Motion) -> tuple[Integers, Flags]:
    """Each track's plot, or -1, and which plots must wait for a track that is not ready.

    Tracks that are not ready take part, so that a ready one cannot take their plots.
    The plots are sorted by range.
    """
    pairs, gains, wanted = _gate(tracks, plots, beam, own)
    match, rivals, gains = _match_unrivalled(pairs, gains, len(tracks), len(plots))
    if len(gains):
        winners, prizes = best_pairs(rivals[0], rivals[1], gains)
        match[winners] = prizes
    return match, wanted


def best_pairs(tracks: Integers, plots: Integers, gains: Floats) -> tuple[Integers, Integers]:
    """Of these pairs, those with the greatest total gain that use no track or plot twice."""
    track_of, rows = _renumber(tracks)
    plot_of, columns = _renumber(plots)
    height, width = len(track_of), len(plot_of)
    if height * width <= LARGEST_DENSE:
        dense = np.zeros((height, width))
        dense[rows, columns] = gains
        rows, columns = linear_sum_assignment(dense, maximize=True)
        paired = dense[rows, columns] > 0
    else:
        # This solver matches every row, so each gets a column of its own that stands for a miss.
        misses = np.arange(height)
        weights = np.r_[gains + 1, np.ones(height)]
        sparse = csr_array((weights, (np.r_[rows, misses], np.r_[columns, width + misses])))
        rows, columns = min_weight_full_bipartite_matching(sparse, maximize=True)
        paired = columns < width
    return track_of[rows[paired]], plot_of[columns[paired]]


@compiled
def is_late(track: Row, plot: Row, beam: Beam) -> bool:
    """Whether the plot is from a passing for which the track has had its row."""
    return not beam.whole_scan and plot.phase < track.passed + 0.5


@compiled
def _gate(tracks: Table, plots: Table, beam: Beam, own: Motion) -> tuple[Integers, Floats, Flags]:
    pairs = np.empty((2, len(tracks) * MOST_CANDIDATES), np.int64)
    gains = np.empty(len(tracks) * MOST_CANDIDATES)
    wanted = np.zeros(len(plots), np.bool_)
    ranges = np.empty(len(plots))
    range_variance, earliest_s = 0.0, beam.time_s
    for index, plot in enumerate(plots):
        ranges[index] = plot.range_m
        range_variance, earliest_s = max(range_variance, plot.range_variance), min(earliest_s, plot.time_s)

    count = 0
    for number, track in enumerate(tracks):
        if track.due > beam.phase + 0.5 and not track.misses:
            continue
        nearest, farthest = _range_window(track, own, earliest_s, beam.time_s, range_variance)
        first = count
        for index in range(np.searchsorted(ranges, nearest), len(plots)):
            if ranges[index] > farthest:
                break
            gain = _gain(track, plots[index], beam)
            if gain <= 0:
                continue
            if not track.ready and not is_late(track, plots[index], beam):
                wanted[index] = True
            if count - first < MOST_CANDIDATES:
                slot = count
                count += 1
            else:
                slot = first + int(gains[first:count].argmin())
                if gains[slot] > gain:
                    continue
            pairs[0, slot], pairs[1, slot], gains[slot] = number, index, gain
    return pairs[:, :count], gains[:count], wanted


@compiled
def _range_window(
    track: Row, own: Motion, earliest_s: float, latest_s: float, range_variance: float
) -> tuple[float, float]:
    """The ranges that the track's gate can cover between two times."""
    north, east = kalman.position(track, latest_s)
    own_north, own_east = own_position(own, latest_s)
    range_m = math.hypot(north - own_north, east - own_east)
    north_variance, _, east_variance = kalman.spread(track, latest_s, kalman.MANOEUVRING)
    reach = math.sqrt(kalman.GATE * (north_variance + east_variance + range_variance))
    speed = math.hypot(track.state[2] - own.north_mps, track.state[3] - own.east_mps)
    reach += speed * (latest_s - earliest_s)
    return range_m - reach, range_m + reach


@compiled
def _gain(track: Row, plot: Row, beam: Beam) -> float:
    """How much better the plot is explained by the track than by clutter; 0 rules the pair out."""
    if is_late(track, plot, beam):
        if not track.misses or plot.phase < track.passed - 0.5:
            return 0.0
    elif plot.phase > track.due + 0.5:
        return 0.0
    density = kalman.likelihood(track, plot)
    if density == 0:
        return 0.0
    confirmed = track.status == TRACKING
    seen = DETECTION if confirmed else DETECTION / (1 + math.exp(EVEN_ODDS_SCORE - track.score))
    odds = seen / (1 - seen) * density / plot.clutter
    # A young track may try any plot in its gate; a confirmed one is better off coasting.
    return 0.0 if confirmed and odds < 1 else math.log1p(odds)


@compiled
def _match_unrivalled(
    pairs: Integers, gains: Floats, track_count: int, plot_count: int
) -> tuple[Integers, Integers, Floats]:
    """Match the pairs that share nothing with another, and return the rest."""
    per_track, per_plot = np.zeros(track_count, np.int64), np.zeros(plot_count, np.int64)
    for index in range(len(gains)):
        per_track[pairs[0, index]] += 1
        per_plot[pairs[1, index]] += 1
    match = np.full(track_count, -1)
    count = 0
    for index in range(len(gains)):
        track, plot = pairs[0, index], pairs[1, index]
        if per_track[track] == per_plot[plot] == 1:
            match[track] = plot
        else:
            pairs[0, count], pairs[1, count], gains[count] = track, plot, gains[index]
            count += 1
    return match, pairs[:, :count], gains[:count]


def _renumber(values: Integers) -> tuple[Integers, Integers]:
    """The distinct values, and the place of each value among them."""
    distinct = np.bincount(values).nonzero()[0]
    return distinct, distinct.searchsorted(values)
