"""One cycle of the tracker, for the tracks that the beam is passing."""

import cmath
import math

import numpy as np

from stages.common.rows import Row, Table
from stages.compiled import compiled
from stages.messages import ACQUIRING, LOST, TRACKING, UNDECIDED, UNDER_WAY, Floats, Integers
from stages.navigation import Motion
from stages.tactical.tracking import (
    association,
    compass,
    echo,
    existence,
    imm,
    motion_state,
    resolution,
    status,
    voting,
)
from stages.tactical.tracking.antenna import Beam, own_place
from stages.tactical.tracking.clutter import Stray
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import NOBODY, Plot, locate
from stages.tactical.tracking.status import Rules
from stages.tactical.tracking.track import Track

# In turns: how far past a track's echo the beam goes before the track is updated, and how long a plot waits.
SHORTEST_WAIT, LONGEST_WAIT, PLOT_WAIT = 5 / 360, 22 / 360, 0.35
TAKEN = 0.99  # a plot that is a target's with this probability waits no longer
STRAY = Stray.dtype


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
    """`plots` are in the order of range. Returns the tracks to report, the count that wait on, and strays."""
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
            wander = echo.wander(track.echo, compass.wander_rad(tally.compass), p)
            imm.predict(track.imm, track.due_s, echo.hull_m(track.echo), wander, p, before[0].imm)
            existence.predict(track.existence, p)
        range_m, reach = abs(track.imm.place - own_place(own, track.due_s)), association.reach_m(track, p)
        wait = min(SHORTEST_WAIT + reach.imag / (range_m + 1) / math.tau, LONGEST_WAIT)
        wait += min(track.echo.extent.imag / (range_m + 1) / math.tau, 0.4) / 2
        track.ready = beam.whole_scan or beam.phase >= track.due + wait
        reach_m = (
            reach.real + (track.echo.extent.real + deepest_m) / 2 + reach.imag**2 / (range_m + reach.imag)
        )
        near[count, 0] = np.searchsorted(plots["range_m"], range_m - reach_m)
        near[count, 1] = np.searchsorted(plots["range_m"], range_m + reach_m)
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
            imm.update(track.imm, pairs[merged : merged + 1])
            existence.update(
                track.existence,
                max(pairs[merged].measurement.probability, existence.detection(track.existence, p)),
                p,
            )
            track.merged = 1 if pairs[merged].measurement.probability else track.merged + 1
            plots[pairs[merged].plot].explained = plots[pairs[merged].plot].taken = 1.0
        else:
            _take(track, evidence[row], tally, plots, pairs[firsts[number] : firsts[number + 1]], p)
        track.motion = motion_state.judge(track.motion, track.imm, track.due_s - track.born_s, p)
        before = track.status
        if (
            status.review(track, tracks, own, rules, p)
            and not track.id
            and beam.time_s >= track.silent_until_s
        ):
            track.id = tally.last_id = tally.last_id + 1
        tally.targets += before == ACQUIRING and track.status == TRACKING
        if track.id:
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
    moves = track.motion == UNDER_WAY and track.status == TRACKING
    for pair in pairs:
        plot, pair.measurement.probability = plots[pair.plot], pair.probability / exists
        plot.explained = min(plot.explained + pair.probability, 1.0)
        if moves or plot.fixed:  # what lies still and does not last is clutter, whatever its track believes
            plot.taken += pair.measurement.probability * existence.of_target(track.existence)
    if track.status == TRACKING and detected > 0.9:
        compass.learn(tally.compass, track, pairs[best].measurement, plots[pairs[best].plot])
    imm.update(track.imm, pairs)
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
    existence.learn_crowding(track.existence, association.births(plot, p), plot.clutter, track.hits)
    track.ashore += (plot.ashore - track.ashore) / min(track.hits, echo.TRACK_PLOTS)
    voting.vote(track, evidence, plot)


@compiled
def _end(tracks: Table, evidence: Floats, tally: Tally, rows: Integers) -> None:
    for row in rows[::-1]:
        if tracks[row].status == LOST:
            tally.tracks -= 1
            tracks[row] = tracks[tally.tracks]
            for label in range(evidence.shape[1]):
                evidence[row, label] = evidence[tally.tracks, label]


@compiled
def _start(
    table: Table, evidence: Floats, tally: Tally, plots: Table, beam: Beam, p: Parameters
) -> tuple[int, Table]:
    """Start tracks from the plots that the beam has left well behind, and move up those that wait."""
    waiting, strays, count = 0, np.empty(len(plots), STRAY), 0
    for plot in plots:
        if beam.phase < plot.phase + PLOT_WAIT and not beam.whole_scan:
            if plot.taken < TAKEN:
                plots[waiting], waiting = plot, waiting + 1
            continue
        if plot.taken < 0.5:
            stray, count = strays[count], count + 1
            stray.range_m, stray.offset, stray.strength = (
                plot.range_m,
                plot.range_m * plot.direction,
                plot.strength,
            )
        if (
            plot.explained < 0.5
            and not plot.is_part
            and association.births(plot, p) > status.KEPT * plot.clutter
        ):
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
    track.ghost, track.tests = 0.0, 0
    track.label, track.confidence, track.voters = -1, math.nan, 0.0
    existence.start(track.existence, 1 - plot.explained, association.births(plot, p), plot.clutter, p)
    _begin(track, plot, tally, p)


@compiled
def _begin(track: Track, plot: Plot, tally: Tally, p: Parameters) -> None:
    track.motion, track.born_s, track.origin = UNDECIDED, plot.time_s, plot.place
    echo.start(track.echo, plot, tally.errors, p)
    wander = echo.wander(track.echo, compass.wander_rad(tally.compass), p)
    imm.start(track.imm, plot.time_s, plot.place, echo.noise(track.echo, plot, p), wander, p)
