"""The harvest store: one SQLite file, which survives a kill and can be read while it is written.

What it keeps does not depend on the order in which echoes came, or on how often.
"""

import sqlite3
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import InputError
from sapri.harvest.settings import HarvestSettings
from stages.messages import CHIP_SIDE, MEASURES, Bytes, Flags, Floats, Integers, Singles

VERSION = 2
MAGIC = b"SapH"  # SQLite's application id
WAIT_S = 60.0  # for another writer
MOST_VESSELS = 200_000  # whose particulars wait for an echo
RANGE_BANDS_PER_OCTAVE, ASPECT_BAND_DEG = 3, 30
HOLD_BACK_ONE_IN = 5


@dataclass(frozen=True, eq=False)
class Matches:
    """Echoes that belong to one vessel beyond doubt, a row each."""

    time_s: Floats
    mmsi: Integers
    range_m: Floats
    bearing_deg: Floats  # true
    aspect_deg: Floats  # 0 is bow on, 180 stern on; NaN if the vessel's heading is unknown
    speed_mps: Floats
    cell_m: Floats
    bearing_error_deg: Floats  # radar less AIS, as it would be with no correction configured
    range_error_m: Floats
    angle_deg: Floats  # from own bow; this and the next two are NaN in echoes of version 1
    antenna_forward_m: Floats  # as it was configured
    antenna_starboard_m: Floats
    measures: Singles  # echoes x MEASURES
    chips: Bytes

    def __len__(self) -> int:
        return len(self.time_s)


@dataclass(frozen=True, eq=False)
class Harvest(Matches):
    """With each vessel's latest particulars."""

    ship_type: Integers  # the AIS code; 0 is unknown
    length_m: Floats  # NaN is unknown


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Echoes that the running model called unknown."""

    time_s: Floats
    range_m: Floats
    cell_m: Floats
    measures: Singles
    chips: Bytes

    def __len__(self) -> int:
        return len(self.time_s)


Particular = tuple[int, str, float, float]  # an MMSI, "ship_type" or "length_m", when it was heard, the value

SCHEMA = (
    """CREATE TABLE echoes (draw INTEGER, band INTEGER, time_s REAL, mmsi INTEGER, range_m REAL,
        bearing_deg REAL, aspect_deg REAL, speed_mps REAL, cell_m REAL, bearing_error_deg REAL,
        range_error_m REAL, measures BLOB, chips BLOB, UNIQUE (mmsi, time_s))""",
    "CREATE INDEX spread ON echoes (mmsi, band, draw, time_s)",
    """CREATE TABLE unknown (draw INTEGER, time_s REAL, range_m REAL, cell_m REAL, measures BLOB,
        chips BLOB, UNIQUE (draw, time_s, range_m))""",
    """CREATE TABLE particulars (mmsi INTEGER, name TEXT, time_s REAL, value REAL,
        PRIMARY KEY (mmsi, name)) WITHOUT ROWID""",
    f"PRAGMA application_id = {int.from_bytes(MAGIC, 'big')}",
    "PRAGMA user_version = 1",
)
ADDED_IN_2 = ("angle_deg", "antenna_forward_m", "antenna_starboard_m")
UPGRADE = (*(f"ALTER TABLE echoes ADD COLUMN {name} REAL" for name in ADDED_IN_2), "PRAGMA user_version = 2")
ECHO_COLUMNS = ("draw", "band", *(each.name for each in fields(Matches)))
ADD_ECHO = (
    f"INSERT OR IGNORE INTO echoes ({', '.join(ECHO_COLUMNS)}) VALUES ({', '.join('?' * len(ECHO_COLUMNS))})"
)
ADD_PARTICULAR = """INSERT INTO particulars VALUES (?, ?, ?, ?) ON CONFLICT (mmsi, name) DO UPDATE
    SET time_s = excluded.time_s, value = excluded.value
    WHERE (excluded.time_s, excluded.value) > (time_s, value)"""
# One echo from each band of range and aspect comes before the second from any.
TRIM_VESSEL = """DELETE FROM echoes WHERE rowid IN (SELECT rowid FROM echoes WHERE mmsi = ?
    ORDER BY row_number() OVER (PARTITION BY band ORDER BY draw, time_s), draw, time_s LIMIT -1 OFFSET ?)"""
TRIM_UNKNOWN = """DELETE FROM unknown WHERE rowid IN
    (SELECT rowid FROM unknown ORDER BY draw, time_s, range_m LIMIT -1 OFFSET ?)"""
TRIM_PARTICULARS = """DELETE FROM particulars WHERE (mmsi, name) IN (SELECT mmsi, name FROM particulars
    WHERE mmsi NOT IN (SELECT mmsi FROM echoes) ORDER BY time_s DESC, mmsi, name LIMIT -1 OFFSET ?)"""


def held_back(mmsi: Integers) -> Flags:
    """By the MMSI alone, so that no model, from any store or seed, ever trains on these vessels."""
    return np.array([zlib.crc32(b"%d" % each) % HOLD_BACK_ONE_IN == 0 for each in mmsi.tolist()], bool)


def is_store(path: Path) -> bool:
    return is_database(path) and _head(path)[68:] == MAGIC


def is_database(path: Path) -> bool:
    """Whoever gives one means a store, and reading it says if it is another program's."""
    return _head(path).startswith(b"SQLite format 3\0")


