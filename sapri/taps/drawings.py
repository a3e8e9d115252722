"""A picture of one turn's messages, for each stage."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from pipeline.messages import Message
from pipeline.text import printable
from sapri.layers import denoised, detected_runs
from sapri.pictures import SIDE, caption, draw_video, scope
from stages.messages import (
    CHIP_SIDE,
    NON_VESSEL,
    UNKNOWN,
    Boxes,
    Candidates,
    Classified,
    Echoes,
    Features,
    Floats,
    Frame,
    Image,
    Plots,
    Targets,
    Votes,
)
from stages.settings import SegmentationSettings
from stages.tactical.outputs.rows import by_danger, target_rows

MOST_CHIPS, MOST_LABELS = 144, 60
VECTOR_S = 180
COLOURS = ("#56b4e9", "#e69f00", "#2fd6a0", "#f0e442", "#cc79a7", "#ff7043", "white")
PLAIN = {NON_VESSEL: ("grey", "."), UNKNOWN: ("silver", "x")}

Kind = TypeVar("Kind")
Messages = Sequence[Message]


def video(figure: Figure, messages: Messages, title: str) -> None:
    draw_video(figure, _only(Frame, messages), f"{title}\nRaw video")


def detections(figure: Figure, messages: Messages, title: str, settings: SegmentationSettings) -> None:
    frames = [denoised(frame, settings) for frame in _only(Frame, messages)]
    echoes, plots = _only(Echoes, messages), _plots(messages)
    title += f"\n{sum(map(len, plots)):,} echoes: cells in red, centres ringed"
    if frames:
        axes = draw_video(figure, frames, f"{title}\nDenoised video", _north_up(messages))
    else:
        axes = _scope(figure, messages, title)
    bearing_deg, width_deg, near_m, far_m = np.concatenate([detected_runs(each) for each in echoes]).T
    left, right = bearing_deg - width_deg / 2, bearing_deg + width_deg / 2
    corners = _xy(np.array((near_m, far_m, far_m, near_m)), np.array((left, left, right, right)))
    axes.add_collection(PolyCollection(list(corners.T), color="#ff4d4d", linewidth=0.3), autolim=False)
    axes.plot(*_places(plots), "o", color="white", fillstyle="none", markersize=7, markeredgewidth=0.5)


def chips(figure: Figure, messages: Messages, title: str) -> None:
    """The longest echoes, if there are too many."""
    batches = _only(Features, messages)
    pictures = np.concatenate([batch.chips for batch in batches])
    labels = [label for batch in batches for label in _labels(batch.plots)]
    shown = np.argsort([-size for size, _ in labels], kind="stable")[:MOST_CHIPS]
    caption(figure, f"{title}: {len(shown)} of {len(labels):,} chips, longest first")
    across, pitch = max(math.ceil(len(shown) ** 0.5), 4), 1.25 * CHIP_SIDE
    axes = figure.add_axes((0.02, 0, 0.96, 0.96), xlim=(0, across * pitch), ylim=(across * pitch, 0))
    axes.set_axis_off()
    for place, index in enumerate(shown):
        top, left = (pitch * each for each in divmod(place, across))
        extent = (left, left + CHIP_SIDE, top + CHIP_SIDE, top)
        axes.imshow(pictures[index], "cividis", vmin=0, vmax=255, extent=extent, interpolation="nearest")
        axes.text(left, top + CHIP_SIDE + 1, labels[index][1], color="silver", size=6.5, va="top")


def scores(figure: Figure, messages: Messages, title: str, names: Sequence[str]) -> None:
    table = np.concatenate([votes.scores for votes in _only(Votes, messages)])
    table = table[np.lexsort((-table.max(axis=1), table.argmax(axis=1)))]
    caption(figure, f"{title}: scores of {len(table):,} echoes, a row each, grouped by their best class")
    axes = figure.add_axes((0.07, 0.12, 0.92, 0.83))
    shades = axes.imshow(table, "cividis", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(names)), map(printable, names), rotation=30, ha="right", parse_math=False)
    axes.locator_params("y", integer=True)
    for each in (axes, figure.colorbar(shades).ax):
        each.tick_params(colors="white")


def classes(figure: Figure, messages: Messages, title: str) -> None:
    batches, axes = _only(Classified, messages), _scope(figure, messages, f"{title}\nPlots by class")
    places, labels = _places(_plots(messages)), np.concatenate([batch.label for batch in batches])
    styles = zip(cycle(COLOURS), cycle("os^Dv"))
    for index, name in (*enumerate(batches[0].classes), (-1, UNKNOWN)):
        colour, marker = PLAIN.get(name) or next(styles)
        if count := np.count_nonzero(labels == index):
            label = f"{count:,} {printable(name)}"
            axes.plot(*places[:, labels == index], linestyle="", marker=marker, color=colour, label=label)
    if len(labels):
        for text in axes.legend(loc="upper right", facecolor="black", labelcolor="white").get_texts():
            text.set_parse_math(False)


def targets(figure: Figure, messages: Messages, title: str) -> None:
    latest = {row["id"]: row for each in _only(Targets, messages) for row in target_rows(each)}
    rows = [row for row in latest.values() if row["status"] != "lost" and row["range_m"] is not None]
    title += f"\n{len(rows):,} targets, with {VECTOR_S // 60}-minute vectors"
    axes = _scope(figure, messages, f"{title}\nSquare: acquiring. Triangle: dangerous")
    axes.plot(*_places(_plots(messages)), ".", color="dimgrey", markersize=3)
    rows.sort(key=lambda row: (by_danger(row), row["class"] == NON_VESSEL, row["range_m"]))
    for index, row in enumerate(rows):
        _target(axes, row, labelled=index < MOST_LABELS)


def _target(axes: Axes, row: dict[str, Any], *, labelled: bool) -> None:
    """Its vector is over the ground where that is known, and else relative and dashed."""
    colour = "#ff4d4d" if row["dangerous"] else "grey" if row["class"] == NON_VESSEL else "#2fd6a0"
    acquiring, place = row["status"] == "acquiring", _xy(row["range_m"], row["bearing_deg"])
    marker = "^" if row["dangerous"] else "s" if acquiring else "o"
    axes.plot(*place, marker=marker, color=colour, fillstyle="none", markersize=9)
    prefix = "relative_" if row["course_deg"] is None else ""
    speed_mps, course_deg = row[f"{prefix}speed_mps"], row[f"{prefix}course_deg"]
    if speed_mps and course_deg is not None and not acquiring:
        line = np.array((place, place + _xy(speed_mps * VECTOR_S, course_deg)))
        axes.plot(*line.T, "--" if prefix else "-", color=colour, linewidth=1)
    if labelled and not acquiring and (row["class"] != NON_VESSEL or row["name"]):
        text = (
            f"{row['id']} {row['name'] or row['class']}" if row["has_track"] else f"AIS {row['name'] or ''}"
        )
        axes.annotate(
            printable(text),
            (*place,),
            (7, 5),
            textcoords="offset points",
            color=colour,
            size=8,
            parse_math=False,
        )


def boxes(figure: Figure, messages: Messages, title: str) -> None:
    axes = figure.add_axes((0.06, 0.04, 0.92, 0.92), facecolor="black", aspect="equal")
    axes.tick_params(colors="white")
    source, found = "", np.empty((0, 4))
    for message in messages:
        if isinstance(image := getattr(message, "image", message), Image):
            source, (height, width) = image.source, image.pixels.shape
            step = max(1, max(height, width) // (2 * SIDE))
            axes.imshow(image.pixels[::step, ::step], "gray", extent=(0, width, height, 0))
        if isinstance(message, Candidates):
            found = message.box
        elif isinstance(plots := getattr(message, "plots", None), Boxes):
            source, found = plots.source, plots.box
        if isinstance(message, Classified):
            for (x, y, *_), label in zip(found[:MOST_LABELS], message.label, strict=False):
                name = printable((*message.classes, UNKNOWN)[label])
                axes.text(x, y, name, color="white", size=8, va="bottom", parse_math=False)
    outlines = found[:, [[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]
    axes.add_collection(LineCollection(list(outlines), color="#ff4d4d", linewidth=0.8))
    if not axes.images:
        axes.autoscale_view()
        axes.invert_yaxis()
    caption(figure, f"{title}: {printable(source)}")


def _only(kind: type[Kind], messages: Messages) -> list[Kind]:
    return [message for message in messages if isinstance(message, kind)]


def _plots(messages: Messages) -> list[Plots]:
    return [plots for each in messages if isinstance(plots := getattr(each, "plots", None), Plots)]


def _places(plots: Sequence[Plots]) -> Floats:
    return np.hstack([np.empty((2, 0)), *(_xy(each.range_m, each.bearing_deg) for each in plots)])


def _xy(range_m: Any, bearing_deg: Any) -> Floats:
    bearing = np.radians(bearing_deg)
    return np.array((range_m * np.sin(bearing), range_m * np.cos(bearing)))


def _north_up(messages: Messages) -> bool:
    return all(math.isfinite(each.sweep.heading_deg) for each in messages if hasattr(each, "sweep"))


def _scope(figure: Figure, messages: Messages, title: str) -> Axes:
    reaches_m = [each.sweep.reach_m for each in messages if hasattr(each, "sweep")]
    placed: list[Plots | Targets] = [*_plots(messages), *_only(Targets, messages)]
    ranges_m = [1.05 * each.range_m for each in placed]
    reach_m = np.nanmax([0, *reaches_m]) or np.nanmax(np.concatenate([[100], *ranges_m]))
    axes = scope(figure, float(reach_m), title, _north_up(messages))
    axes.plot(0, 0, "+", color="white")
    return axes


def _labels(plots: Plots | Boxes) -> list[tuple[float, str]]:
    """Each echo's size, and where to find it."""
    if isinstance(plots, Boxes):
        return [(max(x1 - x0, y1 - y0), f"x {x0:.0f} y {y0:.0f}") for x0, y0, x1, y1 in plots.box]
    places = zip(plots.length_m, plots.range_m, plots.bearing_deg, strict=True)
    return [(length_m, f"{range_m:.0f} m {bearing_deg:03.0f}°") for length_m, range_m, bearing_deg in places]
