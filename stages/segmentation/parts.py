"""A part is some runs, in the order of their rows. This measures one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stages.compiled import compiled
from stages.messages import Floats, Video
from stages.segmentation.detection import Runs
from stages.segmentation.resolution import Optics

LONGEST_VESSEL_M, WIDEST_HULL_M = 450.0, 70.0
BLOOM = 2.5  # a strong point's echo is up to this many times the size of a small one
WIDEST_POINT_DEG, DEEPEST_POINT = 20.0, 4.0  # at the very most, the latter in small echoes
FLAGGED_SHARE = 0.3  # of a part's cells, for it to count as approaching or receding

EXTENT = np.dtype(
    [
        *((name, "f8") for name in ("first_deg", "last_deg", "near_m", "far_m", "first_m", "last_m")),
        *((name, "f8") for name in ("cells", "strength", "peak", "approaching", "receding")),
        # Sums over the cells, in metres from the antenna:
        *((name, "f8") for name in ("x", "y", "xx", "yy", "xy")),
        ("cut", "?"),
        ("alone", "?"),  # in its group
    ],
    align=True,
)
Extents = NDArray[Any]
Extent = Any


class View(NamedTuple):
    """The spokes that runs refer to."""

    video: Video
    travel_deg: Floats  # how far the antenna has turned at each; always rising
    optics: Optics


@compiled
def survey(runs: Runs, view: View, out: Extent) -> None:
    """Fill in a part's extent. `first_m` and `last_m` are its ranges on its first and last spokes."""
    video, travel_deg, optics = view
    first, last = runs[0], runs[-1]
    near, far, cells, approaching, receding, peak, cut = first.start, first.stop, 0, 0, 0, 0.0, False
    out.strength = out.x = out.y = out.xx = out.yy = out.xy = 0.0
    for run in runs:
        size, angle = run.stop - run.start, math.radians(travel_deg[run.row])
        middle_m = optics.start_m + optics.cell_m * (run.start + run.stop - 1) / 2
        square = size * (middle_m**2 + (size * optics.cell_m) ** 2 / 12)
        cos, sin = math.cos(angle), math.sin(angle)
        out.x, out.y = out.x + size * middle_m * cos, out.y + size * middle_m * sin
        out.xx, out.yy, out.xy = (
            out.xx + square * cos**2,
            out.yy + square * sin**2,
            out.xy + square * cos * sin,
        )
        near, far, cut = min(near, run.start), max(far, run.stop), cut or run.oversize
        cells += size
        for cell in range(run.start, run.stop):
            value = np.float64(video[run.row, cell])
            out.strength += value - run.background
            peak = max(peak, value - run.background)
            approaching += value == optics.approaching
            receding += value == optics.receding
    out.first_deg, out.last_deg = travel_deg[max(first.row - 1, 0)], travel_deg[last.row]
    out.near_m, out.far_m = _edge_m(near, optics), _edge_m(far, optics)
    out.first_m, out.last_m = _edge_m(first.start, optics), _edge_m(last.start, optics)
    out.cells, out.peak, out.approaching, out.receding, out.cut = cells, peak, approaching, receding, cut


@compiled
def _edge_m(cell: int, optics: Optics) -> float:
    return max(optics.start_m + (cell - 0.5) * optics.cell_m, 0.0)


@compiled
def unite(one: Extent, other: Extent, out: Extent) -> None:
    out.first_m = one.first_m if one.first_deg <= other.first_deg else other.first_m
    out.last_m = one.last_m if one.last_deg >= other.last_deg else other.last_m
    out.first_deg, out.last_deg = min(one.first_deg, other.first_deg), max(one.last_deg, other.last_deg)
    out.near_m, out.far_m = min(one.near_m, other.near_m), max(one.far_m, other.far_m)
    out.cells, out.peak, out.cut = one.cells + other.cells, max(one.peak, other.peak), one.cut or other.cut
    out.approaching, out.receding = one.approaching + other.approaching, one.receding + other.receding
    out.strength, out.x, out.y = one.strength + other.strength, one.x + other.x, one.y + other.y
    out.xx, out.yy, out.xy = one.xx + other.xx, one.yy + other.yy, one.xy + other.xy


@compiled
def abeam(part: Extent, whole: Extent) -> tuple[float, float]:
    """How far the part's centre lies off the long axis of the whole, and the breadth of the whole."""
    x, y = whole.x / whole.cells, whole.y / whole.cells
    xx, yy, xy = (
        whole.xx / whole.cells - x * x,
        whole.yy / whole.cells - y * y,
        whole.xy / whole.cells - x * y,
    )
    angle = math.atan2(2 * xy, xx - yy) / 2
    off_m = (part.y / part.cells - y) * math.cos(angle) - (part.x / part.cells - x) * math.sin(angle)
    return abs(off_m), math.sqrt(max(6 * (xx + yy - math.hypot(xx - yy, 2 * xy)), 0.0))


@compiled
def length_m(extent: Extent, optics: Optics, allowance: float) -> float:
    """The length that is left when `allowance` beam widths and pulse lengths are taken off."""
    width_deg = extent.last_deg - extent.first_deg - allowance * optics.beam_deg
    depth_m = max(extent.far_m - extent.near_m - allowance * optics.pulse_m, 0.0)
    chord = chord_of(width_deg)
    diagonal_m = math.sqrt(depth_m**2 + chord**2 * extent.near_m * extent.far_m)
    # Both ends of a hull close abeam are farther away than its middle.
    return max(diagonal_m, chord * min(extent.first_m, extent.last_m))


@compiled
def chord_of(angle_deg: float) -> float:
    return 2 * math.sin(math.radians(min(max(angle_deg, 0.0), 180.0)) / 2)


@compiled
def doppler_of(extent: Extent) -> int:
    """1 for approaching, -1 for receding, else 0."""
    balance = (extent.approaching - extent.receding) / extent.cells
    return int(balance >= FLAGGED_SHARE) - int(balance <= -FLAGGED_SHARE)


@compiled
def is_land(extent: Extent, optics: Optics) -> bool:
    """What Doppler flags may be twice the size."""
    scale = 1 + abs(doppler_of(extent))
    width_deg = extent.last_deg - extent.first_deg
    return bool(extent.cut or is_too_large(width_deg, extent.near_m / scale, extent.far_m / scale, optics))


@compiled
def is_too_large(width_deg: float, near_m: float, far_m: float, optics: Optics) -> bool:
    """For a vessel. To take a ship for land is the worse mistake, so the allowance is ample."""
    chord = chord_of(width_deg - max(BLOOM * optics.beam_deg, WIDEST_POINT_DEG))
    depth_m = max(far_m - near_m - DEEPEST_POINT * optics.pulse_m, 0.0)
    return depth_m**2 + chord**2 * near_m * far_m > LONGEST_VESSEL_M**2
