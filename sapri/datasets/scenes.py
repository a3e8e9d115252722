"""A folder of scenes with YOLO boxes: `images/NAME.jpg` and `labels/NAME.txt`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np

from pipeline.errors import InputError
from sapri.datasets.chips import SUFFIXES
from stages.acquisition.images import read_image
from stages.messages import Bytes, Floats, Singles

WITH_LAND: Final = "with_land.txt"
MAX_SCENES: Final = 5_000  # training takes about 2 MB for each
MAX_TOTAL_PIXELS: Final = 10**9  # training holds them all
MAX_TEXT_BYTES: Final = 2**20
SLACK: Final = 1.001  # for rounding


@dataclass(frozen=True, eq=False)
class LabelledScene:
    path: Path
    pixels: Bytes | Singles
    ships: Floats  # x0, y0, x1, y1, in pixel edges
    land: bool | None = None  # if the folder says


def holds_scenes(folder: Path) -> bool:
    return (folder / "images").is_dir() and (folder / "labels").is_dir()


def read_scenes(folder: Path) -> list[LabelledScene]:
    """In order of name. A scene without a label file has no ships, and every class counts as a ship."""
    images, labels = _files(folder / "images", SUFFIXES), _files(folder / "labels", (".txt",))
    if not 0 < len(images) <= MAX_SCENES:
        raise InputError(f"{folder / 'images'}: holds {len(images):,} images; it needs 1 to {MAX_SCENES:,}")
    if not images.keys() & labels.keys():
        raise InputError(f"{folder / 'labels'}: no file is named after an image, as in {min(images)}.txt")
    listed = folder / WITH_LAND
    land = {name for _, name in _lines(listed)} if listed.exists() else None
    scenes, total = [], 0
    for name, path in images.items():
        shares = read_boxes(labels[name]) if name in labels else np.empty((0, 4))
        pixels = read_image(path)
        if (total := total + pixels.size) > MAX_TOTAL_PIXELS:
            raise InputError(f"{folder}: the scenes have over {MAX_TOTAL_PIXELS:,} pixels in all")
        has_land = None if land is None else not land.isdisjoint((name, path.stem, path.name))
        scenes.append(LabelledScene(path, pixels, shares * np.tile(pixels.shape[::-1], 2), has_land))
    return scenes


def read_boxes(path: Path) -> Floats:
    """x0, y0, x1, y1, as shares of the image's sides."""
    boxes = []
    for number, line in _lines(path):
        try:
            kind, x, y, width, height = map(float, line.split())
        except ValueError:
            raise InputError(
                f"{path}: line {number}: expected five numbers (class x y width height), not {line[:60]!r}"
            ) from None
        placed = 0 <= x <= SLACK and 0 <= y <= SLACK and 0 < width <= SLACK and 0 < height <= SLACK
        if not (placed and math.isfinite(kind)):
            raise InputError(
                f"{path}: line {number}: a box needs a size, and is given in shares of the image, from 0 to 1"
            )
        boxes.append((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    return np.array(list(dict.fromkeys(boxes))).reshape(-1, 4)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered, without blank ones and comments."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: not a regular file of up to {MAX_TEXT_BYTES >> 20} MiB")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    for number, line in enumerate(text.split("\n"), 1):
        if content := line.partition("#")[0].strip():
            yield number, content


def _files(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """By their path within the folder, less the suffix. Hidden ones are left out."""
    found: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        within = path.relative_to(folder)
        if path.suffix.lower() in suffixes and not any(part.startswith(".") for part in within.parts):
            other = found.setdefault(within.with_suffix("").as_posix(), path)
            if other is not path:
                raise InputError(f"{path}: has the same name as {other.name}, so its boxes are in doubt")
    return found
