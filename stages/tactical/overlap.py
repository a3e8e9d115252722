"""Echoes that are not one to a vessel: merged, split, or mirrored behind a near one."""

import math

from stages.compiled import compiled
from stages.messages import TRACKING, Integers
from stages.navigation import Motion
from stages.tactical import echo, models
from stages.tactical.beam import own_position
from stages.tactical.tables import SOUND_QUALITY, UNDER_WAY, Row, Table

LEAST_MERGING_PLOTS = 4  # a younger track is more likely a fragment than a second vessel
MERGE_ERRORS = 2.0
SPLIT_SHRINK = 0.85  # so that parts which stay apart become two targets in the end
OWN_PLOT_LEAD = 0.3  # a plot this far from midway, as a share of the way, belongs to one alone
GHOSTING_RANGE_M = 250.0  # a vessel this near returns the pulse more than once
FARTHEST_GHOST_M = 1000.0
LEAST_GHOSTING_BREADTH_M = 30.0  # and a nearer echo is own ship's, or the transmitter's


@compiled
def note(track: Row, track_number: int, plot: Row, plot_number: int) -> None:
    """Mark a plot that lies within a confirmed track's echo, and a track that could hide in the plot."""
    north, east = models.position(track, plot.time_s)
    apart = echo.offsets(plot, plot.north_m - north, plot.east_m - east)
    within = hidden = 0.0
    for axis in range(2):
        within += (2 * apart[axis] / track.extent[axis]) ** 2
        room = (track.extent[axis] + plot.extent[axis]) / 2 + MERGE_ERRORS * math.sqrt(track.variance[axis])
        hidden += (apart[axis] / room) ** 2
    if within < 1:
        plot.fragment, plot.parent = True, track_number
    if hidden < track.cover_distance and track.hits >= LEAST_MERGING_PLOTS and track.quality > SOUND_QUALITY:
        track.cover, track.cover_distance = plot_number, hidden


@compiled
def share(tracks: Table, plots: Table, match: Integers) -> None:
    """Let a track with no plot share the one that covers it, with the confirmed track that has it.

    The plot may lie anywhere between the two, so only its offset from that line says anything. Each
    is moved by that offset, which keeps them from being drawn together.
    """
    for number, track in enumerate(tracks):
        track.merged = False
        if match[number] >= 0:
            plots[match[number]].owner = number
    for number, track in enumerate(tracks):
        if match[number] >= 0 or track.cover < 0:
            continue
        plot = plots[track.cover]
        if plot.owner < 0 or tracks[plot.owner].cover != track.cover:
            if plot.heir < 0:  # a plot midway may be outside both gates
                plot.heir = number
                continue
            partner = plot.heir
        else:
            partner = plot.owner
        other = tracks[partner]
        if not (track.ready or other.ready):
            continue
        if plot.owner >= 0 and plot.owner != partner:
            if tracks[plot.owner].status == TRACKING:
                continue
            match[plot.owner], plot.owner = -1, partner
        north, east = models.position(track, plot.time_s)
        other_north, other_east = models.position(other, plot.time_s)
        line_north, line_east = other_north - north, other_east - east
        off_north, off_east = plot.north_m - north, plot.east_m - east
        along = (off_north * line_north + off_east * line_east) / (line_north**2 + line_east**2 + 1e-9)
        along = max(0.0, min(along, 1.0))
        errors = track.variance[0] + track.variance[1]
        clear = abs(along - 0.5) > OWN_PLOT_LEAD and line_north**2 + line_east**2 > MERGE_ERRORS**2 * errors
        for each in (number, partner):
            sharer = tracks[each]
            sharer.leads, sharer.ready = (along < 0.5) == (each == number), True
            sharer.merged = not (clear and sharer.leads and each == plot.owner)
            sharer.eclipsed = (clear and not sharer.leads) or sharer.headway != UNDER_WAY
            sharer.shift[0], sharer.shift[1] = off_north - along * line_north, off_east - along * line_east
            match[each] = track.cover


@compiled
def join(tracks: Table, plots: Table, match: Integers) -> None:
    """Add the spare parts of a split echo to the part that its track was given."""
    for part in plots:
        if part.parent < 0 or part.owner >= 0 or match[part.parent] < 0:
            continue
        track, whole = tracks[part.parent], plots[match[part.parent]]
        if not track.ready or track.merged or track.hidden or whole.parent != part.parent:
            continue
        apart = echo.offsets(whole, part.north_m - whole.north_m, part.east_m - whole.east_m)
        along, across = _widen(track, whole, part, 0, apart[0]), _widen(track, whole, part, 1, apart[1])
        whole.north_m += along * whole.cosine - across * whole.sine
        whole.east_m += along * whole.sine + across * whole.cosine
        whole.length_m, whole.label, part.used = math.nan, -1, True


@compiled
def _widen(track: Row, whole: Row, part: Row, axis: int, apart: float) -> float:
    """Stretch `whole` over both parts, and return how far its middle moves."""
    low = min(-whole.extent[axis] / 2, apart - part.extent[axis] / 2)
    high = max(whole.extent[axis] / 2, apart + part.extent[axis] / 2)
    whole.extent[axis] = max(whole.extent[axis], min(high - low, SPLIT_SHRINK * track.extent[axis]))
    return float(low + high) / 2


@compiled
def shade(tracks: Table, plots: Table, own: Motion, time_s: float) -> None:
    """Mark the plots that lie behind a near vessel."""
    own_north, own_east = own_position(own, time_s)
    for track in tracks:
        north, east = models.position(track, time_s)
        north, east = north - own_north, east - own_east
        if (
            track.status == TRACKING
            and LEAST_GHOSTING_BREADTH_M**2 < north**2 + east**2 < GHOSTING_RANGE_M**2
        ):
            breadth = max(track.extent[1], LEAST_GHOSTING_BREADTH_M)
            for plot in plots:
                along, across = echo.offsets(plot, north, east)
                if 0 < 1.5 * along < plot.range_m < FARTHEST_GHOST_M and abs(across) < breadth / 2:
                    plot.shadowed = True
