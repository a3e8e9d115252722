"""Delimited text as people and spreadsheets save it."""

import csv
import gzip
import math
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import InputError

DELIMITERS = ",;\t|"
MAX_LINE = 2**20  # characters
HEAD_ROWS = 100  # the header must be among these

_NUMBER = re.compile(r"[+-]?(?:[0-9]+([.,])?[0-9]*|([.,])[0-9]+)(?:[eE][+-]?[0-9]+)?")
_LIKE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]  # without the spaces round them


def read_rows(path: Path, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything. A name that ends in .gz is compressed."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            lines = (_checked(path, line) for line in iter(lambda: file.readline(MAX_LINE), ""))
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for raw in reader:
                if any(cells := [cell.strip() for cell in raw]):
                    yield Row(reader.line_num, cells)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: not a whole gzip file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def head_rows(path: Path, delimiter: str) -> list[Row]:
    return list(islice(read_rows(path, delimiter), HEAD_ROWS))


def find_header(path: Path, columns: Collection[str]) -> tuple[str, Row] | None:
    """The delimiter, and the row that names most of these columns; None if no row names any."""
    found, delimiter, header = max(
        (
            (set(columns).intersection(map(column_key, row.cells)), delimiter, row)
            for delimiter in DELIMITERS
            for row in head_rows(path, delimiter)
        ),
        key=lambda candidate: len(candidate[0]),
        default=(set(), "", Row(0, [])),
    )
    return (delimiter, header) if found else None


def column_key(name: str) -> str:
    """The same for "range_m", "Range (m)" and "RANGE M"."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace("\N{MINUS SIGN}", "-")))


class Numbers:
    """Reads one file's numbers, with decimal points or decimal commas."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._decimal: set[str] = set()  # the marks that have been seen where they can only be decimal
        self._doubtful: dict[str, str] = {}  # for the others, a cell such as 1,200

    @property
    def doubtful_marks(self) -> set[str]:
        """Those that were read as decimal, and could so far have been thousands separators."""
        return set(self._doubtful)

    def read(self, cell: str, line: int, column: str) -> float:
        text = cell.replace("\N{MINUS SIGN}", "-")
        match = _NUMBER.fullmatch(text)
        if not match or math.isinf(value := float(text.replace(",", "."))):
            cause = f"{cell[:40]!r} is not a plain number" if cell else "the value is missing"
            raise self.fault(line, column, cause)
        if (mark := match[1] or match[2]) and mark not in self._decimal:
            if _LIKE_THOUSANDS.fullmatch(text):
                self._doubtful.setdefault(mark, cell)
            else:
                self._decimal.add(mark)
                self._doubtful.pop(mark, None)
            if self._doubtful and len(self._decimal | set(self._doubtful)) > 1:
                doubtful = next(iter(self._doubtful.values()))
                cause = f"the file has both decimal marks, so {doubtful!r} may hold a thousands separator"
                raise self.fault(line, column, f"{cause}; save it without them")
        return value

    def fault(self, line: int, column: str, cause: str) -> InputError:
        return InputError(f"{self._path}, line {line}, column {column}: {cause}")


def _checked(path: Path, line: str) -> str:
    if "\0" in line:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8")
    if len(line) >= MAX_LINE:
        raise InputError(f"{path}: a line is over {MAX_LINE:,} characters long")
    return line
