"""Plots, targets and alarms as plain rows, in which an unknown value is None."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from stages.messages import (
    MOTIONS,
    STATUSES,
    UNKNOWN,
    Alarm,
    Boxes,
    Classified,
    Flags,
    Floats,
    Plots,
    Targets,
)

Row = dict[str, Any]
Rows = list[Row]

_ANGLE = -1  # in place of a count of decimals: three, and below 360


def json_line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


class _Columns:
    """Rounds the named columns of a record together, which costs little more than one."""

    def __init__(self, **decimals: int) -> None:
        self._fields = list(decimals)
        self._keys = ["time" if name == "time_s" else name for name in decimals]
        places = np.array(list(decimals.values()))[:, None]
        self._scale = 10.0 ** np.where(places == _ANGLE, 3, places)
        self._full_turn = np.where(places == _ANGLE, 360, np.nan)

    def of(self, record: object) -> dict[str, Any]:
        values = (
            np.rint(np.array([getattr(record, name) for name in self._fields]) * self._scale) / self._scale
        )
        values[values == self._full_turn] = 0
        return dict(zip(self._keys, _plain(values), strict=True))


_PLOT = _Columns(time_s=3, range_m=2, bearing_deg=_ANGLE, depth_m=2, width_deg=3, length_m=1)
_TARGET = _Columns(
    time_s=3,
    range_m=2,
    bearing_deg=_ANGLE,
    north_m=2,
    east_m=2,
    lat=7,
    lon=7,
    course_deg=_ANGLE,
    speed_mps=2,
    relative_course_deg=_ANGLE,
    relative_speed_mps=2,
    cpa_m=1,
    tcpa_s=1,
    length_m=1,
    confidence=3,
    risk=6,
    range_error_m=1,
    cross_error_m=1,
    range_rate_error_mps=2,
    cross_rate_error_mps=2,
)


def plot_rows(message: Classified) -> Rows:
    plots, names = message.plots, (*message.classes, UNKNOWN)
    if not len(plots):
        return []
    return _rows(
        {
            **_places(plots),
            "class": [names[label] for label in message.label.tolist()],
            "confidence": _plain(message.confidence.round(3)),
            "votes": [
                {
                    member: dict(zip(message.classes, scores, strict=True))
                    for member, scores in zip(message.members, votes, strict=True)
                }
                for votes in _plain(message.votes.swapaxes(0, 1).astype(np.float64).round(3))
            ],
        }
    )


def _places(plots: Plots | Boxes) -> dict[str, Any]:
    if isinstance(plots, Boxes):
        source = plots.source.encode(errors="backslashreplace").decode()  # a file's name may not be UTF-8
        return {"source": [source] * len(plots), "box": _plain(plots.box.round(2))}
    return _PLOT.of(plots) | {
        "bearing_ref": ["relative" if blind else "true" for blind in np.isnan(plots.heading_deg).tolist()],
        "doppler": [(None, "approaching", "receding")[sign] for sign in plots.doppler.tolist()],
        "land": plots.land.tolist(),
        "fixed": plots.fixed.tolist(),
        "ashore": plots.ashore.tolist(),
    }


def target_rows(targets: Targets) -> Rows:
    return _rows(
        {
            "id": targets.id.tolist(),
            "status": [STATUSES[status] for status in targets.status.tolist()],
            **_TARGET.of(targets),
            "bearing_ref": ["true" if targets.true_bearing else "relative"] * len(targets.id),
            "motion": [MOTIONS[motion] for motion in targets.motion.tolist()],
            "class": targets.label,
            "manual": targets.manual.tolist(),
            "coasting": targets.coasting.tolist(),
            "has_track": targets.has_track.tolist(),
            "mmsi": [mmsi or None for mmsi in targets.mmsi.tolist()],
            "name": [name or None for name in targets.name],
            "ais": [finding or None for finding in targets.ais],
            "motion_from": _sources(targets.ais_motion | ~targets.has_track, targets.relative_speed_mps),
            "length_from": _sources(targets.ais_length | ~targets.has_track, targets.length_m),
            "dangerous": targets.dangerous.tolist(),
            "encounter": [encounter or None for encounter in targets.encounter],
        }
    )


def _sources(is_ais: Flags, values: Floats) -> list[str | None]:
    return [(None, "radar", "ais")[source] for source in (np.isfinite(values) * (1 + is_ais)).tolist()]


def by_danger(row: Row) -> tuple[bool, float]:
    """A sorting key: dangerous targets first, by their risk. The others tie."""
    return not row["dangerous"], -(row["risk"] or 0) * row["dangerous"]


def alarm_rows(alarm: Alarm) -> Rows:
    words = {"key": alarm.key, "kind": alarm.kind, "state": alarm.state, "text": alarm.text}
    return [{"time": round(float(alarm.time_s), 3), **words, "target": int(alarm.target) or None}]


def _rows(columns: dict[str, Any]) -> Rows:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _plain(values: Floats) -> Any:
    numbers: NDArray[np.object_] = values.astype(object)
    numbers[~np.isfinite(values)] = None
    return numbers.tolist()
