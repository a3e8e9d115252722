"""Plots as the tracker takes them."""

import cmath
import math

import numpy as np

from stages.common.rows import Row, Table
from stages.compiled import compiled
from stages.messages import Floats, Integers, Plots
from stages.navigation import Motion
from stages.tactical.tracking.antenna import Beam, own_place

# For plots that come without them:
USUAL_EXTENT_M, USUAL_WIDTH_DEG = 20.0, 6.0
NOBODY, SEVERAL = -1, -2


class Plot(Row):
    time_s: float
    phase: float
    range_m: float
    direction: complex  # a unit vector from the antenna
    place: complex  # by the latest fix
    extent: complex  # along + i across the beam
    has_extent: bool
    strength: float
    length_m: float
    clutter: float
    clipped: bool
    doppler: bool
    ashore: bool
    fixed: bool
    label: int
    confidence: float
    explained: float  # the probability that it belongs to a track that has been updated
    taken: float  # and to a target that moves, or is fixed
    is_part: bool  # of a confirmed track's echo
    # For one cycle:
    within: int  # the confirmed track whose echo it touches; or NOBODY, or SEVERAL
    awaited: bool  # by a confirmed track that the beam is not yet past


def measure(plots: Plots, bearing_deg: Floats, label: Integers, confidence: Floats, beam: Beam) -> Table:
    """The plots that can be tracked."""
    numbers = plots.time_s, plots.range_m, bearing_deg, plots.depth_m, plots.width_deg, plots.length_m
    flags = plots.land, plots.clipped, plots.doppler, plots.ashore, plots.fixed
    columns = np.array((*numbers, plots.strength, plots.clutter, label, confidence, *flags), float)
    table = np.zeros(len(plots), Plot.dtype)
    return table[: _fill(table, columns, beam)]


@compiled
def _fill(table: Table, columns: Floats, beam: Beam) -> int:
    count = 0
    for index in range(len(table)):
        time_s, range_m, bearing_deg, depth_m, width_deg, length_m = columns[:6, index]
        strength, clutter, label, confidence, land, clipped, doppler, ashore, fixed = columns[6:, index]
        if land or not math.isfinite(time_s + range_m + bearing_deg):
            continue
        plot, count = table[count], count + 1
        plot.time_s, plot.range_m, plot.direction = (
            time_s,
            range_m,
            cmath.rect(1.0, math.radians(bearing_deg)),
        )
        plot.has_extent = math.isfinite(depth_m + width_deg)
        if plot.has_extent:
            plot.extent = complex(depth_m, range_m * math.radians(width_deg))
        else:
            plot.extent = complex(
                USUAL_EXTENT_M, max(USUAL_EXTENT_M, range_m * math.radians(USUAL_WIDTH_DEG))
            )
        # Its bearing gives the fraction of the phase exactly, and its time gives the whole turns.
        timed = beam.phase - (beam.time_s - time_s) / beam.period_s
        plot.phase = beam.phase if beam.whole_scan else bearing_deg / 360 + round(timed - bearing_deg / 360)
        plot.strength, plot.length_m = strength if strength > 0 else 1.0, length_m
        plot.clutter = clutter if clutter > 0 else 0.0
        plot.clipped, plot.doppler, plot.ashore = clipped != 0, doppler != 0, ashore != 0
        plot.fixed = fixed != 0
        plot.label, plot.confidence = int(label) if confidence > 0 else -1, confidence
    return count


@compiled
def locate(plots: Table, own: Motion) -> None:
    for plot in plots:
        plot.place = own_place(own, plot.time_s) + plot.range_m * plot.direction
        plot.within, plot.awaited = NOBODY, False
