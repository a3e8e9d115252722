"""Reads a targets file and a file of truth, and checks that they are of one time and place."""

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
from sapri.reports.score.rows import IDENTITIES, TARGET, TRUTH, Plane, Row, Table, identities, table
from sapri.reports.score.scans import Paths
from stages.messages import STATUSES, Flags
from stages.tables import MAX_LINE, Numbers, column_key, find_header, read_rows

ALIASES = {
    **dict.fromkeys(("latitude", "lat_deg", "latitude_deg", "latitude_degrees"), "lat"),
    **dict.fromkeys(("longitude", "lon_deg", "longitude_deg", "longitude_degrees"), "lon"),
    **dict.fromkeys(("time_s", "timestamp"), "time"),
}
LIMITS = {
    "time": (-1e11, 1e11),  # Unix milliseconds are larger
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
FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
BLANKS = ("", "nan", "na", "n/a", "null", "none")
SLACK_S = 60.0  # truth that outlasts the targets by more is of a longer time than the run
SLACK_M = 1000.0

log = structlog.get_logger()


def is_json_lines(path: Path) -> bool:
    """An empty file is: a run may have had no targets."""
    with file_faults(path, "read"):
        return path.is_file() and head_of(path, 4096).removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (
            b"",
            b"{",
        )


def read_targets(path: Path) -> Table:
    targets = _table(path, _json_rows(path), TARGET)
    is_target = np.isin(targets["status"], STATUSES) & np.not_equal(targets["id"], None)  # type: ignore[call-overload]
    _refuse(path, targets, ~is_target, "lacks the id or the status of a line that --targets writes")
    return targets


def read_truth(path: Path) -> Table:
    truth = _table(path, _json_rows(path) if is_json_lines(path) else _csv_rows(path), TRUTH)
    who = identities(truth)
    _refuse(path, truth, np.equal(who, None), f"names no vessel: give {_either(IDENTITIES)}")  # type: ignore[call-overload]
    places = Plane(truth[:0], truth).places(truth)
    if len(truth) and np.isnan(places).all():
        raise InputError(f"{path}: has no positions: give lat and lon, or north_m and east_m")
    if np.isnan(places).any():
        log.warning(
            f"{path}: lines without a position are left out, first {truth['line'][np.isnan(places)][0]:.0f}"
        )
    paths = Paths(who, truth["time"])
    jumps = (paths.gap_s == 0) & (abs(np.diff(places[paths.order])) > 100)
    _refuse(
        path, truth[paths.order][1:], jumps, "one vessel is in two places at once; were the times rounded?"
    )
    return truth


def common_span(targets: Table, truth: Table, names: str) -> tuple[float, float] | None:
    """The time to score. Refuses targets and truth that have no time or place in common."""
    if not (len(targets) and len(truth)):
        if not len(targets) + len(truth):
            raise InputError(f"{names}: there are neither targets nor vessels")
        log.warning(f"{names}: there are no {'vessels' if len(targets) else 'targets'}")
        return None
    (first_s, last_s), (start_s, end_s) = (
        (rows["time"].min(), rows["time"].max()) for rows in (targets, truth)
    )
    if first_s > end_s + 1 or last_s < start_s - 1:
        raise InputError(
            f"{names} do not overlap in time: the targets run from {clock(first_s)} to {clock(last_s)}, "
            f"and the truth from {clock(start_s)} to {clock(end_s)}"
        )
    _check_places(targets, truth, names)
    span_s = (
        first_s if first_s > start_s + SLACK_S else start_s,
        last_s if last_s < end_s - SLACK_S else end_s,
    )
    if span_s != (start_s, end_s):
        log.warning(
            f"{names}: the truth outlasts the targets, so only {' to '.join(map(clock, span_s))} counts"
        )
    return float(min(span_s)), float(max(span_s))


def clock(time_s: float) -> str:
    """Seconds that count from the start of a run, or from midnight, are shown as they are."""
    return (
        f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC" if time_s > 1e8 else f"{time_s:.0f} s"
    )


def _check_places(targets: Table, truth: Table, names: str) -> None:
    plane = Plane(targets, truth)
    one, other = (np.stack([p.real, p.imag])[:, np.isfinite(p)] for p in map(plane.places, (targets, truth)))
    if not (one.size and other.size):
        raise InputError(
            f"{names} cannot be compared: both need lat and lon, or both north_m and east_m. "
            "Targets have them if the run had own ship's position and heading"
        )
    gaps_m = np.maximum(one.min(axis=1) - other.max(axis=1), other.min(axis=1) - one.max(axis=1))
    if (apart_m := math.hypot(*gaps_m.clip(0))) > np.fmax.reduce(targets["range_m"], initial=SLACK_M):
        raise InputError(
            f"{names} do not overlap in place: no vessel comes within {apart_m / 1000:,.1f} km of a target"
        )


def _table(path: Path, rows: Iterator[Row], kind: np.dtype[Any]) -> Table:
    latest: Row = {}
    try:
        read = table((latest := row for row in rows), kind)
    except (TypeError, ValueError):
        raise InputError(
            f"{path}, line {latest['line']}: has text or a list where a number belongs"
        ) from None
    _refuse(path, read, np.isnan(read["time"]), "has no time")
    for key, (least, most) in LIMITS.items():
        if key in (kind.names or ()):
            _refuse(
                path,
                read,
                (read[key] < least) | (read[key] > most),
                f"{key} is not from {least:g} to {most:g}",
            )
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
    keys, numbers = [known.get(column_key(cell)) for cell in header.cells], Numbers(path)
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
            yield {key: _value(cell, key, line, numbers) for key, cell in given if key} | {"line": line}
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


def _either(names: tuple[str, ...]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"