def _head(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(72)
    return b""


def check_target(path: Path) -> None:
    """Refuse a file that is something else. A store that cannot be written is the harvester's trouble."""
    with suppress(OSError):
        if path.exists() and (not path.is_file() or path.stat().st_size) and not is_store(path):
            raise InputError(f"{path}: exists and is not a harvest store, so it will not be overwritten")


def check_addable(path: Path) -> None:
    """Also refuse a store that is damaged or of another version. A live run starts without this check."""
    check_target(path)
    if not is_store(path):
        return
    with _opened(path) as base:
        if base.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise InputError(f"{path}: the harvest store is damaged")
        _harvest(base)


def read_store(path: Path) -> Harvest:
    """In order of time."""
    with _opened(path) as base:
        return _harvest(base)


def read_unknown(path: Path) -> Unknowns:
    with _opened(path) as base:
        return _unknowns(base)


def merge(into: Path, other: Path, caps: HarvestSettings = HarvestSettings()) -> None:  # noqa: B008
    """Add one store to another, which is made if it does not exist."""
    with _opened(other) as base:
        content = _harvest(base), _unknowns(base), base.execute("SELECT * FROM particulars").fetchall()
    add(into, caps, [content[0]], [content[1]], content[2])


def add(
    path: Path,
    caps: HarvestSettings,
    matches: Iterable[Matches] = (),
    unknowns: Iterable[Unknowns] = (),
    particulars: Iterable[Particular] = (),
    wait_s: float = WAIT_S,
) -> None:
    """All or nothing. The store is made if it does not exist."""
    with _opened(path, wait_s, writing=True) as base:
        caps = _no_less_than_held(base, caps)
        for each in matches:
            rows = _rows(each, Matches, _draws(each), _bands(each))
            base.executemany(ADD_ECHO, rows)
        for some in unknowns:
            rows = _rows(some, Unknowns, _draws(some))
            base.executemany("INSERT OR IGNORE INTO unknown VALUES (?, ?, ?, ?, ?, ?)", rows)
        base.executemany(ADD_PARTICULAR, particulars)
        _trim(base, caps)


@contextmanager
def _opened(path: Path, wait_s: float = WAIT_S, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. Even a reader may write, to roll back what a killed writer left."""
    action = "write" if writing else "read"
    try:
        if writing:
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path.stat()
        address = f"{path.resolve().as_uri()}?mode={'rwc' if writing else 'rw'}"
        with closing(sqlite3.connect(address, wait_s, isolation_level=None, uri=True)) as base, base:
            base.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            if writing and not base.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in SCHEMA:
                    base.execute(statement)
            if base.execute("PRAGMA application_id").fetchone()[0] != int.from_bytes(MAGIC, "big"):
                raise InputError(f"{path}: is not a harvest store")
            if (version := _version(base)) not in (1, VERSION):
                raise InputError(f"{path}: is a harvest store of version {version}; this Sapri has {VERSION}")
            for statement in UPGRADE if writing and version == 1 else ():
                base.execute(statement)
            yield base
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror}") from None
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise InputError(f"{path}: cannot {action} as a harvest store: {error}") from None


def _version(base: sqlite3.Connection) -> int:
    return int(base.execute("PRAGMA user_version").fetchone()[0])


def _harvest(base: sqlite3.Connection) -> Harvest:
    latest = "(SELECT value FROM particulars WHERE particulars.mmsi = echoes.mmsi AND name = '{}')"
    absent = ADDED_IN_2 if _version(base) == 1 else ()
    query = f"""SELECT {", ".join("NULL" if each.name in absent else each.name for each in fields(Matches))},
        ifnull({latest.format("ship_type")}, 0), {latest.format("length_m")} FROM echoes"""
    harvest = Harvest(*_columns(Harvest, base.execute(query)))
    _check_numbers(harvest)
    return harvest


def _unknowns(base: sqlite3.Connection) -> Unknowns:
    query = f"SELECT {', '.join(each.name for each in fields(Unknowns))} FROM unknown"
    unknowns = Unknowns(*_columns(Unknowns, base.execute(query)))
    _check_numbers(unknowns)
    return unknowns


def _check_numbers(table: Matches | Unknowns) -> None:
    """SQLite does not notice damage within a value."""
    if not _is_sound(table).all():
        raise ValueError("it is damaged, since some of its numbers are not finite")


def _is_sound(table: Matches | Unknowns) -> Flags:
    columns = [table.time_s, table.range_m, table.cell_m]
    if isinstance(table, Matches):
        columns += [table.bearing_error_deg, table.range_error_m]
    return np.asarray(np.isfinite(columns).all(axis=0) & np.isfinite(table.measures).all(axis=1))


def _columns(kind: type[Harvest | Unknowns], cursor: sqlite3.Cursor) -> Iterator[Any]:
    rows = sorted(cursor, key=lambda row: row[:2])
    for index, field in enumerate(fields(kind)):
        values = [row[index] for row in rows]
        if field.name == "measures":
            yield np.frombuffer(b"".join(values), "<f4").reshape(len(rows), len(MEASURES))
        elif field.name == "chips":
            yield np.frombuffer(b"".join(values), np.uint8).reshape(len(rows), CHIP_SIDE, CHIP_SIDE)
        else:
            yield np.array(values, np.int64 if field.type is Integers else float)


def _rows(table: Matches | Unknowns, kind: type[Matches | Unknowns], *first: list[int]) -> Iterator[Any]:
    numbers = (getattr(table, each.name).tolist() for each in fields(kind)[:-2])
    blobs = ([row.tobytes() for row in column] for column in (table.measures.astype("<f4"), table.chips))
    return compress(zip(*first, *numbers, *blobs, strict=True), _is_sound(table))


def _draws(table: Matches | Unknowns) -> list[int]:
    """A lot for each echo, the same whenever it is drawn."""
    return [zlib.crc32(struct.pack("<dd", *pair)) for pair in zip(table.time_s, table.range_m, strict=True)]


def _bands(matches: Matches) -> list[int]:
    ring = np.floor(RANGE_BANDS_PER_OCTAVE * np.log2(np.maximum(matches.range_m, 1)))
    side = np.nan_to_num(matches.aspect_deg // ASPECT_BAND_DEG, nan=9)
    return [int(band) for band in 10 * ring + side]


def _counts(base: sqlite3.Connection) -> Integers:
    """A row of MMSIs, and a row of how many echoes each has."""
    counted = base.execute("SELECT mmsi, count(*) FROM echoes GROUP BY mmsi ORDER BY mmsi").fetchall()
    return np.array(counted, np.int64).reshape(-1, 2).T


def _no_less_than_held(base: sqlite3.Connection, caps: HarvestSettings) -> HarvestSettings:
    """A run with the default caps must not cut down a store that was filled under wider ones."""
    _, counts = _counts(base)
    return HarvestSettings(
        max_per_vessel=int(counts.max(initial=caps.max_per_vessel)),
        max_echoes=max(int(counts.sum()), caps.max_echoes),
        max_unknown=max(base.execute("SELECT count(*) FROM unknown").fetchone()[0], caps.max_unknown),
    )


def _trim(base: sqlite3.Connection, caps: HarvestSettings) -> None:
    """A full store takes from the vessels that have the most."""
    mmsi, counts = _counts(base)
    kept = np.minimum(counts, caps.max_per_vessel)
    while (excess := kept.sum() - caps.max_echoes) > 0:
        kept[np.flatnonzero(kept == kept.max())[-excess:]] -= 1
    over = kept < counts
    base.executemany(TRIM_VESSEL, zip(mmsi[over].tolist(), kept[over].tolist(), strict=True))
    base.execute(TRIM_UNKNOWN, (caps.max_unknown,))
    if base.execute("SELECT count(*) FROM particulars").fetchone()[0] > 2 * MOST_VESSELS:
        base.execute(TRIM_PARTICULARS, (2 * MOST_VESSELS,))
