"""Reads AIS positions from a CSV file, under the column names of the public exports."""

import math
import re
from array import array
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import InputError
from stages.tables import DELIMITERS, Numbers, Row, column_key, head_rows, is_number, read_rows

COLUMNS = {
    "time": ("time", "timestamp", "basedatetime", "datetime", "datetimeutc", "timeutc", "unixtime"),
    "mmsi": ("mmsi",),
    "lat": ("lat", "latitude", "latitudedegrees", "latdeg"),
    "lon": ("lon", "longitude", "longitudedegrees", "londeg", "long", "lng"),
    "name": ("name", "vesselname", "shipname"),
    "type": ("vesseltype", "shiptype", "type"),
    "length": ("length", "lengthm"),
    "heading": ("heading", "trueheading", "headingdeg", "headingdegrees"),
}  # fmt: skip
NEEDED = ("time", "mmsi", "lat", "lon")
MAX_ROWS = 2_000_000
MAX_TIME_S = 1e10  # Unix milliseconds are larger
MAX_LENGTH_M = 500.0
MISSING = ("", "nan", "na", "n/a", "null")
_DAY_FIRST = re.compile(r"^(\d\d)[./](\d\d)[./](\d{4})")
_NOT_A_SHIP = re.compile(r"\d{7}|111\d{6}|99\d{7}")  # base stations, aircraft and aids to navigation


@dataclass
class Logged:
    """All that a log says of one vessel."""

    reports: "array[float]" = field(default_factory=lambda: array("d"))  # time, lat, lon, time, ...
    name: str = ""
    type: str = ""  # a code or a word
    length_m: float | None = None
    heading_deg: float | None = None


def read_log(path: Path) -> dict[int, Logged]:
    """By MMSI. The rows may be in any order."""
    delimiter, header, places = _find_header(path)
    # The Danish Maritime Authority's export, known by this column, puts the day first.
    day_first = "type_of_mobile" in map(column_key, header.cells)
    numbers, vessels = Numbers(path), dict[int, Logged]()
    for line, cells in read_rows(path, delimiter):
        if line <= header.line or cells == header.cells:
            continue
        if line > MAX_ROWS:
            raise InputError(f"{path}: over {MAX_ROWS:,} rows; clip it to your waters and hours")
        if any(cells[len(header.cells) :]):
            raise InputError(f"{path}, line {line}: more values than columns; are decimal commas unquoted?")
        said = {
            key: cells[at]
            for key, at in places.items()
            if at < len(cells) and cells[at].lower() not in MISSING
        }
        time = said.get("time", "")
        if day_first or time[2:3] == ".":
            time = _DAY_FIRST.sub(r"\3-\2-\1", time)
        time_s = _time(time, numbers, line)
        mmsi = numbers.read(said.get("mmsi", ""), line, "mmsi")
        if not (0 <= mmsi < 1e9 and mmsi.is_integer()) or "e" in said["mmsi"].lower():
            raise numbers.fault(line, "mmsi", f"{said['mmsi'][:40]!r} is not a number of up to nine digits")
        if not mmsi or _NOT_A_SHIP.fullmatch(str(int(mmsi))):
            continue
        vessel = vessels.get(int(mmsi)) or vessels.setdefault(int(mmsi), Logged())
        lat, lon, length_m, heading_deg = (
            numbers.read(said[key], line, key) if key in said else math.nan
            for key in ("lat", "lon", "length", "heading")
        )
        if abs(lat) <= 90 and abs(lon) <= 180:  # AIS sends 91 and 181 for no position
            vessel.reports.extend((time_s, lat, lon))
        vessel.name = said.get("name", vessel.name)
        if said.get("type", "0").lower() not in ("0", "undefined"):
            vessel.type = said["type"].replace(",", ".")
        if 1 <= length_m <= MAX_LENGTH_M:
            vessel.length_m = length_m
        if vessel.heading_deg is None and 0 <= heading_deg < 360:
            vessel.heading_deg = heading_deg
    if not (vessels := {mmsi: vessel for mmsi, vessel in vessels.items() if vessel.reports}):
        raise InputError(f"{path}: holds no position of a vessel")
    return vessels


def iso_time(text: str) -> float:
    """UTC, unless it says otherwise. Raises ValueError."""
    moment = datetime.fromisoformat(text.removesuffix("UTC").strip().replace("/", "-"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _time(cell: str, numbers: Numbers, line: int) -> float:
    try:
        time_s = numbers.read(cell, line, "time") if is_number(cell) or not cell else iso_time(cell)
    except ValueError:
        time_s = math.nan
    if not 0 <= time_s < MAX_TIME_S:
        raise numbers.fault(
            line, "time", f"{cell[:40]!r} is neither Unix seconds nor like 2016-01-31 13:02:11"
        )
    return time_s


def _find_header(path: Path) -> tuple[str, Row, dict[str, int]]:
    lacking: list[str] = list(NEEDED)
    for delimiter in DELIMITERS:
        for row in head_rows(path, delimiter):
            keys = [column_key(cell).replace("_", "") for cell in row.cells]
            places = {
                key: keys.index(name)
                for key, names in COLUMNS.items()
                for name in names[::-1]
                if name in keys
            }
            lacking = min(lacking, [key for key in NEEDED if key not in places], key=len)
            if not lacking:
                return delimiter, row, places
    raise InputError(f"{path}: not a table of AIS positions: no column for {', '.join(lacking)}")
