"""Targets and alarms as Signal K deltas, in metres, seconds and radians."""

import math
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from stages.messages import Alarm
from stages.tactical.outputs.picture import Encoder, Picture
from stages.tactical.outputs.rows import Row, Rows, json_line

VALUES_PER_DELTA = 20
REMEMBERED = 1000  # deleted targets and cleared alarms, for a server that was out of reach

Value = tuple[str, Any]


class SignalK(Encoder):
    def __init__(self, radar: str = "sapri") -> None:
        self._radar = radar
        self._first_seen: dict[int, str] = {}
        self._last_seen: dict[int, str] = {}
        self._standing: dict[str, Any] = {}
        self._ended: deque[Value] = deque(maxlen=REMEMBERED)

    def encode(self, rows: Rows, picture: Picture, now_s: float) -> list[bytes]:
        values: list[Value] = []
        for row in rows:
            path = f"radars.{self._radar}.targets.{row['id']}"
            values.append((path, self._target(row)))
            if row["status"] == "lost":
                del self._first_seen[row["id"]], self._last_seen[row["id"]]
                values.append((path, None))
                self._ended.append((path, None))
        return self._deltas(values)

    def alarm(self, alarm: Alarm) -> list[bytes]:
        path = f"notifications.radars.{self._radar}.{alarm.key}"
        method = {"raised": ["visual", "sound"], "acknowledged": ["visual"], "cleared": []}[alarm.state]
        value = {"state": "alarm" if method else "normal", "method": method, "message": alarm.text}
        if method:
            self._standing[path] = value
        else:
            self._standing.pop(path, None)
            self._ended.append((path, value))
        return self._deltas([(path, value)])

    def recap(self) -> list[bytes]:
        shown = {f"radars.{self._radar}.targets.{number}" for number in self._first_seen}
        ended = {path: value for path, value in self._ended if path not in shown}
        return self._deltas((ended | self._standing).items())

    def finish(self) -> list[bytes]:
        """Nobody would be left to clear an alarm."""
        stopped = {"state": "normal", "method": [], "message": "Sapri has stopped"}
        return self._deltas((path, stopped) for path in self._standing)

    def _target(self, row: Row) -> dict[str, Any]:
        seen = _iso(row["time"])
        if row["coasting"]:
            seen = self._last_seen.get(row["id"], seen)
        self._last_seen[row["id"]] = seen
        bearing = "bearing" if row["bearing_ref"] == "true" else "relativeBearing"
        position = {bearing: _radians(row["bearing_deg"]), "distance": row["range_m"]}
        if row["lat"] is not None:
            position |= {"latitude": row["lat"], "longitude": row["lon"]}
        target = {
            "id": row["id"],
            "status": row["status"],
            "position": position,
            "acquisition": "manual" if row["manual"] else "auto",
            "firstSeen": self._first_seen.setdefault(row["id"], seen),
            "lastSeen": seen,
            "class": row["class"],
        }
        if row["course_deg"] is not None and row["speed_mps"] is not None:
            target["motion"] = {"course": _radians(row["course_deg"]), "speed": row["speed_mps"]}
        if row["cpa_m"] is not None and (row["tcpa_s"] or 0) > 0:
            target["danger"] = {"cpa": row["cpa_m"], "tcpa": row["tcpa_s"]}
        if row["mmsi"]:
            target["mmsi"] = f"{row['mmsi']:09}"
        return target

    def _deltas(self, values: Iterable[Value]) -> list[bytes]:
        """With no timestamp, so that the server's own clock judges their age."""
        items = [{"path": path, "value": value} for path, value in values]
        parts = (items[start : start + VALUES_PER_DELTA] for start in range(0, len(items), VALUES_PER_DELTA))
        return [
            json_line({"context": "vessels.self", "updates": [{"$source": self._radar, "values": part}]})
            for part in parts
        ]


def _radians(degrees: float) -> float:
    return round(math.radians(degrees), 6)


def _iso(time_s: float) -> str:
    moment = datetime.fromtimestamp(min(max(time_s, 0), 2e11), UTC)  # a plot file may count from anywhere
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
