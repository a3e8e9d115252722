"""One cycle of the tracker, for the tracks that the beam is passing."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from stages.common.rows import Row, Table
from stages.compiled import compiled
from stages.messages import ACQUIRING, LOST, TRACKING, UNDECIDED, UNDER_WAY, Floats, Integers
from stages.navigation import Motion
from stages.tactical.tracking import association, compass, echo, existence, ghosts, imm, motion_state, resolution, voting
from stages.tactical.tracking.antenna import Beam, own_place
from stages.tactical.tracking.clutter import Stray
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import NOBODY, Plot, locate
from stages.tactical.tracking.track import Track

# In turns: how far past a track's echo the beam goes before the track is updated, and how long a plot waits.
SHORTEST_WAIT, LONGEST_WAIT, PLOT_WAIT = 5 / 360, 22 / 360, 0.35
REPORTED, ENDED = 0.5, 0.01  # probabilities of existence
MERGED_COASTS = 3  # a track outlasts this many times more turns within another's echo than unseen
STRAY = Stray.dtype


class Rules(NamedTuple):
    confirm_plots: int
    coast_turns: int


class Tally(Row):
    compass: compass.Compass
    tracks: int
    last_id: int
    targets: int
    plots_over_capacity: int
    errors: echo.Errors  # of this radar's plots, for a new track


@compiled
def cycle(
    table: Table,
    evidence: Floats,
    tally: Tally,
    plots: Table,
    beam: Beam,
    own: Motion,
    rules: Rules,
    p: Parameters,
) -> tuple[Table, int, Table]:
    """`plots` are in the order of range. Returns the tracks to report, how many plots wait on, and the strays."""
    tracks = table[: tally.tracks]
    locate(plots, own)
    rows, near = _predict(tracks, tally, plots, beam, own, p)
    resolution.join_parts(tracks, rows, plots, near)
    pairs, firsts = association.gate(tracks, rows, plots, near, p)
    association.associate(pairs, firsts, len(plots))
    reports = _update(tracks, evidence, tally, rows, plots, pairs, firsts, beam, own, rules, p)
    _end(tracks, evidence, tally, rows)
    waiting, strays = _start(table, evidence, tally, plots, beam, p)
    return reports, waiting, strays


@compiled
def _predict(
    tracks: Table, tally: Tally, plots: Table, beam: Beam, own: Motion, p: Parameters
) -> tuple[Integers, Integers]:
    """The rows of the tracks that the beam has come near, and the span of the plots near each in range."""
    rows, near, count = np.empty(len(tracks), np.int64), np.empty((len(tracks), 2), np.int64), 0
    before, deepest_m = np.empty(1, tracks.dtype), 0.0
    for plot in plots:
        deepest_m = max(deepest_m, plot.extent.real)
    for row, track in enumerate(tracks):
        if not (track.predicted or _schedule(track, beam, own)):
            continue
        if not track.predicted:
            before[0], track.predicted = track, True
            wander = echo.wander(track.echo, compass.wander_rad(tally.compass, p), p)
            imm.predict(track.imm, track.due_s, echo.hull_m(track.echo), wander, p, before[0].imm)
            existence.predict(track.existence, p)
        range_m, reach = abs(track.imm.place - own_place(own, track.due_s)), association.reach_m(track, p)
        wait = min(SHORTEST_WAIT + reach.imag / (range_m + 1) / math.tau, LONGEST_WAIT)
        wait += min(track.echo.extent.imag / (range_m + 1) / math.tau, 0.4) / 2
        track.ready = beam.whole_scan or beam.phase >= track.due + wait
        reach_m = (
            reach.real + (track.echo.extent.real + deepest_m) / 2 + reach.imag**2 / (range_m + reach.imag)
        )
        near[count, 0] = np.searchsorted(plots.range_m, range_m - reach_m)
        near[count, 1] = np.searchsorted(plots.range_m, range_m + reach_m)
        rows[count], count = row, count + 1
    return rows[:count], near[:count]


@compiled
def _schedule(track: Track, beam: Beam, own: Motion) -> bool:
    """Work out when the beam passes the track next. Returns whether that is soon."""
    if beam.whole_scan:
        track.due, track.due_s = beam.phase, beam.time_s
        return True
    if beam.phase < track.passed + 0.5 - LONGEST_WAIT:
        return False
    time_s = beam.time_s + (track.passed + 1 - beam.phase) * beam.period_s
    bearing = cmath.phase(imm.place_at(track.imm, time_s) - own_place(own, time_s)) / math.tau
    track.due = track.passed + 0.5 + (bearing - track.passed + 0.5) % 1
    track.due_s = beam.time_s + (track.due - beam.phase) * beam.period_s
    return bool(beam.phase >= track.due - LONGEST_WAIT)


@compiled
def _update(
    tracks: Table,
    evidence: Floats,
    tally: Tally,
    rows: Integers,
    plots: Table,
    pairs: Table,
    firsts: Integers,
    beam: Beam,
    own: Motion,
    rules: Rules,
    p: Parameters,
) -> Table:
    shared = resolution.share_merged(tracks, rows, plots, pairs, firsts, p)
    for number, row in enumerate(rows):
        if shared[number] >= 0 and not tracks[row].ready:
            plots[pairs[shared[number]].plot].awaited = True
    reports, count = np.empty(len(rows), tracks.dtype), 0
    for number, row in enumerate(rows):
        track, merged = tracks[row], shared[number]
        if not track.ready or (merged >= 0 and plots[pairs[merged].plot].awaited):
            continue
        track.passed, track.predicted = track.due, False
        if merged >= 0:
            imm.update(track.imm, pairs[merged : merged + 1], p)
            track.merged = 1 if pairs[merged].measurement.probability else track.merged + 1
            plots[pairs[merged].plot].explained = plots[pairs[merged].plot].taken = 1.0
        else:
            _take(track, evidence[row], tally, plots, pairs[firsts[number] : firsts[number + 1]], p)
        track.motion = motion_state.judge(track.motion, track.imm, track.due_s - track.born_s, p)
        if existence.of_target(track.existence) > 0.3 and (track.status != TRACKING or track.hits < p.ghost_plots):
            track.judged += 1
            track.ghost += (ghosts.is_ghost(track, tracks, own, p) - track.ghost) / min(track.judged, p.ghost_memory)
        if _review(track, tally, beam, rules, p):
            reports[count], count = track, count + 1
    for plot in plots:
        if plot.within != NOBODY:
            plot.is_part = True  # a part of a known echo starts no track
    return reports[:count]


@compiled
def _take(track: Track, evidence: Floats, tally: Tally, plots: Table, pairs: Table, p: Parameters) -> None:
    detected, best = 0.0, 0
    for index, pair in enumerate(pairs):
        detected += pair.probability
        best = index if pair.probability > pairs[best].probability else best
    exists = existence.update(track.existence, detected, p)
    for pair in pairs:
        pair.measurement.probability = pair.probability / exists
        plots[pair.plot].explained = min(plots[pair.plot].explained + pair.probability, 1.0)
        if p.mode < 0.5 or plots[pair.plot].fixed or (track.motion == UNDER_WAY and track.status == TRACKING):
            plots[pair.plot].taken += pair.measurement.probability * existence.of_target(track.existence)
    if track.status == TRACKING and detected > 0.9:
        compass.learn(tally.compass, track, pairs[best].measurement, plots[pairs[best].plot], p)
    imm.update(track.imm, pairs, p)
    track.merged = 0
    if detected / exists < 0.5:
        track.misses += 1
        return
    plot = plots[pairs[best].plot]
    if not track.hits:  # the operator's aim says nothing about motion
        _begin(track, plot, tally, p)
    else:
        echo.learn(track.echo, plot, tally.errors, existence.of_target(track.existence), p)
    track.hits, track.misses = track.hits + 1, 0
    track.passed, track.due_s = plot.phase, plot.time_s
    track.existence.log_crowding += (math.log(p.clutter * plot.clutter / association.births(plot, p)) - track.existence.log_crowding) / min(track.hits, 6)
    track.ashore += (plot.ashore - track.ashore) / min(track.hits, p.memory_plots)
    voting.vote(track, evidence, plot)


@compiled
def _review(track: Track, tally: Tally, beam: Beam, rules: Rules, p: Parameters) -> bool:
    """Confirm the track, or end it. Returns whether it is to be reported."""
    probability = existence.of_target(track.existence)
    moves = track.motion == UNDER_WAY and (track.id > 0 or echo.has_left(track.echo, track.origin, track.imm.place, p))
    is_land = ((track.ashore > 0.5 and not moves) or track.ghost > 0.5) and not track.manual
    if track.misses > rules.coast_turns or track.merged > min(p.merged_coasts * rules.coast_turns, track.hits):
        track.status = LOST
    elif track.manual:
        track.existence.visible += max(REPORTED - probability - track.existence.spike, 0.0)
    elif probability < (p.ended if track.id else p.least) or (is_land and track.id):
        track.status = LOST
    sure = probability >= p.confirmation and track.hits >= rules.confirm_plots
    if track.status == ACQUIRING and sure and not is_land:
        track.status = TRACKING
        tally.targets += 1
    shown = track.status != LOST and probability >= REPORTED and not is_land
    if shown and not track.id and beam.time_s >= track.silent_until_s:
        track.id = tally.last_id = tally.last_id + 1
    return track.id > 0


@compiled
def _end(tracks: Table, evidence: Floats, tally: Tally, rows: Integers) -> None:
    for row in rows[::-1]:
        if tracks[row].status == LOST:
            tally.tracks -= 1
            tracks[row] = tracks[tally.tracks]
            for label in range(evidence.shape[1]):
                evidence[row, label] = evidence[tally.tracks, label]


@compiled
def _start(table: Table, evidence: Floats, tally: Tally, plots: Table, beam: Beam, p: Parameters) -> tuple[int, Table]:
    """Start tracks from the plots that the beam has left well behind, and move up those that wait."""
    waiting, strays, count = 0, np.empty(len(plots), STRAY), 0
    for plot in plots:
        if beam.phase < plot.phase + PLOT_WAIT and not beam.whole_scan:
            if plot.taken < 1 - ENDED:
                plots[waiting], waiting = plot, waiting + 1
            continue
        if plot.taken < 0.5:
            stray, count = strays[count], count + 1
            stray.range_m, stray.offset, stray.strength = plot.range_m, plot.range_m * plot.direction, plot.strength
        if plot.explained < 0.5 and not plot.is_part and association.births(plot, p) > p.least * p.clutter * plot.clutter:
            if tally.tracks == len(table):
                tally.plots_over_capacity += 1
            else:
                start_track(table[tally.tracks], plot, tally, p)
                voting.vote(table[tally.tracks - 1], evidence[tally.tracks - 1], plot)
    return waiting, strays[:count]


@compiled
def start_track(track: Track, plot: Plot, tally: Tally, p: Parameters) -> None:
    tally.tracks += 1
    track.id, track.status, track.hits, track.misses, track.merged = 0, ACQUIRING, 1, 0, 0
    track.manual, track.silent_until_s, track.ashore = False, -math.inf, plot.ashore
    track.passed, track.due_s, track.predicted = plot.phase, plot.time_s, False
    track.ghost, track.judged = 0.0, 0
    track.label, track.confidence, track.voters = -1, math.nan, 0.0
    existence.start(track.existence, 1 - plot.explained, association.births(plot, p), p.clutter * plot.clutter, p)
    _begin(track, plot, tally, p)


@compiled
def _begin(track: Track, plot: Plot, tally: Tally, p: Parameters) -> None:
    track.motion, track.born_s, track.origin = UNDECIDED, plot.time_s, plot.place
    echo.start(track.echo, plot, tally.errors, p)
    imm.start(
        track.imm, plot.time_s, plot.place, echo.noise(track.echo, plot, p), echo.wander(track.echo, compass.wander_rad(tally.compass, p), p), p
    )
