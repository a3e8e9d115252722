"""A folder of small images, each of one vessel."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Final

import numpy as np

from pipeline.errors import InputError
from sapri.datasets.table import GROUP_COLUMNS, MAX_LABEL, MISSING
from sapri.training.dataset import Dataset, Texts
from stages.acquisition.images import file_name, read_image
from stages.messages import MEASURES, Bytes, Floats, Singles
from stages.tables import DELIMITERS, column_key, head_rows, read_rows

MAX_CHIPS: Final = 200_000
SUFFIXES: Final = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
INDEX: Final = "index.csv"
FILE_COLUMNS: Final = ("file", "filename", "file_name", "path")


def read_chips(
    folder: Path, pixel_m: float | None, *, labelled: bool, group_column: str | None = None
) -> Dataset:
    from sapri.echoes import measure_chips

    paths = chip_paths(folder)
    labels = np.array([class_of(path, folder) for path in paths]) if labelled else None
    groups = _groups(folder, paths, group_column) if labelled else None
    sides = []

    def pictures() -> Iterator[Bytes | Singles]:
        for picture in map(read_image, paths):
            sides.append(max(picture.shape))
            yield picture

    rows, chips = measure_chips(pictures(), pixel_m)
    return Dataset(
        tuple(MEASURES),
        rows,
        labels,
        chips,
        groups,
        sources=np.array([file_name(path) for path in paths]),
        cell_m=np.full(len(paths), pixel_m) if pixel_m else None,
        cut_out_px=max(sides),
        unit="m" if pixel_m else "px",
        name=str(folder),
    )


def read_shortcuts(folder: Path) -> dict[str, Floats]:
    values = np.array([(np.median(chip), chip.size**0.5) for chip in map(read_image, chip_paths(folder))])
    return {"median_brightness": values[:, 0], "chip_size": values[:, 1]}


def chip_paths(folder: Path) -> list[Path]:
    """In order of name, without hidden files and folders."""
    paths = sorted(islice(_images_under(folder), MAX_CHIPS + 1))
    if len(paths) > MAX_CHIPS:
        raise InputError(f"{folder}: holds over {MAX_CHIPS:,} chips")
    if not paths:
        raise InputError(f"{folder}: holds no chips (PNG, JPEG or TIFF files)")
    return paths


def _images_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot read: {error.strerror}")

    seen = set()
    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(place).resolve()) in seen:
            raise InputError(f"{place}: is a second way to the folder {real}")
        seen.add(real)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        for name in files:
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                yield Path(place, name)


def class_of(path: Path, folder: Path) -> str:
    top, *below = path.relative_to(folder).parts
    if not below:
        raise InputError(f"{path}: has no class; put each chip in a folder named after its class")
    return file_name(Path(top)).strip()


def _groups(folder: Path, paths: list[Path], column: str | None) -> Texts | None:
    index = next((path for path in sorted(folder.iterdir()) if path.name.lower() == INDEX), None)
    if index is None and column:
        raise InputError(f"{folder}: has no {INDEX} to take the column {column!r} from")
    listed = _read_index(index, column) if index else None
    if listed is None:
        return None
    # A chip that was moved to another class is still found, if no other has its name.
    names = Counter(entry.name for entry in listed)
    listed |= {PurePosixPath(entry.name): listed[entry] for entry in listed if names[entry.name] == 1}
    groups = []
    for path in paths:
        entry = PurePosixPath(file_name(path.relative_to(folder)))
        if (group := listed.get(entry) or listed.get(PurePosixPath(entry.name))) is None:
            raise InputError(f"{index}: does not list {entry}, so its group is unknown")
        groups.append(group)
    return np.array(groups)


def _read_index(path: Path, column: str | None) -> dict[PurePosixPath, str] | None:
    headers = ((mark, row) for mark in DELIMITERS for row in head_rows(path, mark))
    found = (pair for pair in headers if set(FILE_COLUMNS) & set(map(column_key, pair[1].cells)))
    delimiter, header = next(found, ("", None))
    if header is None:
        raise InputError(f"{path}: needs a header with the columns file and group")
    keys = list(map(column_key, header.cells))
    file_at = next(keys.index(key) for key in FILE_COLUMNS if key in keys)
    wanted = (column_key(column),) if column else GROUP_COLUMNS
    group_at = next((keys.index(key) for key in wanted if key in keys), None)
    if group_at is None and column:
        raise InputError(f"{path}: has no column {column!r}")
    if group_at is None:
        if set(keys) - {"", "class", "label", *FILE_COLUMNS}:  # one may tell that chips share a vessel
            raise InputError(
                f"{path}: has no column of groups; name it with --group-column, "
                f"or give --group-column {keys[file_at]} if each chip is of another vessel"
            )
        return None
    listed: dict[PurePosixPath, str] = {}
    for line, cells in read_rows(path, delimiter):
        name, group = ("".join(cells[at : at + 1]) for at in (file_at, group_at))
        if line <= header.line or cells == header.cells or not name.lower().endswith(SUFFIXES):
            continue
        where, group = f"{path}, line {line}, column {header.cells[group_at]!r}", group.lower()
        if group in MISSING or len(group) > MAX_LABEL:
            raise InputError(f"{where}: the value is {'missing' if group in MISSING else 'too long'}")
        if listed.setdefault(PurePosixPath(name.replace("\\", "/")), group) != group:
            raise InputError(f"{where}: {name} is also listed in another group")
    return listed
