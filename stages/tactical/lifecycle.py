"""The birth, confirmation, class and loss of tracks."""

import math
from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats, Integers
from stages.tactical import kalman
from stages.tactical.association import DETECTION, is_late
from stages.tactical.beam import Beam
from stages.tactical.measurement import clutter_cell
from stages.tactical.tables import ACQUIRING, LOST, TRACKING, Row, Table

# Clutter reaches a score of s in less than one track out of exp(s).
REPORT_SCORE = 3.5
CONFIRM_SCORE = 9.0
LEAST_SCORE = -8.0
MISS_SCORE = math.log(1 - DETECTION)
NON_VESSEL_EXTRA_PLOTS = 2
UNCONFIRMED_COAST_TURNS = 5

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
    last_id: int,
) -> tuple[Table, Flags, int, int, int]:
    """Give each ready track its plot or a miss, and close the gaps that lost tracks leave.

    Returns copies of the tracks to report, which plots were used, how many tracks are left,
    how many were confirmed, and the last id given out.
    """
    reports = np.empty_like(tracks)
    used = np.zeros(len(plots), np.bool_)
    reported = confirmed = 0
    for index, track in enumerate(tracks):
        found = match[index]
        if found >= 0 and is_late(track, plots[found], beam):
            track.score -= MISS_SCORE
            _hit(track, evidence[index], plots[found])
            used[found] = True
            continue
        if not track.ready:
            continue
        if found >= 0:
            _hit(track, evidence[index], plots[found])
            used[found] = True
        else:
            track.passed = track.due
            track.misses += 1
            track.score += MISS_SCORE

        status = _status(track, rules)
        confirmed += status == TRACKING and track.status != TRACKING
        track.status = status
        if not track.id and status != LOST and track.score >= REPORT_SCORE:
            last_id += 1
            track.id = last_id
        if track.id:
            reports[reported] = track
            reported += 1
    return reports[:reported], used, _remove_lost(tracks, evidence), confirmed, last_id


@compiled
def start(
    free: Table, evidence: Floats, plots: Table, used: Flags, wanted: Flags, strays: Floats
) -> tuple[int, int, int]:
    """Start tracks in the free rows from plots that no track wants, and move the waiting plots up.

    Returns how many plots started a track, found no room, and wait on.
    """
    started = refused = waiting = 0
    for index, plot in enumerate(plots):
        if used[index]:
            continue
        if wanted[index]:
            plots[waiting] = plot
            waiting += 1
            continue
        strays[clutter_cell(plot)] += 1
        if started == len(free):
            refused += 1
            continue
        track = free[started]
        kalman.start(track, plot)
        track.id, track.status, track.score, track.hits, track.misses = 0, ACQUIRING, 0.0, 1, 0
        track.passed, track.width = plot.phase, plot.width
        track.label, track.confidence, track.voters = -1, math.nan, 0.0
        evidence[started] = 0.0
        _vote(track, evidence[started], plot)
        started += 1
    return started, refused, waiting


@compiled
def _hit(track: Row, evidence: Floats, plot: Row) -> None:
    track.score += math.log(DETECTION * kalman.likelihood(track, plot) / plot.clutter)
    kalman.update(track, plot)
    track.hits += 1
    track.misses = 0
    track.passed, track.due_s = plot.phase, plot.time_s
    track.width = max(plot.width, WIDTH_FADE * track.width)
    _vote(track, evidence, plot)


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
def _status(track: Row, rules: Rules) -> int:
    coast_turns = rules.coast_turns if track.status == TRACKING else UNCONFIRMED_COAST_TURNS
    if track.misses > min(track.hits + 1, coast_turns):  # few plots earn little patience
        return LOST
    if track.status == TRACKING:
        return TRACKING
    if track.score < LEAST_SCORE:
        return LOST
    needed = rules.confirm_plots + NON_VESSEL_EXTRA_PLOTS * (0 <= track.label == rules.non_vessel)
    return TRACKING if track.hits >= needed and track.score >= CONFIRM_SCORE else ACQUIRING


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
