"""Decides which plot belongs to which track."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from stages.compiled import compiled
from stages.messages import TRACKING, Floats, Integers
from stages.navigation import Motion
from stages.tactical import clutter, echo, grid, models, overlap
from stages.tactical.beam import Beam
from stages.tactical.tables import Row, Table

DETECTION = 0.8  # the chance that a target gives a plot in a turn
MISS_SCORE = math.log(1 - DETECTION)
EVEN_ODDS_SCORE = 4.0  # at which an unconfirmed track is as likely real as not
LEAST_ODDS = 1e-3
MOST_NEIGHBOURS = 1000  # plots that a track looks at; more than this around it are noise
MOST_CANDIDATES = 16  # plots per track; the best are kept
LARGEST_DENSE = 40_000  # cells; above this the sparse solver is quicker


def associate(tracks: Table, plots: Table, beam: Beam, own: Motion, strays: Floats) -> Integers:
    """Each track's plot, or -1. Plots that must wait for a track are marked as wanted.

    Tracks that are not ready take part, so that a ready one cannot take their plots.
    """
    pairs, gains = _gate(tracks, plots, beam, own, strays)
    match, rivals, gains = _match_unrivalled(pairs, gains, len(tracks), len(plots))
    if len(gains):
        winners, prizes = best_pairs(rivals[0], rivals[1], gains)
        match[winners] = prizes
    return match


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
def _gate(tracks: Table, plots: Table, beam: Beam, own: Motion, strays: Floats) -> tuple[Integers, Floats]:
    pairs = np.empty((2, len(tracks) * MOST_CANDIDATES), np.int64)
    gains = np.empty(len(tracks) * MOST_CANDIDATES)
    for track in tracks:
        track.cover, track.cover_distance = -1, 1.0
    if not len(plots):
        return pairs[:, :0], gains[:0]
    overlap.shade(tracks, plots, own, beam.time_s)
    cells, found = grid.index(plots), np.empty(MOST_NEIGHBOURS, np.int64)
    earliest_s = beam.time_s
    for plot in plots:
        earliest_s = min(earliest_s, plot.time_s)

    count = 0
    for number, track in enumerate(tracks):
        if track.due > beam.phase + 0.5 and not track.misses:
            continue
        north, east = models.position(track, beam.time_s)
        first = count
        for place in range(grid.search(cells, north, east, _radius(track, earliest_s, beam.time_s), found)):
            index = found[place]
            plot = plots[index]
            late = is_late(track, plot, beam)
            if track.status == TRACKING and not late and plot.phase <= track.due + 0.5:
                overlap.note(track, number, plot, index)
            gain = _gain(track, plot, beam, strays)
            if not (track.ready or late) and (gain > 0 or track.cover == index or plot.parent == number):
                plot.wanted = True
            if gain <= 0:
                continue
            slot = count
            if count - first < MOST_CANDIDATES:
                count += 1
            else:
                slot = first
                for other in range(first, count):
                    slot = other if gains[other] < gains[slot] else slot
                if gains[slot] > gain:
                    continue
            pairs[0, slot], pairs[1, slot], gains[slot] = number, index, gain
    return pairs[:, :count], gains[:count]


@compiled
def _radius(track: Row, earliest_s: float, latest_s: float) -> float:
    """How far from the track's latest position its plot can lie."""
    noise = (1 + echo.WILD_VARIANCE) * max(track.variance[0], track.variance[1])
    noise += max(track.guess[0], track.guess[1])
    run = math.sqrt(track.state[2] ** 2 + track.state[3] ** 2) * (latest_s - earliest_s)
    return float(models.reach(track, latest_s, noise) + run + max(track.extent[0], track.extent[1]))


@compiled
def _gain(track: Row, plot: Row, beam: Beam, strays: Floats) -> float:
    """How much better the plot is explained by the track than by clutter; 0 rules the pair out."""
    if is_late(track, plot, beam):
        if not track.misses or plot.phase < track.passed - 0.5:
            return 0.0
    elif plot.phase > track.due + 0.5:
        return 0.0
    usual, wild = models.likelihood(track, plot)
    if usual + wild == 0:
        return 0.0
    confirmed = track.status == TRACKING
    seen = DETECTION if confirmed else DETECTION / (1 + math.exp(EVEN_ODDS_SCORE - track.score))
    odds = seen / (1 - seen) * (usual + wild) / clutter.density(strays, track, plot)
    if not confirmed and odds < LEAST_ODDS and not track.manual:
        return 0.0
    # A young track may try a poor plot; a confirmed one is better off coasting.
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
