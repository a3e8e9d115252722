"""The traffic of one recording, read from its targets file."""

import cmath
import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from scipy.spatial import KDTree

from sapri.batch.density import Grid
from stages.messages import NON_VESSEL, UNKNOWN

VERSION = 1
STEP_S = 5.0
UNDER_WAY_MPS = 1.0
LEAST_MOVING_SHARE = 0.25
LONGEST_GAP_S = 60.0

Row = dict[str, Any]


@dataclass
class _Target:
    id: int
    first_s: float
    last_s: float
    classes: Counter[str] = field(default_factory=Counter)  # empty if it is known only from AIS
    mmsi: int | None = None
    name: str | None = None
    silent: bool = False
    length_m: float | None = None
    reports: int = 0
    moving: int = 0  # of the reports
    place: tuple[float | None, float | None] = (None, None)

    def take(self, row: Row) -> None:
        self.last_s, self.place = row["time"], (row["lat"], row["lon"])
        self.mmsi, self.name = row["mmsi"] or self.mmsi, row["name"] or self.name
        self.silent |= row["ais"] == "no_ais"
        self.reports += 1
        self.moving += _is_under_way(row)
        if row["has_track"]:
            self.classes[row["class"]] += 1
            self.length_m = row["length_m"] or self.length_m

    def join(self, other: "_Target") -> None:
        self.classes += other.classes
        self.reports += other.reports
        self.moving += other.moving
        self.name, self.length_m = self.name or other.name, self.length_m or other.length_m
        self.first_s = min(self.first_s, other.first_s)
        if other.last_s > self.last_s:
            self.last_s, self.place = other.last_s, other.place

    def plain(self) -> Row:
        known = [name for name, _ in self.classes.most_common() if name != UNKNOWN]
        heard = "matched" if self.classes else "ais_only"
        return {
            "id": self.id,
            "class": (known or [UNKNOWN])[0] if self.classes else None,
            "ais": heard if self.mmsi else "no_ais" if self.silent else "undecided",
            "mmsi": self.mmsi,
            "name": self.name,
            "length_m": self.length_m,
            "under_way": self.moving >= LEAST_MOVING_SHARE * self.reports,
            "first_time": self.first_s,
            "last_time": self.last_s,
            "lat": self.place[0],
            "lon": self.place[1],
        }


class _Meetings:
    """The least distance of each pair that came close. Own ship is None, and at rest in this frame."""

    def __init__(self, close_m: float) -> None:
        self.closest: dict[tuple[int | None, int], Row] = {}
        self._close_m = close_m
        self._step = 0.0
        self._rows: dict[int, Row] = {}

    def take(self, row: Row) -> None:
        if (step := row["time"] // STEP_S) not in (self._step, self._step - 1):
            self.settle()
            self._step = step
        if _is_under_way(row) and row["relative_speed_mps"] is not None and not row["coasting"]:
            self._rows[row["id"]] = row

    def settle(self) -> None:
        rows, self._rows = sorted(self._rows.values(), key=lambda row: row["id"]), {}
        if not rows:
            return
        now_s = (self._step + 0.5) * STEP_S
        velocity = [_polar(row["relative_speed_mps"], row["relative_course_deg"] or 0) for row in rows]
        offset = [_offset(row) + v * (now_s - row["time"]) for row, v in zip(rows, velocity, strict=True)]
        ids, velocity, offset = [None, *(row["id"] for row in rows)], [0j, *velocity], [0j, *offset]
        reach_m = self._close_m + STEP_S * max(map(abs, velocity))
        for a, b in sorted(KDTree(np.c_[np.real(offset), np.imag(offset)]).query_pairs(reach_m)):
            apart, closing, row = offset[b] - offset[a], velocity[b] - velocity[a], rows[b - 1]
            if abs(closing) < UNDER_WAY_MPS:  # a tow, or two echoes of one hull
                continue
            ahead_s = min(max(-(apart / closing).real, -STEP_S / 2), STEP_S / 2)
            distance_m = abs(apart + closing * ahead_s)
            if distance_m < self.closest.get((ids[a], row["id"]), {}).get("distance_m", self._close_m):
                self.closest[ids[a], row["id"]] = {
                    "distance_m": round(distance_m, 1),
                    "time": round(now_s + ahead_s, 1),
                    "relative_speed_mps": round(abs(closing), 2),
                    "lat": row["lat"],
                    "lon": row["lon"],
                }


def survey(path: Path, close_m: float) -> Row:
    targets: dict[int, _Target] = {}
    grids = {frame: Grid(frame) for frame in ("earth", "north_up", "bow_up")}
    meetings = _Meetings(close_m)
    with path.open("rb") as file:
        for row in map(orjson.loads, file):
            if row["status"] != "tracking" and not (row["status"] == "acquiring" and row["mmsi"]):
                continue
            target = targets.setdefault(row["id"], _Target(row["id"], row["time"], row["time"]))
            since_s = row["time"] - target.last_s
            target.take(row)
            if row["class"] == NON_VESSEL or None in (row["range_m"], row["bearing_deg"]):
                continue
            meetings.take(row)
            if row["has_track"] and 0.001 <= since_s <= LONGEST_GAP_S:
                if row["lat"] is not None:
                    grids["earth"].add_place(row["lat"], row["lon"], since_s)
                else:
                    frame = "north_up" if row["bearing_ref"] == "true" else "bow_up"
                    grids[frame].add_offset(_offset(row), since_s)
    meetings.settle()
    used = [grid for grid in grids.values() if grid.cells]
    for grid in used:
        grid.fit()
    vessels = _vessels(targets)
    return {
        "version": VERSION,
        "vessels": [vessel.plain() for number, vessel in vessels.items() if vessel.id == number],
        "encounters": _encounters(meetings, vessels),
        "density": [grid.plain() for grid in used],
    }


def _vessels(targets: dict[int, _Target]) -> dict[int, _Target]:
    """By id. The targets with one MMSI are one vessel, under the id of its first track."""
    by_mmsi: dict[int, _Target] = {}
    for target in sorted(targets.values(), key=lambda target: not target.classes):
        if target.mmsi and by_mmsi.setdefault(target.mmsi, target) is not target:
            by_mmsi[target.mmsi].join(target)
    return {number: by_mmsi[target.mmsi] if target.mmsi else target for number, target in targets.items()}


def _encounters(meetings: _Meetings, vessels: dict[int, _Target]) -> list[Row]:
    found: dict[frozenset[int | None], Row] = {}
    for (a, b), meeting in sorted(meetings.closest.items(), key=lambda item: item[1]["distance_m"]):
        pair = None if a is None else vessels[a].id, vessels[b].id
        if pair[0] != pair[1]:
            found.setdefault(frozenset(pair), {"ids": pair, **meeting})
    return list(found.values())


def _is_under_way(row: Row) -> bool:
    """Without own ship's motion, only the relative speed is known."""
    speed_mps = row["relative_speed_mps"] if row["speed_mps"] is None else row["speed_mps"]
    return (speed_mps or 0) >= UNDER_WAY_MPS


def _offset(row: Row) -> complex:
    return _polar(row["range_m"], row["bearing_deg"])


def _polar(size: float, angle_deg: float) -> complex:
    """North is real and east is imaginary."""
    return cmath.rect(size, math.radians(angle_deg))
