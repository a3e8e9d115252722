"""Echoes are not one to a target: a large ship breaks into parts, and ships in company merge."""

import math

import numpy as np

from stages.common.rows import Table
from stages.compiled import compiled
from stages.messages import AT_REST, TRACKING, Integers
from stages.tactical.tracking import echo, imm
from stages.tactical.tracking.association import is_due, measure
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import NOBODY, SEVERAL, Plot
from stages.tactical.tracking.track import Track

MERGED_DOUBT = 3.0  # the edge of a merged echo is a worse guide than the centre of her own


@compiled
def join_parts(tracks: Table, rows: Integers, plots: Table, near: Integers) -> None:
    """Make one plot of those that touch the echo of one confirmed track, and of no other."""
    for number, row in enumerate(rows):
        track = tracks[row]
        for plot in plots[near[number, 0] : near[number, 1]]:
            if _covers(plot, track):
                plot.within = row if plot.within == NOBODY else SEVERAL
    for number, row in enumerate(rows):
        main, centre, strength = -1, 0j, 0.0
        for index in range(near[number, 0], near[number, 1]):
            plot = plots[index]
            if plot.within == row and tracks[row].motion == AT_REST and not plot.fixed:
                plot.within = NOBODY  # it is passing her
            if plot.within == row and plot.explained < 0.5 and tracks[row].ready:
                centre, strength = centre + plot.strength * plot.place, strength + plot.strength
                if main < 0 or plot.strength > plots[main].strength:
                    main, index = index, main
                if index >= 0:
                    plots[index].explained = plots[index].taken = 1.0
        if main >= 0 and strength > plots[main].strength:
            # It keeps the extent of its main part, so parts that stay apart become targets of their own.
            plots[main].place, plots[main].strength, plots[main].length_m = (
                centre / strength,
                strength,
                math.nan,
            )


@compiled
def share_merged(
    tracks: Table, rows: Integers, plots: Table, pairs: Table, firsts: Integers, p: Parameters
) -> Integers:
    """For each track, the pair by which it shares a plot with another, or -1.

    Such a track is measured by the edges of the merged echo that are hers, so they are not drawn together.
    """
    shared, sharers = np.full(len(rows), -1), np.zeros(len(plots), np.int64)
    owners, owned = np.zeros(len(plots), np.int64), np.full(len(plots), -1.0)
    low, high = np.zeros((2, len(plots)), np.complex128)
    for number, row in enumerate(rows):
        track, elsewhere = tracks[row], 0.0
        for index in range(firsts[number], firsts[number + 1]):
            plot = plots[pairs[index].plot]
            if shared[number] < 0 and plot.has_extent and plot.within == SEVERAL and _covers(plot, track):
                shared[number] = index
            else:
                elsewhere += pairs[index].probability
        if elsewhere > 0.5:
            shared[number] = -1
        if shared[number] >= 0:
            index = pairs[shared[number]].plot
            near, far = _edges(track, plots[index])
            if pairs[shared[number]].probability > owned[index]:
                owners[index], owned[index] = row, pairs[shared[number]].probability
            if sharers[index]:
                near = complex(min(near.real, low[index].real), min(near.imag, low[index].imag))
                far = complex(max(far.real, high[index].real), max(far.imag, high[index].imag))
            low[index], high[index], sharers[index] = near, far, sharers[index] + 1
    for number, row in enumerate(rows):
        if shared[number] < 0:
            continue
        track, pair = tracks[row], pairs[shared[number]]
        plot, (near, far) = plots[pair.plot], _edges(track, plots[pair.plot])
        first, last = low[pair.plot], high[pair.plot]
        alone = abs(plot.extent - tracks[owners[pair.plot]].echo.extent)
        if not (abs(plot.extent - (last - first)) < alone and sharers[pair.plot] > 1):
            pair.measurement.probability = 0.0  # she is hidden in the owner's echo
            shared[number] = -1 if row == owners[pair.plot] else shared[number]
            continue
        growth = (plot.extent - (last - first)) / 2
        sides = complex(
            int(far.real == last.real) - int(near.real == first.real),
            int(far.imag == last.imag) - int(near.imag == first.imag),
        )
        shift = complex(sides.real * growth.real, sides.imag * growth.imag) - (first + last) / 2
        measure(track, plot, track.imm.place + shift * plot.direction, pair.measurement, MERGED_DOUBT, p)
        shows = (
            near.real == first.real
            or near.imag == first.imag
            or far.real == last.real
            or far.imag == last.imag
        )
        pair.measurement.probability = 1.0 * shows
    return shared


@compiled
def _covers(plot: Plot, track: Track) -> bool:
    if track.status != TRACKING or not is_due(track, plot):
        return False
    return echo.touches(track.echo, imm.place_at(track.imm, plot.time_s), plot)


@compiled
def _edges(track: Track, plot: Plot) -> tuple[complex, complex]:
    """Two corners of the track's predicted echo, from the plot's centre."""
    centre = (imm.place_at(track.imm, plot.time_s) - plot.place) * plot.direction.conjugate()
    return centre - track.echo.extent / 2, centre + track.echo.extent / 2
