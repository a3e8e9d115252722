"""Parts echoes that touch: at a dip in brightness along range or bearing, or at a Doppler boundary."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats
from stages.segmentation.detection import Runs
from stages.segmentation.parts import (
    BLOOM,
    LONGEST_VESSEL_M,
    WIDEST_HULL_M,
    Extent,
    View,
    abeam,
    doppler_of,
    is_land,
    is_too_large,
    length_m,
)

# The brightness of a dip that parts two echoes, as a share of the lower peak beside it:
DIP = 0.35
DIP_IN_PAIR = 0.75  # the whole has the size of two points
DIP_IN_CROWD = 0.9  # the whole is too long for one vessel
PAIR_POINTS, SHORTEST_PAIR_M = 2.0, 45.0
LEAST_SIDE = 0.5  # of a small echo's extent, on each side of a cut
DOPPLER_STEP = 0.6  # the change in the mean flag, from -1 to 1, that parts two echoes
CORE_SIGMAS, CORE_RATIO = 3.5, 1.5
MAIN_LOBE = 0.6  # of the strongest spoke
SOLID = 0.7  # of full scale. A weaker cell is not flagged even if it moves


@compiled
def find_cut(runs: Runs, extent: Extent, view: View) -> tuple[bool, int]:
    """Whether to cut between spokes rather than cells, and the first beyond the cut; 0 for no cut."""
    video, _, optics = view
    top, near, far = runs[0].row, runs[0].start, runs[0].stop
    for run in runs:
        near, far = min(near, run.start), max(far, run.stop)
    rows, cells = runs[-1].row + 1 - top, far - near
    beam = optics.beam_deg * rows / max(extent.last_deg - extent.first_deg, 1e-9)
    pulse = optics.pulse_m / optics.cell_m
    if rows <= 1.3 * beam and cells <= 1.3 * pulse:
        return False, 0

    profiles = np.zeros((3, rows + cells))  # brightness, solid cells and flags; by row and then by cell
    for run in runs:
        for cell in range(run.start, run.stop):
            value = np.float64(video[run.row, cell])
            for place in (run.row - top, rows + cell - near):
                profiles[0, place] += value - run.background
                profiles[1, place] += value >= SOLID * optics.full_scale
                profiles[2, place] += int(value == optics.approaching) - int(value == optics.receding)
    land = is_land(extent, optics)
    crowd = not land and length_m(extent, optics, BLOOM) > LONGEST_VESSEL_M and not doppler_of(extent)
    span_m = math.radians(extent.last_deg - extent.first_deg) * extent.near_m
    dip = _dip(crowd, rows / beam, cells / pulse, span_m)
    across, row = _best_cut(profiles, 0, rows, beam, dip)
    dip = _dip(crowd, cells / pulse, rows / beam, extent.far_m - extent.near_m)
    along, cell = _best_cut(profiles, rows, cells, pulse, dip)
    if max(across, along) <= 1:
        # Saturated echoes in line show no dip, but no one vessel is this deep.
        too_deep = crowd and extent.far_m - extent.near_m - BLOOM * optics.pulse_m > LONGEST_VESSEL_M
        return False, (near + cells // 2) * (too_deep and cells > 1)
    return (True, top + row) if across > along else (False, near + cell)


@compiled
def _dip(crowd: bool, points_long: float, points_wide: float, long_m: float) -> float:
    if crowd:
        return DIP_IN_CROWD
    is_pair = points_long <= 2 * PAIR_POINTS and points_wide <= PAIR_POINTS and long_m >= SHORTEST_PAIR_M
    return DIP_IN_PAIR if is_pair else DIP


@compiled
def _best_cut(profiles: Floats, first: int, size: int, point: float, dip: float) -> tuple[float, int]:
    """The best cut in one profile and its merit, which is above 1 if it should be made."""
    smooth, beyond, half = np.zeros(size), np.zeros(size + 1), int(min(point / 6, size))
    solid = flags = 0.0
    for place in range(size - 1, -1, -1):
        for other in range(max(place - half, 0), min(place + half + 1, size)):
            smooth[place] += profiles[0, first + other]
        beyond[place] = max(beyond[place + 1], smooth[place])
        solid += profiles[1, first + place]
        flags += profiles[2, first + place]
    best, at, before, solid_before, flags_before = 0.0, 0, 0.0, 0.0, 0.0
    for place in range(size):
        room = min(place, size - place)
        if room >= max(LEAST_SIDE * point, 2.0):
            merit = dip * min(before, beyond[place + 1]) / max(smooth[place], 1e-9)
            if room >= point and min(solid_before, solid - solid_before) > 0.15 * solid:
                step = flags_before / solid_before - (flags - flags_before) / (solid - solid_before)
                merit = max(merit, abs(step) / DOPPLER_STEP)
            if merit > best:
                best, at = merit, place
        before = max(before, smooth[place])
        solid_before += profiles[1, first + place]
        flags_before += profiles[2, first + place]
    return best, at


@compiled
def side(runs: Runs, between_spokes: bool, at: int, beyond: bool) -> Runs:
    """The runs on one side of a cut."""
    kept, count = np.empty_like(runs), 0
    for index in range(len(runs)):
        kept[count] = runs[index]
        run = kept[count]
        if between_spokes:
            count += (run.row >= at) == beyond
        else:
            if beyond:
                run.start = max(run.start, at)
            else:
                run.stop = min(run.stop, at)
            count += run.start < run.stop
    return kept[:count]


@compiled
def bright_core(runs: Runs, extent: Extent, view: View) -> Runs:
    """What stands out within a return too broad for a hull, as a ship does in a shower; often nothing."""
    video, _, optics = view
    blur_m = max(optics.pulse_m, math.radians(optics.beam_deg) * extent.near_m)
    if abeam(extent, extent)[1] <= WIDEST_HULL_M + blur_m:
        return runs[:0]
    mean = square = 0.0
    for run in runs:
        for cell in range(run.start, run.stop):
            mean += video[run.row, cell] / extent.cells
    for run in runs:  # the spread of the darker half, which a ship does not add to
        for cell in range(run.start, run.stop):
            square += 2 * min(video[run.row, cell] - mean, 0.0) ** 2 / extent.cells
    level = max(mean + CORE_SIGMAS * math.sqrt(square), CORE_RATIO * mean)
    core, count = np.empty(int(extent.cells), runs.dtype), 0
    for index in range(len(runs)):
        run = runs[index]
        for cell in range(run.start, run.stop):
            if video[run.row, cell] > level:
                if cell == run.start or video[run.row, cell - 1] <= level:
                    core[count] = runs[index]
                    core[count].start, core[count].oversize = cell, False
                    count += 1
                core[count - 1].stop = cell + 1
    return core[:count]


@compiled
def main_lobe(runs: Runs, extent: Extent, view: View) -> Runs:
    """The strongest spokes of an arc, which is how side lobes draw a large ship close by; often nothing."""
    video, _, optics = view
    if not is_land(extent, optics) or is_too_large(0.0, extent.near_m, extent.far_m, optics):
        return runs[:0]
    top = runs[0].row
    sums = np.zeros(runs[-1].row + 1 - top)
    for run in runs:
        for cell in range(run.start, run.stop):
            sums[run.row - top] += video[run.row, cell] - run.background
    first = last = sums.argmax()
    least = MAIN_LOBE * sums[first]
    while first > 0 and sums[first - 1] > least:
        first -= 1
    while last < len(sums) - 1 and sums[last + 1] > least:
        last += 1
    if not 0 < first < last < len(sums) - 1 or 2 * (last - first) > len(sums):
        return runs[:0]
    core = side(side(runs, True, top + first, True), True, top + last + 1, False)
    for run in core:
        run.oversize = False
    return core
