"""The birth, confirmation, class and loss of tracks."""

import math
from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import ACQUIRING, LOST, TRACKING, Floats, Integers
from stages.tactical import clutter, echo, headway, models, overlap
from stages.tactical.association import DETECTION, MISS_SCORE, is_late
from stages.tactical.beam import Beam
from stages.tactical.tables import PLOT, Row, Table

# Clutter reaches a score of s in less than one track out of exp(s).
REPORT_SCORE = 3.5
FALSE_TRACKS_PER_TURN = 0.01  # so the score that confirms follows from the count of stray plots
LEAST_SCORE = -6.0
SPARE_SCORE = 8.0  # what a sound track has left after coasting for as long as it may
QUALITY_TURNS = 10
DOUBTFUL_QUALITY = 3.0  # at which a track's plots count half as strays
NON_VESSEL_EXTRA_PLOTS = 2
UNCONFIRMED_COAST_TURNS = 5
MERGED_COASTS = 3  # a track outlasts this many times more turns in another's echo than unseen

WIDTH_FADE = 0.9
CLASS_FADE = 0.98
CLASS_LEAD = 1.5  # how many times the evidence a class needs to displace another


class Rules(NamedTuple):
    confirm_plots: int
    coast_turns: int
    non_vessel: int  # its label


@compiled
def settle(
    tracks: Table,
    evidence: Floats,
    plots: Table,
    match: Integers,
    beam: Beam,
    rules: Rules,
    strays: Floats,
    last_id: int,
) -> tuple[Table, int, int, int]:
    """Give each ready track its plot or a miss, and close the gaps that lost tracks leave.

    Returns copies of the tracks to report, how many tracks are left, how many were confirmed, and
    the last id given out.
    """
    overlap.share(tracks, plots, match)
    overlap.join(tracks, plots, match)
    reports, made_up = np.empty(len(tracks), tracks.dtype), np.empty(1, PLOT)
    confirm_score = math.log(max(clutter.per_turn(strays), 1.0) / FALSE_TRACKS_PER_TURN)
    reported = confirmed = 0
    for index, track in enumerate(tracks):
        found = match[index]
        late = found >= 0 and is_late(track, plots[found], beam)
        if not (track.ready or late):
            continue
        if found < 0:
            _miss(track)
        elif track.merged:
            made_up[0] = plots[found]
            _share(track, made_up[0])
        else:
            track.score -= MISS_SCORE * late
            _hit(track, evidence[index], plots[found], strays, rules)
            track.score = min(
                track.score, max(SPARE_SCORE - rules.coast_turns * MISS_SCORE, confirm_score + 1)
            )
        # A pairing that may be chance must not keep the plot from starting a track of its own.
        if found >= 0 and (track.hits > 2 or track.score >= confirm_score or track.manual):
            plots[found].used = True
        if late:
            continue

        status = _status(track, rules, confirm_score)
        confirmed += status == TRACKING and track.status != TRACKING
        track.status = status
        shown = status != LOST and track.score >= REPORT_SCORE and beam.time_s >= track.silent_until_s
        if shown and not track.id:
            last_id += 1
            track.id = last_id
        if track.id:
            reports[reported] = track
            reported += 1
    return reports[:reported], _remove_lost(tracks, evidence), confirmed, last_id


@compiled
def start(free: Table, evidence: Floats, plots: Table, strays: Floats) -> tuple[int, int, int]:
    """Start tracks in the free rows from plots that no track wants, and move the waiting plots up.

    Returns how many plots started a track, found no room, and wait on.
    """
    started = refused = waiting = 0
    for plot in plots:
        if plot.used:
            continue
        if plot.wanted:
            plots[waiting] = plot
            waiting += 1
        elif plot.fragment:
            continue
        elif started == len(free):
            refused += 1
        else:
            track = free[started]
            track.id, track.status, track.score, track.misses, track.hidden = 0, ACQUIRING, 0.0, 0, 0
            track.manual, track.silent_until_s, track.quality = False, -math.inf, 0.0
            for layer in range(2):
                track.cells[layer, 0] = track.cells[layer, 1] = -1
                track.strays[layer, 0] = track.strays[layer, 1] = 0.0
            track.label, track.confidence, track.voters = -1, math.nan, 0.0
            for label in range(evidence.shape[1]):
                evidence[started, label] = 0.0
            _begin(track, plot)
            clutter.count(strays, track, plot, 1.0)
            _vote(track, evidence[started], plot)
            started += 1
    return started, refused, waiting


