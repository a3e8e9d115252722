"""Finds the table in a file of delimited text: its delimiter, its header and its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Final

from pipeline.errors import InputError
from stages.tables import DELIMITERS, HEAD_ROWS, Row, column_key, head_rows, is_number, read_rows

MAX_BYTES: Final = 256 * 2**20
MAX_CELLS: Final = 10_000_000
MAX_COLUMNS: Final = 5000


@dataclass(frozen=True, eq=False)
class Column:
    number: int  # from 1, as a spreadsheet shows it
    name: str  # empty without a header
    cells: Sequence[str]

    def __str__(self) -> str:
        return repr(self.name[:40]) if self.name else str(self.number)


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    delimiter: str
    lines: list[int]
    columns: list[Column]  # without the empty ones

    @property
    def has_header(self) -> bool:
        return any(column.name for column in self.columns)

    def column(self, wanted: str) -> Column:
        """By its name, or else by its number."""
        for matches in (
            [column for column in self.columns if column.name == wanted],
            [column for column in self.columns if column.name and same_name(column.name, wanted)],
            [column for column in self.columns if str(column.number) == wanted],
        ):
            if len(matches) > 1:
                raise InputError(f"{self.path}: {len(matches)} columns are called {wanted!r}; give a number")
            if matches:
                return matches[0]
        hint = "" if self.has_header else "; it has no header, so give the column's number"
        raise InputError(f"{self.path}: has no column {wanted!r}{hint}")

    def fault(self, row: int, column: Column, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}, column {column}: {cause}")


def same_name(one: str, other: str) -> bool:
    return (column_key(one) or one) == (column_key(other) or other)


def read_sheet(path: Path, known_names: Sequence[str] | None = None) -> Sheet:
    """A header of numbers passes for one if it is `known_names` or, without those, counts the columns."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: too large for a table (over {MAX_BYTES >> 20} MiB)")
    delimiter = _find_delimiter(path)
    rows = _all_rows(path, delimiter)
    start = _first_data_row(rows, known_names)
    header, rows = _header(rows[:start], rows[start]), rows[start:]
    rows = [row for row in rows if row.cells != header] if not all(map(is_number, header)) else rows
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if len(header) == width - 1 and len({row.cells[0] for row in rows}) == len(rows) and _is_row_name(rows):
        header = ["", *header]  # R leaves the row names out of the header
    width = len(header) or width
    if width * len(rows) > MAX_CELLS:
        raise _too_many(path)
    for line, cells in rows:
        if any(cells[width:]):
            cause = f"{len(cells)} values for {width} columns; are decimal commas unquoted?"
            raise InputError(f"{path}, line {line}: {cause}")
        cells[width:] = [""] * (width - len(cells))
    content = zip(header or [""] * width, zip(*(row.cells for row in rows), strict=True), strict=True)
    columns = [Column(at, name, cells) for at, (name, cells) in enumerate(content, 1) if name or any(cells)]
    return Sheet(path, delimiter, [row.line for row in rows], columns)


def _numbers_in(row: Row) -> int:
    return sum(map(is_number, row.cells[: MAX_COLUMNS + 1]))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _find_delimiter(path: Path) -> str:
    """The one that sets most numbers apart. Commas lose a tie, since they may be decimal."""
    for choices in (sorted(DELIMITERS, key=lambda mark: mark == ","), [" "]):
        found = {mark: sum(map(_numbers_in, head_rows(path, mark))) for mark in choices}
        if any(found.values()):
            return max(found, key=found.__getitem__)
    if not head_rows(path, ","):
        raise InputError(f"{path}: the file is empty")
    raise InputError(f"{path}: no row of numbers in its first {HEAD_ROWS} rows")


def _all_rows(path: Path, delimiter: str) -> list[Row]:
    rows, cells = [], 0
    for row in read_rows(path, delimiter):
        cells += len(row.cells)
        if cells > MAX_CELLS or len(row.cells) > MAX_COLUMNS:
            raise _too_many(path)
        rows.append(row)
    return rows


def _too_many(path: Path) -> InputError:
    return InputError(f"{path}: too large for a table (over {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns)")


def _first_data_row(rows: list[Row], known_names: Sequence[str] | None) -> int:
    """A faulty row counts as data, so that it is reported and not taken for a title."""
    counts = [_numbers_in(row) for row in rows[: 2 * HEAD_ROWS]]
    usual = median_high([count for count in counts if count])
    whole = [row for row, count in zip(rows, counts, strict=False) if count >= usual]
    endings = {(len(row.cells), row.cells[-1]) for row in whole if row.cells[-1]}
    start = next(
        at
        for at, (row, count) in enumerate(zip(rows, counts, strict=False))
        if 2 * count > usual or (len(row.cells), row.cells[-1]) in endings
    )
    return start + (start + 1 < len(rows) and _is_header_of_numbers(rows[start:], known_names))


def _is_header_of_numbers(rows: list[Row], known_names: Sequence[str] | None) -> bool:
    """Such as 0,1,2,class, which pandas writes for unnamed columns."""
    names = [cell for cell in rows[0].cells if cell]
    if known_names is not None:
        return set(known_names) <= set(names)
    counting = any(names[:-1] == [str(first + at) for at in range(len(names) - 1)] for first in (0, 1))
    return len(names) > 2 and counting and all(names[-1] not in row.cells[-1:] for row in rows[1:])


def _header(above: list[Row], first: Row) -> list[str]:
    """The fullest row above the data. Titles and notes fill few cells."""
    best = max(above, key=_filled, default=None)
    return best.cells if best and 2 * _filled(best) > _filled(first) else []


def _is_row_name(rows: list[Row]) -> bool:
    return all(row.cells[0].isdecimal() or not is_number(row.cells[0]) for row in rows)
