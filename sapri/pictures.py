"""Draws radar video as a plan view."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pipeline.errors import file_faults
from pipeline.files import write_whole
from stages.messages import Flags, Frame, Video
from stages.units import NAUTICAL_MILE_M

SIDE = 1000  # pixels
WIDEST_SPOKE_DEG = 2.0
NO_VIDEO, APPROACHING, RECEDING = (0.16, 0.16, 0.18), (1.0, 0.2, 0.2), (0.2, 1.0, 0.4)


def draw_turn(frames: Sequence[Frame], title: str, path: Path) -> None:
    figure = new_figure()
    draw_video(figure, frames, title)
    save(figure, path)


def new_figure() -> Figure:
    return Figure(figsize=(SIDE / 100, SIDE / 100), dpi=100, facecolor="black")


def draw_video(figure: Figure, frames: Sequence[Frame], title: str, north_up: bool = True) -> Axes:
    """North up only if every spoke has a heading."""
    north_up &= all(np.isfinite(frame.heading_deg).all() for frame in frames)
    reach_m = max(frame.start_m + frame.video.shape[1] * frame.cell_m for frame in frames)
    axes = scope(figure, reach_m, title, north_up)
    axes.imshow(plan_view(frames, reach_m, north_up), extent=(-reach_m, reach_m, -reach_m, reach_m))
    return axes


def scope(figure: Figure, reach_m: float, title: str, north_up: bool) -> Axes:
    """Range rings, on axes in metres from the antenna."""
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-reach_m, reach_m), ylim=(-reach_m, reach_m))
    axes.set_axis_off()
    for ring in MaxNLocator(5).tick_values(0, reach_m / NAUTICAL_MILE_M):
        if 0 < (ring_m := ring * NAUTICAL_MILE_M) < reach_m:
            axes.add_patch(Circle((0, 0), ring_m, fill=False, color="white", alpha=0.25, linewidth=0.6))
            axes.text(0, -ring_m, f"{ring:g} NM", color="silver", size=8, ha="center", va="bottom")
    caption(figure, f"{title}\n{'North' if north_up else 'Bow'} up")
    return axes


def caption(figure: Figure, text: str) -> None:
    figure.text(0.01, 0.99, text, color="white", va="top", parse_math=False)


def save(figure: Figure, path: Path) -> None:
    with file_faults(path, "write"), write_whole(path) as file:
        figure.savefig(file, format="png")


def plan_view(frames: Sequence[Frame], reach_m: float, north_up: bool) -> NDArray[np.float64]:
    """Rows x columns x (red, green, blue). A pixel shows the brightest cell within it along the spoke."""
    pixel_m = 2 * reach_m / SIDE
    up, right = (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) * [[[-1]], [[1]]]
    ring, bearing_deg = np.hypot(up, right).astype(int), np.degrees(np.arctan2(right, up)) % 360
    colours = np.concatenate([_rings(frame, pixel_m) for frame in frames])
    spoke_deg = np.concatenate([frame.angle_deg + (frame.heading_deg if north_up else 0) for frame in frames])
    order = np.argsort(spoke_deg % 360)
    sorted_deg = np.concatenate([spoke_deg[order] % 360 + turn for turn in (-360, 0, 360)])
    nearest = np.searchsorted((sorted_deg[1:] + sorted_deg[:-1]) / 2, bearing_deg)
    view: NDArray[np.float64] = colours[order[nearest % len(order)], np.minimum(ring, SIDE // 2 - 1)]
    view[abs(sorted_deg[nearest] - bearing_deg) > WIDEST_SPOKE_DEG] = NO_VIDEO
    view[ring >= SIDE // 2] = 0
    return view


def ring_peaks(frame: Frame, pixel_m: float, rings: int) -> tuple[Video, Flags]:
    """Each spoke's brightest cell in each ring of pixels, and which rings the video covers."""
    cells = frame.video.shape[1]
    first = np.floor((np.arange(rings) * pixel_m - frame.start_m) / frame.cell_m + 0.5).astype(int)
    return np.maximum.reduceat(frame.video, first.clip(0, cells - 1), axis=1), (first >= 0) & (first < cells)


def _rings(frame: Frame, pixel_m: float) -> NDArray[np.float64]:
    values, covered = ring_peaks(frame, pixel_m, SIDE // 2)
    colours: NDArray[np.float64] = colormaps["cividis"](values / frame.full_scale)[..., :3]
    for code, colour in zip(frame.doppler, (APPROACHING, RECEDING), strict=True):
        if code:
            colours[values == code] = colour
    colours[:, ~covered] = NO_VIDEO
    return colours