@compiled
def _begin(track: Row, plot: Row) -> None:
    track.hits, track.passed, track.width = 1, plot.phase, plot.width
    echo.start(track, plot)
    headway.start(track, plot)
    models.start(track, plot)


@compiled
def _hit(track: Row, evidence: Floats, plot: Row, strays: Floats, rules: Rules) -> None:
    if track.hits:
        usual, wild = models.likelihood(track, plot)
        gain = math.log(DETECTION * (usual + wild) / clutter.density(strays, track, plot))
        gain = max(gain, LEAST_SCORE)  # a joined plot may lie outside the gate
        track.score += gain
        track.quality += (gain + MISS_SCORE * track.misses - (1 + track.misses) * track.quality) / (
            min(track.hits, QUALITY_TURNS) + track.misses
        )
        track.hits += 1
        models.update(track, plot)
        headway.judge(track, plot, gain, 0 <= track.label == rules.non_vessel)
        echo.learn(track, plot)
    else:  # the operator's aim says nothing about motion
        _begin(track, plot)
    clutter.count(strays, track, plot, 1 / (1 + math.exp(min(track.quality - DOUBTFUL_QUALITY, 30.0))))
    track.misses = track.hidden = 0
    track.passed, track.due_s = plot.phase, plot.time_s
    track.width = max(plot.width, WIDTH_FADE * track.width)
    _vote(track, evidence, plot)


@compiled
def _share(track: Row, plot: Row) -> None:
    """Follow a merged echo, whose size and class say nothing of this track. The plot is a copy."""
    north, east = models.position(track, plot.time_s)
    plot.north_m, plot.east_m = north + track.shift[0], east + track.shift[1]
    plot.fixed = plot.doppler = False
    if track.eclipsed:
        models.coast(track, plot.time_s)
    else:
        models.update(track, plot)
    track.hidden = max(track.hidden, 1) if track.leads else track.hidden + 1
    track.misses, track.passed, track.due_s = 0, track.due, plot.time_s


@compiled
def _miss(track: Row) -> None:
    models.coast(track, track.due_s)
    track.passed = track.due
    track.misses += 1
    track.score += MISS_SCORE


@compiled
def _vote(track: Row, evidence: Floats, plot: Row) -> None:
    if not 0 <= plot.label < len(evidence):
        return
    for label in range(len(evidence)):
        evidence[label] *= CLASS_FADE
    evidence[plot.label] += plot.confidence
    track.voters = CLASS_FADE * track.voters + 1
    if track.label < 0 or evidence[plot.label] > CLASS_LEAD * evidence[track.label]:
        track.label = plot.label
    track.confidence = evidence[track.label] / track.voters


@compiled
def _status(track: Row, rules: Rules, confirm_score: float) -> int:
    if track.status == TRACKING or track.manual:
        # Few plots earn little patience.
        patience = rules.coast_turns if track.manual else min(track.hits, rules.coast_turns)
        if track.misses > patience or track.hidden > min(2 * track.hits, MERGED_COASTS * rules.coast_turns):
            return LOST
        if track.status == TRACKING:
            return TRACKING if track.score > 0 or track.manual else LOST
    elif track.score < LEAST_SCORE or track.misses > min(track.hits + 1, UNCONFIRMED_COAST_TURNS):
        return LOST
    needed = rules.confirm_plots + NON_VESSEL_EXTRA_PLOTS * (0 <= track.label == rules.non_vessel)
    return TRACKING if track.hits >= needed and track.score >= confirm_score else ACQUIRING


@compiled
def _remove_lost(tracks: Table, evidence: Floats) -> int:
    count = len(tracks)
    for index in range(count - 1, -1, -1):
        if tracks[index].status == LOST:
            count -= 1
            tracks[index] = tracks[count]
            for label in range(evidence.shape[1]):
                evidence[index, label] = evidence[count, label]
    return count
