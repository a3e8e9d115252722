"""The traffic of one recording, read from its targets file."""

import cmath
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from scipy.spatial import KDTree

from sapri.batch.density import Grid
from sapri.batch.job import TRAFFIC_VERSION
from stages.messages import NON_VESSEL, UNKNOWN

STEP_S = 5.0
UNDER_WAY_MPS = 1.0
LEAST_MOVING_SHARE = 0.25
LONGEST_GAP_S = 60.0
STEADY_ECHOES, STEADY_TURNS = 10, 12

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
    echoes: int = 0  # a bit for each recent turn
    strides: int = 0  # likewise, for echoes under way
    steady: bool = False
    sailed: bool = False

    @property
    def kind(self) -> str:
        """Clutter makes tracks too, but seldom ones that both move and show on most turns."""
        if self.mmsi or (self.sailed and self.label != NON_VESSEL):
            return "vessel"
        if self.label == NON_VESSEL:
            return "non_vessel"
        return "still" if self.steady else "fleeting"

    @property
    def label(self) -> str | None:
        known = (name for name, _ in self.classes.most_common() if name != UNKNOWN)
        return next(known, UNKNOWN) if self.classes else None

    def take(self, row: Row) -> None:
        self.last_s, self.place = row["time"], (row["lat"], row["lon"])
        self.mmsi, self.name = row["mmsi"] or self.mmsi, row["name"] or self.name
        self.silent |= row["ais"] == "no_ais"
        self.reports += 1
        self.moving += _is_under_way(row)
        if row["has_track"]:
            self.classes[row["class"]] += 1
            self.length_m = row["length_m"] or self.length_m
            self.echoes = _shifted(self.echoes, not row["coasting"])
            self.strides = _shifted(self.strides, not row["coasting"] and _is_under_way(row))
            self.steady |= self.echoes.bit_count() >= STEADY_ECHOES
            self.sailed |= self.strides.bit_count() >= STEADY_ECHOES

    def join(self, other: "_Target") -> None:
        self.classes += other.classes
        self.reports += other.reports
        self.moving += other.moving
        self.sailed |= other.sailed
        self.name, self.length_m = self.name or other.name, self.length_m or other.length_m
        self.first_s = min(self.first_s, other.first_s)
        if other.last_s > self.last_s:
            self.last_s, self.place = other.last_s, other.place

    def plain(self) -> Row:
        heard = "matched" if self.classes else "ais_only"
        return {
            "id": self.id,
            "kind": self.kind,
            "class": self.label,
            "ais": heard if self.mmsi else "no_ais" if self.silent else "undecided",
            "mmsi": self.mmsi,
            "name": self.name,
            "length_m": self.length_m,
            "under_way": self.sailed or self.moving >= LEAST_MOVING_SHARE * self.reports,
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
    """Reads twice, since only a whole track shows whether it is a vessel."""
    targets: dict[int, _Target] = {}
    for row in _confirmed(path):
        if row["id"] not in targets:
            targets[row["id"]] = _Target(row["id"], row["time"], row["time"])
        targets[row["id"]].take(row)
    vessels = _vessels(targets)
    last_s = {number: math.inf for number, target in vessels.items() if target.kind == "vessel"}
    grids = {frame: Grid(frame) for frame in ("earth", "north_up", "bow_up")}
    meetings = _Meetings(close_m)
    for row in _confirmed(path):
        if row["id"] not in last_s or None in (row["range_m"], row["bearing_deg"]):
            continue
        since_s, last_s[row["id"]] = row["time"] - last_s[row["id"]], row["time"]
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
    return {
        "version": TRAFFIC_VERSION,
        "tracks": [vessel.plain() for number, vessel in vessels.items() if vessel.id == number],
        "encounters": _encounters(meetings, vessels),
        "density": [grid.plain() for grid in used],
    }


def _confirmed(path: Path) -> Iterator[Row]:
    with path.open("rb") as file:
        for row in map(orjson.loads, file):
            if row["status"] == "tracking" or (row["status"] == "acquiring" and row["mmsi"]):
                yield row


def _shifted(recent: int, newest: bool) -> int:
    return (recent << 1 | newest) % (1 << STEADY_TURNS)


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
