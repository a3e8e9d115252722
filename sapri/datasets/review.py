"""Unknown echoes as folders of chips to be named, and those folders as a dataset.

A chip is scaled to its echo, so the measures in metres travel inside each PNG file.
"""

import json
import re
import shutil
import tempfile
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Final

import numpy as np
from PIL import Image, PngImagePlugin

from pipeline.errors import InputError, file_faults
from sapri.datasets.chips import chip_paths, class_of
from sapri.harvest.store import Unknowns
from sapri.training.dataset import Dataset
from stages.classifiers.art2a import cluster
from stages.messages import CHIP_SIDE, MEASURES, UNKNOWN, Bytes, Integers, Singles

KEY, VERSION = "sapri-echo", 1
ZOOM: Final = 4
MOST_GROUPS, LEAST_IN_GROUP = 40, 5
LOOKS: Final = [
    MEASURES.index(name)
    for name in ("log_true_length", "log_area", "log_depth_in_points", "log_span_in_points", "log_raggedness",
                 "log_contrast", "fill", "peak", "mean", "background")
]  # fmt: skip
REST: Final = "ungrouped"
UNNAMED: Final = re.compile(rf"group_\d+|{REST}|{UNKNOWN}")
SAME_OBJECT_S, SAME_OBJECT_M = 600, 200  # the store does not say which echoes share an object


def groups_of(measures: Singles, vigilance: float) -> Integers:
    """From 1, the largest first; 0 for echoes whose group is too small to be worth naming."""
    rows = measures[:, LOOKS].astype(float)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0).clip(1e-3)
    rows = np.c_[rows, np.full(len(rows), len(LOOKS) ** 0.5)]  # so that a direction also tells the distance
    found = cluster(np.random.default_rng(0).permutation(rows), vigilance, most=MOST_GROUPS)
    winners = np.argmax(rows @ found.prototypes.T, axis=1)
    sizes = np.bincount(winners)
    numbers = 1 + np.argsort(np.argsort(-sizes, kind="stable"))
    return np.asarray(np.where(sizes >= LEAST_IN_GROUP, numbers, 0)[winners])


def export(echoes: Unknowns, folder: Path, vigilance: float) -> dict[str, int]:
    """Whole or not at all, and never over earlier work. Gives the number of chips in each folder."""
    names = [f"group_{number:02}" if number else REST for number in groups_of(echoes.measures, vigilance)]
    with file_faults(folder, "write"):
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; choose a new folder")
        with tempfile.TemporaryDirectory(prefix=".sapri-", dir=folder.resolve().parent) as drafts:
            for at, name in enumerate(names):
                (place := Path(drafts, "review", name)).mkdir(parents=True, exist_ok=True)
                _write_chip(echoes, at, place)
            for place in Path(drafts, "review").iterdir() if folder.exists() else [Path(drafts, "review")]:
                shutil.move(place, folder)
    return dict(sorted(Counter(names).items()))


def is_review(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    paths = chip_paths(folder)
    return any(map(_carries_echo, paths[:: len(paths) // 20 + 1]))


def read_review(folder: Path, *, labelled: bool) -> Dataset:
    """With labels, it leaves out the folders that have not been named."""
    paths = chip_paths(folder)
    if labelled:
        paths = [path for path in paths if not UNNAMED.fullmatch(class_of(path, folder))]
        if not paths:
            raise InputError(f"{folder}: no folder has been named; rename some, such as group_01 to buoy")
    rows, chips, cell_m, groups = map(np.array, zip(*map(_read_chip, paths), strict=True))
    labels = np.array([class_of(path, folder).lower() for path in paths]) if labelled else None
    sources = np.array([str(path) for path in paths])
    return Dataset(MEASURES, rows, labels, chips, groups, sources, cell_m, name=str(folder))


def _write_chip(echoes: Unknowns, at: int, place: Path) -> None:
    measures = dict(zip(MEASURES, echoes.measures[at].tolist(), strict=True))
    facts = {name: float(getattr(echoes, name)[at]) for name in ("time_s", "range_m", "cell_m")}
    notes = PngImagePlugin.PngInfo()
    notes.add_text(KEY, json.dumps({"version": VERSION, **facts, "measures": measures}))
    name = f"{np.exp(measures['log_true_length']):03.0f}m_long_{facts['range_m']:.0f}m_off_{at:05}.png"
    Image.fromarray(echoes.chips[at].repeat(ZOOM, 0).repeat(ZOOM, 1)).save(place / name, pnginfo=notes)


def _carries_echo(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return f"tEXt{KEY}\0".encode() in file.read(4096)
    except OSError:
        return False


def _read_chip(path: Path) -> tuple[Singles, Bytes, float, int]:
    """The last is a group: negative, so that it is no MMSI."""
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            facts: dict[str, Any] = json.loads(picture.info[KEY])
            if facts["version"] != VERSION:
                raise InputError(f"{path}: has format version {facts['version']}; this Sapri has {VERSION}")
            if picture.size != (ZOOM * CHIP_SIDE,) * 2:
                raise ValueError
            chip = np.asarray(picture.convert("L"))[::ZOOM, ::ZOOM]
        row = np.array([facts["measures"][name] for name in MEASURES], np.float32)
        near = b"%d %d" % (facts["time_s"] // SAME_OBJECT_S, facts["range_m"] // SAME_OBJECT_M)
        return row, chip, float(facts["cell_m"]), -1 - zlib.crc32(near)
    except (OSError, LookupError, TypeError, ValueError, ArithmeticError, Image.DecompressionBombError):
        raise InputError(
            f"{path}: is not a chip as sapri review wrote it; move and rename chips, but do not edit them"
        ) from None
