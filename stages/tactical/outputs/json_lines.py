"""Plots and targets as JSON Lines."""

import json
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError, RunError
from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import STATUSES, UNKNOWN, Boxes, Classified, Floats, Plots, Targets
from stages.tactical.outputs.line_file import LineFile

Rows = list[dict[str, Any]]

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def plot_rows(message: Classified) -> Rows:
    plots, names = message.plots, (*message.classes, UNKNOWN)
    if not len(plots):
        return []
    return _rows(
        {
            **_places(plots),
            "class": [names[label] for label in message.label.tolist()],
            "confidence": _numbers(message.confidence, 3),
            "votes": [
                {
                    member: dict(zip(message.classes, scores, strict=True))
                    for member, scores in zip(message.members, votes, strict=True)
                }
                for votes in _numbers(message.votes.swapaxes(0, 1).astype(np.float64), 3)
            ],
        }
    )


def _places(plots: Plots | Boxes) -> dict[str, Any]:
    if isinstance(plots, Boxes):
        return {"source": [plots.source] * len(plots), "box": _numbers(plots.box, 2)}
    return {
        "time": _numbers(plots.time_s, 3),
        "range_m": _numbers(plots.range_m, 2),
        "bearing_deg": _angles(plots.bearing_deg),
        "bearing_ref": np.where(np.isnan(plots.heading_deg), "relative", "true").tolist(),
        "depth_m": _numbers(plots.depth_m, 2),
        "width_deg": _numbers(plots.width_deg, 3),
        "length_m": _numbers(plots.length_m, 1),
        "doppler": [(None, "approaching", "receding")[sign] for sign in plots.doppler.tolist()],
        "land": plots.land.tolist(),
        "fixed": plots.fixed.tolist(),
    }


def target_rows(targets: Targets) -> Rows:
    count = len(targets.id)
    return _rows(
        {
            "time": _numbers(targets.time_s, 3),
            "id": targets.id.tolist(),
            "status": [STATUSES[status] for status in targets.status.tolist()],
            "range_m": _numbers(targets.range_m, 2),
            "bearing_deg": _angles(targets.bearing_deg),
            "bearing_ref": ["true" if targets.true_bearing else "relative"] * count,
            "north_m": _numbers(targets.north_m, 2),
            "east_m": _numbers(targets.east_m, 2),
            "lat": _numbers(targets.lat, 7),
            "lon": _numbers(targets.lon, 7),
            "course_deg": _angles(targets.course_deg),
            "speed_mps": _numbers(targets.speed_mps, 2),
            "relative_course_deg": _angles(targets.relative_course_deg),
            "relative_speed_mps": _numbers(targets.relative_speed_mps, 2),
            "cpa_m": _numbers(targets.cpa_m, 1),
            "tcpa_s": _numbers(targets.tcpa_s, 1),
            "class": targets.label,
            "confidence": _numbers(targets.confidence, 3),
            "mmsi": [None] * count,
        }
    )


class JsonLines(Stage):
    """Passes every message on, and writes plots and targets to the files that are given."""

    def __init__(self, plots: Path | None, targets: Path | None) -> None:
        if plots and targets and plots.resolve() == targets.resolve():
            raise InputError(f"{plots}: plots and targets need a file each")
        with ExitStack() as files:
            self._plots = files.enter_context(closing(LineFile(plots))) if plots else None
            self._targets = files.enter_context(closing(LineFile(targets))) if targets else None
            self._files = files.pop_all()

    def process(self, message: Message) -> Iterable[Message]:
        try:
            if self._plots and isinstance(message, Classified):
                self._plots.write(map(_encode, plot_rows(message)))
            elif self._targets and isinstance(message, Targets):
                self._targets.write(map(_encode, target_rows(message)))
        except RunError:
            self._files.close()
            raise
        return [message]

    def finish(self) -> Iterable[Message]:
        with self._files:
            for file in filter(None, (self._plots, self._targets)):
                file.write(())
        return ()


def _rows(columns: dict[str, Any]) -> Rows:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _numbers(values: Floats, decimals: int) -> Any:
    """Rounded, as nested lists, with None for what is unknown."""
    numbers: NDArray[np.object_] = values.round(decimals).astype(object)
    numbers[~np.isfinite(values)] = None
    return numbers.tolist()


def _angles(values: Floats) -> Any:
    return _numbers(values.round(3) % 360, 3)
