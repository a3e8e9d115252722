"""Remembers where land was seen, to tell which separate echoes behind it are part of it."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats, Integers, Singles, Video
from stages.segmentation.detection import Runs
from stages.segmentation.parts import LONGEST_VESSEL_M, Extents, View, doppler_of
from stages.segmentation.resolution import Optics

BEARINGS, RANGES = 360, 256
MEMORY_S = 6.0
INLAND_M, INLAND_PULSES = 120.0, 4.0  # how far behind land a plateau of any depth counts as more land
BLOCK = 16  # the fewest cells that are averaged along a spoke
WATER_SPREAD = 1.7  # open water is up to this much brighter than its darkest block
GROUND_LEVEL = 0.25  # land is at least this far from open water towards its crests
STEP = 1.6  # the least rise over the brightest open water, within two blocks of a shore


def new_hinterland() -> Singles:
    """When each bearing and range was last close behind land."""
    return np.full((BEARINGS, RANGES), -np.inf, np.float32)


@compiled
def find_ashore(
    seen_s: Singles,
    reach_m: float,
    where: Floats,
    extents: Extents,
    runs: Runs,
    owners: Integers,
    bearing_deg: Floats,
    view: View,
) -> Flags:
    """Echoes that are mere crests of land."""
    video, _, optics = view
    bin_m, inland_m = reach_m / RANGES, max(INLAND_M, INLAND_PULSES * optics.pulse_m)
    ashore = np.zeros(len(extents), np.bool_)
    following, head = np.empty(len(runs), np.int64), np.full(len(extents) + 1, -1)
    for index, echo in enumerate(owners):
        following[index], head[echo] = head[echo], index
    for echo, extent in enumerate(extents):
        time_s, run = where[0, echo], runs[head[echo]]
        if not (extent.cut or extent.core or doppler_of(extent)):
            column = min(max(int(where[3, echo] / bin_m), 0), RANGES - 1)
            behind_land = abs(time_s - seen_s[int(where[4, echo]) % BEARINGS, column]) <= MEMORY_S
            ashore[echo] = _is_on_ground(
                video[run.row], run.start, run.background + extent.peak, behind_land, optics
            )
        index = head[echo] if extent.cut or ashore[echo] else -1
        while index >= 0:
            run, index = runs[index], following[index]
            behind = max(int((optics.start_m + run.stop * optics.cell_m) / bin_m), 0) + 1
            for column in range(behind, min(behind + math.ceil(inland_m / bin_m), RANGES)):
                seen_s[int(bearing_deg[run.row]) % BEARINGS, column] = time_s
    return ashore


@compiled
def _is_on_ground(spoke: Video, cell: int, peak: float, behind_land: bool, optics: Optics) -> bool:
    """In raw video, land is a bright plateau of which a detector picks only the crests.

    It begins with a step, which rain and sea clutter lack, and is deeper than a ship.
    """
    block = int(min(max(BLOCK, 2 * optics.pulse_m / optics.cell_m), len(spoke)))
    here = cell // block
    if here < 4 or _mean(spoke, here - 1, block) <= GROUND_LEVEL * peak:  # the usual case, made quick
        return False
    means, darkest = np.empty(len(spoke) // block), math.inf
    for index in range(len(means)):
        means[index] = _mean(spoke, index, block)
        darkest = min(darkest, means[index]) if index < here else darkest
    wet = WATER_SPREAD * darkest
    level = max(darkest + GROUND_LEVEL * (peak - darkest), wet)
    if darkest == 0 or means[here - 1] <= level:
        return False
    if spoke[cell - 2 * block : cell].min() <= darkest:  # water shows between ships in line
        return False
    shore, beyond = here - 1, here
    while means[shore] > wet:
        shore -= 1
    while beyond < len(means) and (beyond == here or means[beyond] > wet):
        beyond += 1
    is_deep = behind_land or (beyond - shore - 2) * block * optics.cell_m > LONGEST_VESSEL_M
    return bool(is_deep and means[min(shore + 2, here - 1)] > max(level, STEP * wet))


@compiled
def _mean(spoke: Video, index: int, block: int) -> float:
    total = 0.0
    for cell in range(index * block, (index + 1) * block):
        total += spoke[cell]
    return total / block
