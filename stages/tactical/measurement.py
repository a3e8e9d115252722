"""Plots as the filter takes them: a position, an extent, and a first guess at the noise."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Classified, Floats, Plots
from stages.navigation import Motion
from stages.tactical import clutter
from stages.tactical.beam import Beam, own_position
from stages.tactical.tables import PLOT, Row, Table

# Standard errors. An echo's extent reflects the cell, the beam and the hull alike.
LEAST_ERROR_M = 1.5
LEAST_ERROR_DEG = 0.25  # compass, encoder and roll
CLIPPED_ERROR_DEG = 4.0
ERROR_PER_CELL = 0.3  # an echo of one cell is anywhere in that cell
ERROR_PER_DEPTH = 0.2
ERROR_PER_WIDTH = 0.1
USUAL_DEPTH_M = 20.0  # for plots that come without an extent
USUAL_WIDTH_DEG = 6.0


def measure(message: Classified, plots: Plots, beam: Beam) -> Table:
    """The plots that can be tracked."""
    columns = (
        plots.time_s,
        plots.range_m,
        plots.angle_deg,
        plots.heading_deg,
        plots.depth_m,
        plots.width_deg,
        plots.length_m,
    )
    flags = plots.land, plots.clipped, plots.fixed, plots.doppler
    values = np.array((*columns, message.label, message.confidence, *flags), dtype=np.float64)
    sweep = message.sweep
    table = np.empty(len(plots), PLOT)
    return table[: _fill(table, values, float(sweep.heading_deg), float(sweep.cell_m), beam)]


@compiled
def _fill(table: Table, values: Floats, sweep_heading_deg: float, cell_m: float, beam: Beam) -> int:
    count = 0
    for index in range(len(table)):
        time_s, range_m, angle_deg, heading_deg, depth_m, width_deg, length_m = values[:7, index]
        label, confidence, land, clipped, fixed, doppler = values[7:, index]
        if land or not math.isfinite(time_s + range_m + angle_deg):
            continue
        if math.isnan(sweep_heading_deg):
            heading_deg = 0.0
        elif math.isnan(heading_deg):
            heading_deg = sweep_heading_deg
        depth_m = max(depth_m, LEAST_ERROR_M) if math.isfinite(depth_m) else USUAL_DEPTH_M
        least_breadth_m = LEAST_ERROR_M if math.isfinite(width_deg) else USUAL_DEPTH_M
        width_deg = width_deg if math.isfinite(width_deg) else USUAL_WIDTH_DEG
        breadth_m = max(range_m * math.radians(width_deg), least_breadth_m)

        plot = table[count]
        count += 1
        plot.time_s, plot.range_m, plot.width = time_s, range_m, width_deg / 360
        plot.bearing = (angle_deg + heading_deg) / 360 % 1
        plot.phase = _phase(plot, beam)
        plot.extent[0], plot.extent[1], plot.length_m = depth_m, breadth_m, length_m
        least_deg = CLIPPED_ERROR_DEG if clipped else LEAST_ERROR_DEG
        plot.least[0] = LEAST_ERROR_M**2 + ((ERROR_PER_CELL * cell_m) ** 2 if cell_m > 0 else 0.0)
        plot.least[1] = LEAST_ERROR_M**2 + (range_m * math.radians(least_deg)) ** 2
        plot.guess[0] = plot.least[0] + (ERROR_PER_DEPTH * depth_m) ** 2
        plot.guess[1] = plot.least[1] + (ERROR_PER_WIDTH * breadth_m) ** 2
        plot.clipped, plot.fixed, plot.doppler, plot.fragment = clipped != 0, fixed != 0, doppler != 0, False
        plot.label = int(label) if confidence > 0 else -1
        plot.confidence = confidence
    return count


@compiled
def _phase(plot: Row, beam: Beam) -> float:
    if beam.whole_scan:
        return beam.phase
    behind = (beam.phase - plot.bearing) % 1
    # Close to the beam, only the time tells this turn from the last.
    age = (beam.time_s - plot.time_s) / beam.period_s
    if behind > 0.9 and age < 0.15:
        behind -= 1
    elif behind < 0.1 + plot.width and 0.6 < age - behind < 1.4:
        behind += 1
    return float(beam.phase - behind)


@compiled
def place(plots: Table, own: Motion) -> None:
    """Put plots into the tracks' plane, free for a new step."""
    for plot in plots:
        plot.cosine, plot.sine = math.cos(math.tau * plot.bearing), math.sin(math.tau * plot.bearing)
        north, east = own_position(own, plot.time_s)
        plot.north_m, plot.east_m = north + plot.range_m * plot.cosine, east + plot.range_m * plot.sine
        plot.used = plot.counted = plot.wanted = plot.shadowed = False
        plot.owner = plot.parent = plot.heir = -1
        clutter.locate(plot)
