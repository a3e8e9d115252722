"""Any message of the chain as one line for a person, or as plain data for a program."""

import math
from collections import Counter
from typing import Any

import numpy as np

from pipeline.messages import Message, Record
from stages.messages import (
    STATUSES,
    UNKNOWN,
    Alarm,
    Boxes,
    Classified,
    Echoes,
    Features,
    Frame,
    Image,
    Targets,
    Votes,
)

_PICTURES = ("video", "pixels", "chips", "values", "mask")


def as_line(message: Message) -> str:
    return f"{type(message).__name__:<11}{_summary(message)}"


def as_data(value: Any) -> Any:
    """Ready for JSON: None for what is unknown, and only the shape of a picture."""
    match value:
        case Record():
            return {"kind": type(value).__name__} | {
                name: {"shape": field.shape} if name in _PICTURES else as_data(field)
                for name, field in vars(value).items()
            }
        case np.ndarray():
            return as_data(value.tolist())
        case list() | tuple():
            return [as_data(item) for item in value]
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
        case Echoes() | Features():
            return f"{_place(message)}, {len(message.plots)} echoes"
        case Votes():
            return f"batch {message.batch}, {len(message.scores)} echoes scored by {message.member}"
        case Classified():
            tally = _tally((*message.classes, UNKNOWN), message.label.tolist())
            missing = f"; no vote from {', '.join(message.missing)}" if message.missing else ""
            return f"{_place(message)}, {tally or 'no echoes'}{missing}"
        case Targets():
            marks = {"with AIS": np.count_nonzero(message.mmsi), "dangerous": message.dangerous.sum()}
            marked = (f"; {count} {name}" for name, count in marks.items() if count)
            return _tally(STATUSES, message.status.tolist()) + "".join(marked)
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
