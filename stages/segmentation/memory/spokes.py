"""What the memory does with each spoke: fit it to the map, enter it, and take the land out of it."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from stages.common.rows import Row
from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Video
from stages.segmentation.detection import Runs
from stages.segmentation.memory.grid import BEARINGS, BLOCK, Grid, square_of
from stages.segmentation.memory.land import BRIGHTER, RAIN, SHADOW
from stages.segmentation.polar import BEARING, EAST, HEADING, NORTH, TIME, TRAVEL
from stages.segmentation.resolution import Optics

STEP = 0.7  # of a square, between the samples of a run
USUAL_RATE = 0.25  # an echo is no news at a place that gives one this often
WANDER_DEG, WANDER_S = 1.0, 20.0  # the compass's error, as a Gauss-Markov process
APPLIED = 0.85  # of the fitted error. The rest turns the map, in time, to the compass's mean
DRIFT_DEG, DRIFT_S = 1.5, 60.0  # an error that keeps to one side is not wander, but a shower that drifts


class Fit(Row):
    time_s: float
    travel_deg: float
    error_deg: float  # what must be added to the heading
    variance: float
    mean_deg: float  # of the error


class Known(NamedTuple):
    grid: Grid
    kinds: Bytes  # what each square is
    is_open: bool  # none is land or rain
    swept: Flags  # the degrees of bearing that this turn has shown


@compiled
def take(
    known: Known,
    fit: Fit,
    runs: Runs,
    first: int,
    video: Video,
    spokes: Floats,
    top: int,
    shown: Flags,
    optics: Optics,
) -> Runs:
    """Returns the runs, less the land in those from `first` on. They lie in the rows from `top` on.

    `shown` tells which of those rows are not blanked. Their headings and bearings are corrected in place.
    """
    kept, count, begin = np.empty(2 * len(runs), runs.dtype), first, first
    for index in range(first):
        kept[index] = runs[index]
    for row in range(top, top + len(shown)):
        end = begin
        while end < len(runs) and runs[end].row == row:
            end += 1
        own, travel_deg = complex(spokes[NORTH, row], spokes[EAST, row]), spokes[TRAVEL, row]
        step_deg = min(travel_deg - fit.travel_deg, 2.0)
        if int(travel_deg) != int(fit.travel_deg) and shown[row - top]:
            _fit(known, fit, runs[begin:end], own, spokes[BEARING, row], spokes[TIME, row], optics)
        fit.travel_deg = travel_deg
        error_deg = APPLIED * max(1 - (fit.mean_deg / DRIFT_DEG) ** 4, 0.0) * fit.error_deg
        spokes[HEADING, row] += error_deg
        bearing_deg = spokes[BEARING, row] = (spokes[BEARING, row] + error_deg + 360) % 360
        for degree in range(int(bearing_deg - step_deg), int(bearing_deg) + 1):
            known.swept[degree % BEARINGS] |= shown[row - top]
        if end > begin:
            arc = math.radians(bearing_deg), math.radians(step_deg)
            direction = cmath.rect(1.0, arc[0])
            for index in range(begin, end):
                run = runs[index]
                if count + run.stop - run.start > len(kept):
                    kept = np.concatenate((kept, np.empty(len(kept) + run.stop, runs.dtype)))
                _enter(known.grid, run, video[row], own, direction, arc, optics)
                if known.is_open:
                    kept[count], count = run, count + 1
                else:
                    count = _sift(known, run, video[row], own, direction, optics, kept, count)
        begin = end
    return kept[:count]


@compiled
def _enter(
    grid: Grid,
    run: Any,
    spoke: Video,
    own: complex,
    direction: complex,
    arc: tuple[float, float],
    optics: Optics,
) -> None:
    """Samples are no denser near the antenna, or every square there would catch a spike of clutter."""
    pitch_m, (bearing, step) = STEP * grid.square_m, arc
    stride = max(int(pitch_m / optics.cell_m), 1)
    for cell in range(run.start + (run.stop - run.start - 1) % stride // 2, run.stop, stride):
        range_m, value = (
            optics.start_m + cell * optics.cell_m,
            max(int(255 * spoke[cell] / optics.full_scale), 1),
        )
        samples = math.floor(bearing * range_m / pitch_m) - math.floor((bearing - step) * range_m / pitch_m)
        for sample in range(samples):
            place = own + range_m * direction * complex(1, step * ((sample + 0.5) / samples - 0.5))
            row, column = square_of(grid, place)
            grid.now[row, column] = max(grid.now[row, column], value)
            grid.active[row // BLOCK, column // BLOCK] = True


@compiled
def _sift(
    known: Known,
    run: Any,
    spoke: Video,
    own: complex,
    direction: complex,
    optics: Optics,
    kept: Runs,
    count: int,
) -> int:
    """Append the parts of a run that are afloat, or that stand above their place's memory."""
    grid, before = known.grid, False
    for cell in range(run.start, run.stop):
        square = square_of(grid, own + (optics.start_m + cell * optics.cell_m) * direction)
        rate = grid.rate[square]
        shows = (
            known.kinds[square] < RAIN
            or (rate < USUAL_RATE and grid.looks[square] > 0)
            or 255 * spoke[cell] * rate > BRIGHTER * grid.level[square] * optics.full_scale
        )
        if shows and not before:
            kept[count], count = run, count + 1
            kept[count - 1].start = cell
        if shows:
            kept[count - 1].stop = cell + 1
        before = shows
    return count


@compiled
def _fit(
    known: Known, fit: Fit, runs: Runs, own: complex, bearing_deg: float, time_s: float, optics: Optics
) -> None:
    """One step of Lucas and Kanade's (1981) registration, as a Kalman filter's measurement of the error."""
    kept = math.exp(-abs(time_s - fit.time_s) / WANDER_S)
    fit.mean_deg += (fit.error_deg - fit.mean_deg) * (1 - kept) * WANDER_S / DRIFT_S
    fit.time_s, fit.error_deg = time_s, kept * fit.error_deg
    fit.variance = kept**2 * fit.variance + (1 - kept**2) * WANDER_DEG**2
    grid, aside = known.grid, cmath.rect(1.0, math.radians(1.0))
    direction = cmath.rect(1.0, math.radians(bearing_deg + fit.error_deg))
    slope_squared = pull = 0.0
    index, step_m = 0, max(2 * grid.square_m, optics.pulse_m / 2)
    for ring in range(0 if known.is_open else int((len(grid.rate) / 2 - BLOCK) * grid.square_m / step_m)):
        offset = (ring + 0.5) * step_m * direction
        square = square_of(grid, own + offset)
        if known.kinds[square] >= SHADOW and grid.looks[square]:
            cell = ((ring + 0.5) * step_m - optics.start_m) / optics.cell_m + 0.5
            while index < len(runs) and runs[index].stop <= cell:
                index += 1
            is_lit = index < len(runs) and runs[index].start <= cell
            after, before = (
                square_of(grid, own + offset * aside),
                square_of(grid, own + offset * aside.conjugate()),
            )
            slope = (grid.rate[after] - grid.rate[before]) / 2
            slope_squared, pull = slope_squared + slope**2, pull + slope * (is_lit - grid.rate[square])
    fit.variance /= 1 + fit.variance * slope_squared
    fit.error_deg += fit.variance * pull
