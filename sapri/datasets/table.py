"""A table with a sample in each row."""

import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import numpy as np
import structlog

from pipeline.errors import InputError
from sapri.datasets.sheet import Column, Sheet, read_sheet
from sapri.training.dataset import Dataset, Texts
from stages.messages import Floats
from stages.model import Model, Part
from stages.tables import Numbers, column_key, is_number

MAX_VALUE: Final = 1e30  # classifiers work in single precision
MAX_LABEL: Final = 200  # characters
LEAST_TELLING: Final = 3  # rows; in fewer, a measure may equal a class by chance
MISSING: Final = ("", "?", "na", "n/a", "#n/a", "nan", "null")
GROUP_COLUMNS: Final = ("group", "vessel", "mmsi")
_INDEX_NAME: Final = re.compile(r"|unnamed_\d+|id|index")


def read_labelled_table(path: Path, class_column: str | None, group_column: str | None) -> Dataset:
    sheet = read_sheet(path)
    groups = sheet.column(group_column) if group_column else _group_column(sheet, class_column)
    others = [column for column in sheet.columns if column is not groups]
    labels = sheet.column(class_column) if class_column else _class_column(sheet, others)
    measures = [column for column in others if column is not labels]
    if labels is None or labels is groups or not measures:
        raise InputError(f"{path}: needs columns of numbers, and another for the class")
    if len(measures) > 1 and measures[0] is sheet.columns[0] and _is_index(sheet, measures[0]):
        # In a table sorted by class, it would give the answer away.
        structlog.get_logger().warning("the first column numbers the rows, and is left out", file=str(path))
        index = measures.pop(0)
    else:
        index = None
    places = {column: at for at, column in enumerate((c for c in sheet.columns if c is not index), 1)}
    names = _told_apart([column.name or _unnamed(places[column]) for column in measures])
    return Dataset(
        tuple(names),
        _numbers(sheet, measures),
        _classes(sheet, labels),
        groups=np.char.lower(_texts(sheet, groups)) if groups else None,
        sources=_sources(sheet),
        name=str(path),
    )


def read_table_for(model: Model, path: Path, class_column: str | None, group_column: str | None) -> Dataset:
    """The model's columns, in its order. Any others are not read."""
    sheet = read_sheet(path, model.measures)
    aside = [sheet.column(name) for name in (class_column, group_column) if name]
    columns = [column for column in sheet.columns if column not in aside]
    if sheet.has_header and not all(re.fullmatch(_unnamed(r"\d+"), name) for name in model.measures):
        columns = _by_name(sheet, columns, model.measures)
    else:
        columns = _by_place(sheet, columns, model, may_have_class=not class_column)
    rows = _numbers(sheet, columns)
    return Dataset(model.measures, rows, sources=_sources(sheet), unit=model.unit, name=str(path))


def _group_column(sheet: Sheet, class_column: str | None) -> Column | None:
    """Taken as a measure, it would let a classifier learn each vessel by heart."""
    labels = sheet.column(class_column) if class_column else _class_column(sheet, list(sheet.columns))
    named = (column for column in sheet.columns if column_key(column.name) in GROUP_COLUMNS)
    return next((column for column in named if column is not labels), None)


def _class_column(sheet: Sheet, columns: list[Column]) -> Column | None:
    """The last, unless the header says otherwise."""
    headed = [column for column in columns if column_key(column.name) in ("class", "label")]
    if not headed or headed[-1] is columns[-1]:
        return next(reversed(columns), None)
    if len(headed) > 1 or not any(map(is_number, columns[-1].cells)):
        cause = f"the class may be in column {headed[0]} or {columns[-1]}; choose with --class-column"
        raise InputError(f"{sheet.path}: {cause}")
    return headed[0]


def _told_apart(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name} #{at}" if counts[name] > 1 else name for at, name in enumerate(names, 1)]


def _unnamed(place: object) -> str:
    return f"column {place}"


def _sources(sheet: Sheet) -> Texts:
    return np.array([f"line {line}" for line in sheet.lines])


def _is_index(sheet: Sheet, column: Column) -> bool:
    cells = column.cells
    if sheet.has_header and _INDEX_NAME.fullmatch(column_key(column.name)) and len(set(cells)) == len(cells):
        return True
    counts = (all(cell == str(at) for at, cell in enumerate(cells, first)) for first in (0, 1))
    return (sheet.has_header and not column.name) or (len(cells) > 2 and any(counts))


