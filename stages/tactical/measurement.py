"""Plots as the filter takes them: a position, its noise, and the clutter around it."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Classified, Floats, Plots
from stages.navigation import Motion
from stages.tactical.beam import Beam, own_position
from stages.tactical.tables import PLOT, Row, Table

# Standard errors. An echo's extent reflects the cell, the beam and the hull alike.
LEAST_ERROR_M = 2.5
LEAST_ERROR_DEG = 0.15
CLIPPED_ERROR_DEG = 4.0
ERROR_PER_DEPTH = 0.3  # an echo of one cell is anywhere in that cell
ERROR_PER_WIDTH = 0.15
USUAL_DEPTH_M = 20.0  # for plots that come without an extent
USUAL_WIDTH_DEG = 6.0

# The clutter map has rings that double in radius, each cut into sectors.
INNER_RING_M = 128.0
CLUTTER_SHAPE = (12, 8)
CLUTTER_MEMORY_TURNS = 20.0


def measure(message: Classified, plots: Plots, beam: Beam) -> Table:
    """The plots that can be tracked."""
    columns = (
        plots.time_s,
        plots.range_m,
        plots.angle_deg,
        plots.heading_deg,
        plots.depth_m,
        plots.width_deg,
    )
    values = np.array(
        (*columns, message.label, message.confidence, plots.land, plots.clipped), dtype=np.float64
    )
    table = np.empty(len(plots), PLOT)
    return table[: _fill(table, values, float(message.sweep.heading_deg), beam)]


@compiled
def _fill(table: Table, values: Floats, sweep_heading_deg: float, beam: Beam) -> int:
    count = 0
    for index in range(len(table)):
        time_s, range_m, angle_deg, heading_deg, depth_m, width_deg = values[:6, index]
        label, confidence, land, clipped = values[6:, index]
        if land or not math.isfinite(time_s + range_m + angle_deg):
            continue
        if math.isnan(sweep_heading_deg):
            heading_deg = 0.0
        elif math.isnan(heading_deg):
            heading_deg = sweep_heading_deg
        depth_m = depth_m if math.isfinite(depth_m) else USUAL_DEPTH_M
        width_deg = width_deg if math.isfinite(width_deg) else USUAL_WIDTH_DEG

        plot = table[count]
        count += 1
        plot.time_s, plot.range_m, plot.width = time_s, range_m, width_deg / 360
        plot.bearing = (angle_deg + heading_deg) / 360 % 1
        plot.phase = _phase(plot, beam)
        plot.range_variance = LEAST_ERROR_M**2 + (ERROR_PER_DEPTH * depth_m) ** 2
        least_deg = CLIPPED_ERROR_DEG if clipped else LEAST_ERROR_DEG
        error = math.radians(math.hypot(least_deg, ERROR_PER_WIDTH * width_deg))
        plot.cross_variance = LEAST_ERROR_M**2 + (range_m * error) ** 2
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
def place(plots: Table, own: Motion, strays: Floats, turns_watched: float) -> None:
    """Put plots into the tracks' plane, and look up the clutter there."""
    for plot in plots:
        cosine, sine = math.cos(math.tau * plot.bearing), math.sin(math.tau * plot.bearing)
        north, east = own_position(own, plot.time_s)
        plot.north_m, plot.east_m = north + plot.range_m * cosine, east + plot.range_m * sine
        plot.noise[0] = plot.range_variance * cosine**2 + plot.cross_variance * sine**2
        plot.noise[1] = (plot.range_variance - plot.cross_variance) * cosine * sine
        plot.noise[2] = plot.range_variance * sine**2 + plot.cross_variance * cosine**2

        ring, sector = clutter_cell(plot)
        area = math.pi * (INNER_RING_M * 2.0**ring) ** 2 * (0.75 if ring else 1.0) / CLUTTER_SHAPE[1]
        plot.clutter = (strays[ring, sector] + 0.5) / max(turns_watched, 1.0) / area


@compiled
def clutter_cell(plot: Row) -> tuple[int, int]:
    rings, sectors = CLUTTER_SHAPE
    ring = math.ceil(math.log2(max(plot.range_m / INNER_RING_M, 1.0)))
    return min(ring, rings - 1), int(plot.bearing % 1 * sectors) % sectors
