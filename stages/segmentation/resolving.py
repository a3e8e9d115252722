"""Decides what each complete group holds: which parts are one vessel, and which are land."""

import math

import numpy as np

from stages.compiled import compiled
from stages.messages import Integers
from stages.segmentation.detection import Runs
from stages.segmentation.labelling import label_runs
from stages.segmentation.parts import (
    BLOOM,
    EXTENT,
    LONGEST_VESSEL_M,
    WIDEST_HULL_M,
    Extent,
    Extents,
    View,
    abeam,
    doppler_of,
    is_land,
    length_m,
    survey,
    unite,
)
from stages.segmentation.resolution import Optics
from stages.segmentation.splitting import bright_core, find_cut, main_lobe, side

HULL_GAP_M, HULL_GAP_SHARE = 25.0, 0.5  # the longest gap in a hull, and as a share of its longer part
CRUMB_SHARE = 0.05  # of a neighbour's cells
MOST_PARTS = 256  # that are compared in pairs
FEWEST_RUNS_ROUND_CORE = 32
MOST_CUTS = 32  # in one piece


@compiled
def resolve(runs: Runs, groups: Integers, view: View, least_cells: int) -> tuple[Runs, Integers, Extents]:
    """Runs, the echo that each belongs to, and the echoes' extents, in which `cut` now marks land.

    The runs come group by group.
    """
    parts, count = [runs[:0]], 0
    parts.pop()
    ends = [0]
    begin = 0
    scratch = np.empty(1, EXTENT)
    for end in range(1, len(runs) + 1):
        if end == len(runs) or groups[end] != groups[begin]:
            _add_parts(runs[begin:end], view, scratch[0], parts)
            for index in range(ends[-1], len(parts)):
                if len(parts[index]) >= FEWEST_RUNS_ROUND_CORE:
                    survey(parts[index], view, scratch[0])
                    core = bright_core(parts[index], scratch[0], view)
                    _add_parts(
                        core if len(core) else main_lobe(parts[index], scratch[0], view),
                        view,
                        scratch[0],
                        parts,
                    )
            ends.append(len(parts))
            begin = end
    extents, owner, total = np.empty(len(parts), EXTENT), np.empty(len(parts), np.int64), 0
    for index, part in enumerate(parts):
        survey(part, view, extents[index])
        total += len(part)
    for group in range(1, len(ends)):
        first, last = ends[group - 1], ends[group]
        _judge(extents[first:last], view.optics, scratch[0], owner[first:last])
        for index in range(first, last):
            owner[index] += first

    echoes, number = np.empty_like(extents), np.full(len(parts), -1)
    for index in range(len(parts)):
        if owner[index] == index and extents[index].cells >= least_cells:
            echoes[count], number[index] = extents[index], count
            count += 1
    out, owners, total = np.empty(total, runs.dtype), np.empty(total, np.int64), 0
    for index, part in enumerate(parts):
        for run in range(len(part)):
            out[total], owners[total] = part[run], number[owner[index]]
            total += 1
    return out, owners, echoes[:count]


@compiled
def _add_parts(runs: Runs, view: View, extent: Extent, parts: list[Runs]) -> None:
    """Take a group apart into the pieces that touch, and cut each as often as it asks."""
    labels = label_runs(runs)
    place = np.zeros(len(runs) + 1, np.int64)
    for label in labels:
        place[label + 1] += 1
    for label in range(len(runs)):
        place[label + 1] += place[label]
    pieces = np.empty_like(runs)
    for index, label in enumerate(labels):
        pieces[place[label]] = runs[index]
        place[label] += 1
    begin = 0
    for end in place[:-1]:
        if end > begin:
            index = first = len(parts)
            parts.append(pieces[begin:end])
            while index < len(parts) <= first + MOST_CUTS:
                part = parts[index]
                survey(part, view, extent)
                between_spokes, at = find_cut(part, extent, view)
                if at:
                    parts[index] = side(part, between_spokes, at, at < 0)
                    parts.append(side(part, between_spokes, at, at > 0))
                else:
                    index += 1
            begin = end


@compiled
def _judge(extents: Extents, optics: Optics, both: Extent, owner: Integers) -> None:
    """Point each part at the one that stands for its echo, and widen its extent."""
    land = np.empty(len(extents), np.bool_)
    for index in range(len(extents)):
        owner[index], land[index] = index, is_land(extents[index], optics)
        extents[index].alone = len(extents) == 1
    shore, afloat = -1, np.empty(len(extents), np.int64)
    count = 0
    for index in range(len(extents)):
        if not land[index]:
            afloat[count] = index
            count += 1
        elif shore < 0:
            shore, extents[index].cut = index, True
        else:
            owner[index] = shore
            unite(extents[shore], extents[index], extents[shore])
    growing = 1 < count <= MOST_PARTS
    while growing:
        growing = False
        for one in afloat[:count]:
            for other in afloat[:count]:
                if one != other and owner[one] == one and owner[other] == other:  # noqa: SIM102
                    if _is_fragment(extents[other], extents[one], optics, both):
                        unite(extents[one], extents[other], extents[one])
                        owner[other], growing = one, True
    for index in range(len(owner)):
        while owner[index] != owner[owner[index]]:
            owner[index] = owner[owner[index]]


@compiled
def _is_fragment(part: Extent, hull: Extent, optics: Optics, both: Extent) -> bool:
    along_m = max(part.near_m - hull.far_m, hull.near_m - part.far_m, 0.0)
    across_deg = max(part.first_deg - hull.last_deg, hull.first_deg - part.last_deg, 0.0)
    if along_m > max(HULL_GAP_M, 2 * optics.pulse_m):
        return False
    is_crumb = part.cells < CRUMB_SHARE * hull.cells and across_deg <= optics.beam_deg
    # A moving echo that outgrows any hull is so strong that it has side lobes.
    if is_crumb and doppler_of(hull) and length_m(hull, optics, 1.0) > LONGEST_VESSEL_M:
        return True
    unite(part, hull, both)
    off_m, breadth_m = abeam(part, both)
    blur_m = max(optics.pulse_m, math.radians(optics.beam_deg) * part.near_m)
    is_speck = part.last_deg - part.first_deg < optics.beam_deg / 2  # speckle on the skirt of an echo
    if is_crumb and is_speck and along_m == 0 and across_deg <= optics.beam_deg / 3 and off_m <= breadth_m:
        return True
    hull_m = length_m(hull, optics, BLOOM)
    gap_m = math.hypot(along_m, math.radians(across_deg) * part.near_m)
    if hull_m < optics.pulse_m or gap_m > min(HULL_GAP_M, HULL_GAP_SHARE * hull_m):  # points are never joined
        return False
    whole_m = length_m(both, optics, 1.0)
    is_hull = whole_m <= LONGEST_VESSEL_M and breadth_m - BLOOM * blur_m <= min(WIDEST_HULL_M, whole_m / 2)
    # A Doppler boundary stays one, though a faint fragment may go unflagged.
    return bool(
        is_hull
        and off_m <= 0.6 * breadth_m + optics.pulse_m / 2
        and abs(doppler_of(part) - doppler_of(hull)) <= (gap_m > 0)
    )
