"""Reads a targets file and a file of truth."""

import codecs
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import structlog

from pipeline.errors import InputError, file_faults
from pipeline.files import head_of
from sapri.reports.score.rows import (
    IDENTITIES,
    TARGET,
    TRUTH,
    Plane,
    Row,
    Table,
    identities,
    is_missing,
    table,
)
from sapri.reports.score.scans import Paths
from stages.messages import STATUSES, Flags
from stages.tables import MAX_LINE, Numbers, column_key, find_header, read_rows

ALIASES = {
    **dict.fromkeys(("latitude", "lat_deg", "latitude_deg", "latitude_degrees"), "lat"),
    **dict.fromkeys(("longitude", "lon_deg", "longitude_deg", "longitude_degrees"), "lon"),
    **dict.fromkeys(("time_s", "timestamp"), "time"),
}
LIMITS = {
    "time": (-math.inf, math.inf),
    "lat": (-90, 90),
    "lon": (-180, 360),
    "north_m": (-1e8, 1e8),
    "east_m": (-1e8, 1e8),
    "range_m": (0, 1e8),
    "bearing_deg": (-360, 360),
    "course_deg": (-360, 360),
    "speed_mps": (0, 1000),
    "length_m": (0, 10_000),
    **dict.fromkeys(("hidden", "in_view", "has_track", "dangerous"), (0, 1)),
}
LATEST_S = 1e11  # Unix milliseconds are larger
FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
BLANKS = ("", "nan", "na", "n/a", "null", "none")

log = structlog.get_logger()


def is_json_lines(path: Path) -> bool:
    """An empty file is: a run may have had no targets."""
    with file_faults(path, "read"):
        head = head_of(path, 4096) if path.is_file() else None
    return head is not None and head.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"", b"{")


def read_targets(path: Path) -> Table:
    targets = _table(path, _json_rows(path), TARGET)
    is_target = np.isin(targets["status"], STATUSES) & ~is_missing(targets["id"])
    _refuse(path, targets, ~is_target, "lacks the id or the status of a line that --targets writes")
    return targets


def read_truth(path: Path) -> Table:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a regular file")
    truth = _table(path, _json_rows(path) if is_json_lines(path) else _csv_rows(path), TRUTH)
    who = identities(truth)
    _refuse(path, truth, is_missing(who), f"names no vessel: give one of {', '.join(IDENTITIES)}")
    places = Plane(truth[:0], truth).places(truth)
    if len(truth) and np.isnan(places).all():
        raise InputError(f"{path}: has no positions: give lat and lon, or north_m and east_m")
    if np.isnan(places).any():
        log.warning(
            f"{path}: lines without a position are left out, first {truth['line'][np.isnan(places)][0]:.0f}"
        )
    paths = Paths(who, truth["time"])
    places, is_later = places[paths.order], paths.gap_s != 0
    first_then = np.flatnonzero(np.append(True, is_later))[is_later.cumsum()]  # her first row of that time
    jumps = abs(places[1:] - places[first_then]) > 100
    _refuse(
        path, truth[paths.order][1:], jumps, "one vessel is in two places at once; were the times rounded?"
    )
    return truth


def _table(path: Path, rows: Iterator[Row], kind: np.dtype[Any]) -> Table:
    latest: Row = {}
    try:
        read = table((latest := row for row in rows), kind)
    except (TypeError, ValueError):
        key = next(
            key
            for key in kind.names or ()
            if key in LIMITS and isinstance(latest.get(key), str | list | dict)
        )
        raise InputError(f"{path}, line {latest['line']}: {key} is not a number") from None
    _refuse(path, read, np.isnan(read["time"]), "has no time")
    _refuse(path, read, abs(read["time"]) > LATEST_S, "the time is too large; times must be in seconds")
    for key, (least, most) in LIMITS.items():
        if key in (kind.names or ()):
            outside = (read[key] < least) | (read[key] > most)
            _refuse(path, read, outside, f"{key} is not from {least:g} to {most:g}")
    return read


def _refuse(path: Path, rows: Table, faulty: Flags, cause: str) -> None:
    if faulty.any():
        raise InputError(f"{path}, line {rows['line'][faulty].min():.0f}: {cause}")


def _json_rows(path: Path) -> Iterator[Row]:
    with file_faults(path, "read"), path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), b""), 1):
            if text := line.removeprefix(codecs.BOM_UTF8).strip():
                row = None
                with suppress(orjson.JSONDecodeError):
                    row = orjson.loads(text)
                if isinstance(row, dict):
                    row["line"] = number
                    yield row
                elif number > 1 and not line.endswith(b"\n") and not file.peek(1):
                    log.warning("the last line is cut short", file=str(path), line=number)
                else:
                    raise InputError(f"{path}, line {number}: is not one whole JSON object in UTF-8")


def _csv_rows(path: Path) -> Iterator[Row]:
    known = {
        key: key for key in (*LIMITS, *IDENTITIES, "class", "type") if key in (TRUTH.names or ())
    } | ALIASES
    if not (found := find_header(path, known)):
        raise InputError(f"{path}: is neither JSON Lines nor a table with a time, a vessel and her position")
    delimiter, header = found
    keys = [known.get(column_key(cell)) for cell in header.cells]
    # A spreadsheet may leave the times as text, with another decimal mark than its numbers have.
    numbers = dict.fromkeys(keys, Numbers(path)) | {"time": Numbers(path)}
    if faulty := [key for key in ("time", *keys) if key and keys.count(key) != 1]:
        raise InputError(f"{path}, line {header.line}: the header needs exactly one column {faulty[0]}")
    is_empty = True
    for line, cells in read_rows(path, delimiter):
        if line > header.line and cells != header.cells:
            if any(cells[len(keys) :]):
                raise InputError(
                    f"{path}, line {line}: more values than columns; are decimal commas unquoted?"
                )
            given = (
                (key, cell) for key, cell in zip(keys, cells, strict=False) if cell.lower() not in BLANKS
            )
            yield {key: _value(cell, key, line, numbers[key]) for key, cell in given if key} | {"line": line}
            is_empty = False
    if is_empty:
        raise InputError(f"{path}: holds a header but no vessels")


def _value(cell: str, key: str, line: int, numbers: Numbers) -> float | str:
    if key not in LIMITS:
        return cell
    if key in ("hidden", "in_view") and cell.lower() in FLAGS:
        return FLAGS[cell.lower()]
    if key == "time" and ":" in cell:
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            raise numbers.fault(line, key, f"{cell[:40]!r} is neither seconds nor an ISO 8601 time") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return numbers.read(cell, line, key)
