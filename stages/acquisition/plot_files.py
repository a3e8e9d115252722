"""Plots that another system has found, from CSV files. They go straight to the tracker."""

import math
import os
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog

from pipeline.errors import InputError
from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Source
from stages.messages import Classified, OwnShip, Plots, Sweep
from stages.tables import Numbers, column_key, find_header, read_rows

NEEDED = ("time", "range_m", "bearing_deg")
OWN = ("own_north_m", "own_east_m")
MAX_SCAN_PLOTS = 50_000
MAX_DISTANCE_M = 1e8
MAX_TIME_S = 1e11  # Unix milliseconds are larger


class Entry(NamedTuple):
    """A row of the file. One without a range stands for an empty scan."""

    time_s: float
    range_m: float
    bearing_deg: float
    own_north_m: float = math.nan
    own_east_m: float = math.nan


class PlotSource(Source):
    """Rows with one time are one scan. Bearings are true."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._counters: Counters = {"turns": 0, "data_s": 0.0, "progress": 0.0}

    def __iter__(self) -> Iterator[Message]:
        for done, path in enumerate(self._paths, 1):
            before = None
            for scan in read_scans(path):
                now = scan[0]
                self._counters["turns"] += 1
                self._counters["data_s"] += now.time_s - (before or now).time_s
                yield Tick(now.time_s) if math.isnan(now.own_north_m) else _fix(now, before)
                yield _classified(scan, self._counters["turns"])
                before = now
            self._counters["progress"] = done / len(self._paths)

    def counters(self) -> Counters:
        return dict(self._counters)


def read_scans(path: Path) -> Iterator[list[Entry]]:
    for time_s, entries in groupby(_entries(path), lambda entry: entry.time_s):
        scan = list(islice(entries, MAX_SCAN_PLOTS + 1))
        if len(scan) > MAX_SCAN_PLOTS:
            raise InputError(f"{path}: the scan at time {time_s} has over {MAX_SCAN_PLOTS:,} plots")
        yield scan


def _entries(path: Path) -> Iterator[Entry]:
    if not (found := find_header(path, NEEDED)):
        raise InputError(f"{path}: not a capture, an image, or a table with the columns {', '.join(NEEDED)}")
    delimiter, header = found
    keys = [column_key(cell) for cell in header.cells]
    names = NEEDED + OWN * any(name in keys for name in OWN)
    for name in names:
        if keys.count(name) != 1:
            raise InputError(f"{path}, line {header.line}: the header needs exactly one column {name}")
    places, numbers, latest_s = [keys.index(name) for name in names], Numbers(path), -math.inf
    rows = (row for row in read_rows(path, delimiter) if row.line > header.line and row.cells != header.cells)
    for line, cells in rows:
        if any(cells[len(keys) :]):
            raise InputError(f"{path}, line {line}: more values than columns; are decimal commas unquoted?")
        values = [cells[place] if place < len(cells) else "" for place in places]
        try:
            entry = _entry(dict(zip(names, values, strict=True)), numbers, line)
            if entry.time_s < latest_s:
                raise numbers.fault(line, "time", "earlier than the row before; sort the rows by time")
        except InputError:
            if not (len(cells) < len(keys) or not cells[-1]) or next(rows, None) or latest_s == -math.inf:
                raise
            structlog.get_logger().warning("the last row is cut short", file=str(path), line=line)
            return
        latest_s = entry.time_s
        yield entry
    if latest_s == -math.inf:
        raise InputError(f"{path}: holds a header but no scans")
    if not _ends_a_line(path):
        structlog.get_logger().warning("the last row has no line end, so it may be cut short", file=str(path))


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in b"\r\n"


def _entry(cells: dict[str, str], numbers: Numbers, line: int) -> Entry:
    empty = cells["range_m"].lower() in ("", "nan", "na", "n/a", "null")
    values = {
        name: math.nan if empty and name in ("range_m", "bearing_deg") else numbers.read(cell, line, name)
        for name, cell in cells.items()
    }
    for name in ("range_m", *OWN):
        if abs(values.get(name, 0)) > MAX_DISTANCE_M or (name == "range_m" and values[name] < 0):
            raise numbers.fault(line, name, f"{cells[name]} cannot be a distance in metres")
    if abs(values["time"]) > MAX_TIME_S:
        raise numbers.fault(line, "time", f"{cells['time']} is too large; times must be in seconds")
    return Entry(*values.values())


def _fix(now: Entry, before: Entry | None) -> OwnShip:
    velocity = 0j
    if before:
        moved = complex(now.own_north_m - before.own_north_m, now.own_east_m - before.own_east_m)
        velocity = moved / (now.time_s - before.time_s)
    course_deg = float(np.angle(velocity, deg=True)) % 360
    return OwnShip(now.time_s, now.own_north_m, now.own_east_m, math.nan, math.nan, course_deg, abs(velocity))


def _classified(scan: list[Entry], number: float) -> Classified:
    table = np.array(scan)
    time_s, range_m, bearing_deg = table[~np.isnan(table[:, 1]), :3].T.copy()
    count = len(time_s)
    unknown = np.full(count, np.nan)
    plots = Plots.of(time_s, range_m=range_m, angle_deg=bearing_deg % 360, heading_deg=np.zeros(count))
    votes = np.empty((0, count, 0), np.float32)
    return Classified(
        Sweep(scan[0].time_s, number, 0.0), plots, (), (), (), votes, np.full(count, -1), unknown
    )