def _by_name(sheet: Sheet, columns: list[Column], names: Sequence[str]) -> list[Column]:
    """Names that are spelt the same go first. The rest may differ in case and punctuation."""
    found: dict[str, Column] = {}
    for key in (str, lambda name: column_key(re.sub(r" #\d+$", "", name))):
        taken, free = set(found.values()), defaultdict[str, deque[Column]](deque)
        for column in columns:
            if column not in taken:
                free[key(column.name)].append(column)
        wanted = Counter(key(name) for name in names if name not in found)
        for name in names:
            if name not in found and len(free[key(name)]) == wanted[key(name)]:
                found[name] = free[key(name)].popleft()
                wanted[key(name)] -= 1
    if lacking := [name for name in names if name not in found]:
        more = f", and {len(lacking) - 1} more that it lacks" * (len(lacking) > 1)
        raise InputError(f"{sheet.path}: the model needs exactly one column {lacking[0]!r}{more}")
    return [found[name] for name in names]


def _by_place(sheet: Sheet, columns: list[Column], model: Model, *, may_have_class: bool) -> list[Column]:
    count, held = len(model.measures), len(columns)
    if held > count and _is_index(sheet, columns[0]):
        columns = columns[1:]
    if may_have_class and len(columns) == count + 1:
        values = set(map(_plain_label, columns[-1].cells))
        first = set(map(_plain_label, columns[0].cells))
        classes = set(model.classes)
        if (
            all(map(is_number, values))
            and not values <= classes
            and (first <= classes or not values & classes)
        ):
            raise InputError(
                f"{sheet.path}: the model takes {count} measures, and the table has {held} columns; "
                "if one is the class, give it with --class-column"
            )
        columns = columns[:-1]
    elif may_have_class and len(columns) == count and _ends_in_classes(columns, model):
        raise InputError(
            f"{sheet.path}: the model takes {count} measures, and the last of the table's {held} columns "
            "holds its classes, so one measure is missing"
        )
    if len(columns) != count:
        raise InputError(f"{sheet.path}: the model takes {count} measures, and the table has {held} columns")
    return columns


def _ends_in_classes(columns: list[Column], model: Model) -> bool:
    """Whether the last column holds only the model's classes, where its last measure never did."""
    unlike = model.parts.get("last_measure", Part()).values.get("unlike_classes")
    values = set(map(_plain_label, columns[-1].cells))
    return bool(unlike) and len(columns[-1].cells) >= LEAST_TELLING and values <= set(model.classes)


def _numbers(sheet: Sheet, columns: list[Column]) -> Floats:
    numbers, names = Numbers(sheet.path), list(map(str, columns))
    table = np.empty((len(sheet.lines), len(columns)))
    for row, (line, *cells) in enumerate(zip(sheet.lines, *(c.cells for c in columns), strict=True)):
        table[row] = [numbers.read(cell, line, name) for cell, name in zip(cells, names, strict=True)]
    for row, at in np.argwhere(abs(table) > MAX_VALUE)[:1]:
        raise sheet.fault(row, columns[at], f"{columns[at].cells[row][:40]} is over the limit of {MAX_VALUE}")
    for mark in numbers.doubtful_marks - ({"."} if sheet.delimiter == "," else set()):
        for column in columns:
            marked = [row for row, cell in enumerate(column.cells) if mark in cell]
            if 0 < len(marked) < len(column.cells):
                cause = f"{column.cells[marked[0]]!r} may hold a thousands separator; save it without them"
                raise sheet.fault(marked[0], column, cause)
    return table


def _plain_label(cell: str) -> str:
    """1, 1.0 and 1.00e+00 are one label."""
    if is_number(cell) and not cell.isdecimal():
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def _texts(sheet: Sheet, column: Column) -> Texts:
    for row, cell in enumerate(column.cells):
        if cell.lower() in MISSING:
            raise sheet.fault(row, column, "the value is missing")
        if len(cell) > MAX_LABEL:
            raise sheet.fault(row, column, f"the text is over {MAX_LABEL} characters long")
    return np.array(list(map(_plain_label, column.cells)))


def _classes(sheet: Sheet, column: Column) -> Texts:
    """Labels that differ only in case are one class, spelt the commonest way."""
    labels = _texts(sheet, column).tolist()
    counts = Counter(labels)
    if len(counts) > max(len(labels) / 2, 10):
        raise InputError(
            f"{sheet.path}, column {column}: {len(counts)} different values in {len(labels)} rows are "
            "not classes; give the class column with --class-column"
        )
    spelling: dict[str, str] = {}
    for label, _ in counts.most_common():
        usual = spelling.setdefault(label.casefold(), label)
        if usual != label and len(label) == 1:
            cause = f"{label!r} and {usual!r} may be one class or two; spell them the same, or rename one"
            raise sheet.fault(labels.index(label), column, cause)
    return np.array([spelling[label.casefold()] for label in labels])
