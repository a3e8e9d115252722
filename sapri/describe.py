"""Any message of the chain as one line for a person, or as plain data for a program."""

import math
from collections import Counter
from typing import Any

import numpy as np

from pipeline.messages import Message, Record
from stages.messages import (
    MEASURES,
    STATUSES,
    UNDER_WAY,
    UNKNOWN,
    Alarm,
    Boxes,
    Candidates,
    Classified,
    Echoes,
    Features,
    Frame,
    Image,
    Shore,
    Targets,
    Votes,
)
from stages.tactical.outputs.rows import target_rows

_PICTURES = ("video", "pixels", "chips", "values", "mask")
_IN_PLOTS = ("patches", "measures", "votes", "label", "confidence")


def as_line(message: Message) -> str:
    return f"{type(message).__name__:<11}{_summary(message)}"


def as_data(message: Message) -> dict[str, Any]:
    """Ready for JSON: an object for each plot or target, None for the unknown, and a picture's shape."""
    fields = dict(vars(message))
    match message:
        case Targets():
            fields = {"targets": list(target_rows(message))}
        case Echoes() | Features() | Classified():
            fields = {name: value for name, value in fields.items() if name not in _IN_PLOTS}
            columns = _plot_columns(message)
            fields["plots"] = [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
    return {"type": type(message).__name__, **_plain(fields)}


def _plot_columns(message: Echoes | Features | Classified) -> dict[str, Any]:
    plots = message.plots
    columns: dict[str, Any]
    if isinstance(plots, Boxes):
        columns = {"source": [plots.source] * len(plots), "unit": [plots.unit] * len(plots), "box": plots.box}
    else:
        columns = vars(plots) | {"bearing_deg": plots.bearing_deg}
    if isinstance(message, Features):
        named = message.measures.shape[1] == len(MEASURES)
        columns["measures"] = [
            dict(zip(MEASURES, row, strict=True)) if named else row for row in message.measures
        ]
    if isinstance(message, Classified):
        columns["class"] = [(*message.classes, UNKNOWN)[label] for label in message.label]
        columns["confidence"] = message.confidence
        columns["votes"] = [
            {
                member: dict(zip(message.classes, scores, strict=True))
                for member, scores in zip(message.members, votes, strict=True)
            }
            for votes in message.votes.swapaxes(0, 1)
        ]
    return columns


def _plain(value: Any) -> Any:
    match value:
        case Record():
            return _plain(vars(value))
        case dict():
            return {
                name: {"shape": item.shape}
                if name in _PICTURES and isinstance(item, np.ndarray)
                else _plain(item)
                for name, item in value.items()
            }
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case list() | tuple():
            return [_plain(item) for item in value]
        case float() if not math.isfinite(value):
            return None
    return value


def _summary(message: Message) -> str:
    match message:
        case Frame():
            return (
                f"{len(message.video)} spokes x {message.video.shape[1]} cells of {message.cell_m:.2f} m, "
                f"{message.angle_deg[0]:.1f} to {message.angle_deg[-1]:.1f} deg, "
                f"mean {message.video.mean():.2f}"
            )
        case Image():
            return f"{message.source}, {message.pixels.shape[1]} x {message.pixels.shape[0]} pixels"
        case Candidates():
            return f"{message.image.source}, {len(message.box)} candidates"
        case Echoes() | Features():
            return f"{_place(message)}, {len(message.plots)} echoes"
        case Votes():
            return f"batch {message.batch}, {len(message.scores)} echoes scored by {message.member}"
        case Classified():
            tally = _tally((*message.classes, UNKNOWN), message.label.tolist())
            missing = f"; no vote from {', '.join(message.missing)}" if message.missing else ""
            return f"{_place(message)}, {tally or 'no echoes'}{missing}"
        case Targets():
            marks = {
                "under way": np.count_nonzero(message.motion == UNDER_WAY),
                "with AIS": np.count_nonzero(message.mmsi),
                "dangerous": message.dangerous.sum(),
            }
            marked = (f"; {count} {name}" for name, count in marks.items() if count)
            return _tally(STATUSES, message.status.tolist()) + "".join(marked)
        case Shore():
            nearest, degrees = message.range_m.argmin(), np.isfinite(message.range_m).sum()
            place = f"{message.range_m[nearest]:.0f} m at {nearest:03d}{'T' if message.true_bearing else 'R'}"
            return f"land in {degrees} degrees of bearing, nearest {place}" if degrees else "no land"
        case Alarm():
            return f"{message.key} {message.state}: {message.text}"
    return ", ".join(
        f"{name} {round(value, 5) if isinstance(value, float) else value}"
        for name, value in vars(message).items()
    )


def _place(message: Echoes | Features | Classified) -> str:
    return message.plots.source if isinstance(message.plots, Boxes) else f"turn {message.sweep.turns:.2f}"


def _tally(names: tuple[str, ...], indices: list[int]) -> str:
    return ", ".join(f"{count} {names[index]}" for index, count in sorted(Counter(indices).items()))
