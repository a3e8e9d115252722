"""The model file: a NumPy archive of plain arrays with a JSON header. Loading one runs no code."""

import errno
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.files import write_whole
from stages.feature_sets import FEATURE_SETS

FORMAT: Final = "sapri-model"
VERSION: Final = 1
UNITS: Final = ("m", "px")
MAX_BYTES: Final = 256 * 2**20  # packed or unpacked
MAX_ARRAYS: Final = 10_000
MAX_MEMBERS: Final = 32  # each is a process
MAX_NESTING: Final = 4  # classifiers in a row within one member

Arrays = dict[str, NDArray[Any]]

# How zipfile, numpy and json report bytes that they cannot read.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    OSError,
)


@dataclass(frozen=True, eq=False)
class Member:
    """A trained classifier. The method decides what its arrays mean.

    One that comes `after` others takes the mean of their scores as further inputs. If it has a
    `sure` score, they steer instead: they answer where they reach it, and it answers the rest.
    """

    method: str
    arrays: Arrays
    features: tuple[str, ...] = ("measures",)
    after: tuple["Member", ...] = ()
    sure: float | None = None

    def __post_init__(self) -> None:
        if not self.features or not set(self.features) <= set(FEATURE_SETS):
            raise ValueError(f"the features {self.features} are not among {FEATURE_SETS}")
        if self.depth > MAX_NESTING:
            raise ValueError(f"members are nested over {MAX_NESTING} deep")

    @property
    def depth(self) -> int:
        return 1 + max((earlier.depth for earlier in self.after), default=0)


@dataclass(frozen=True, eq=False)
class Part:
    """Anything else that was learned: plain values as JSON holds them, and arrays. Its user checks it."""

    values: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """A trained ensemble."""

    classes: tuple[str, ...]
    measures: tuple[str, ...]  # the input columns
    ensemble: dict[str, Member]
    unit: str = "m"
    combiner: str = "max_sum"
    source: str = "model"  # what a message calls it
    cell_m: tuple[float, float] | None = None  # the finest and coarsest resolution in training
    parts: dict[str, Part] = field(default_factory=dict)  # "combiner", "gate", and any extras

    def __post_init__(self) -> None:
        for what in ("classes", "measures", "members"):
            _check_names(what, getattr(self, what))
        if len(self.ensemble) > MAX_MEMBERS:
            raise ValueError(f"there are over {MAX_MEMBERS} members")
        if self.unit not in UNITS:
            raise ValueError(f"the unit is {self.unit!r}, not one of {UNITS}")
        if self.cell_m and not 0 < self.cell_m[0] <= self.cell_m[1]:
            raise ValueError(f"{self.cell_m} is no range of resolutions")

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(self.ensemble)

    def save(self, path: str | Path) -> None:
        """Write the whole file or leave it as it was. Equal models give equal bytes."""
        try:
            with write_whole(Path(path)) as file:
                np.savez_compressed(file, allow_pickle=False, **self._entries())
        except OSError as error:
            raise InputError(f"{path}: cannot write the model: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            if Path(path).exists() and not Path(path).is_file():
                raise InputError(f"{path}: not a regular file")
            file = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
        with file:
            try:
                with _open_archive(file, path) as archive:
                    return cls._from_archive(archive, path)
            except _DAMAGE as error:
                raise InputError(f"{path}: the model is damaged ({ascii(str(error))[1:-1][:200]})") from error

    def _entries(self) -> Arrays:
        entries: Arrays = {}

        def store(arrays: Arrays) -> dict[str, int]:
            places = {key: len(entries) + index for index, key in enumerate(arrays)}
            entries.update({str(places[key]): np.asarray(arrays[key], order="C") for key in arrays})
            return places

        def described(member: Member) -> dict[str, Any]:
            return vars(member) | {"arrays": store(member.arrays), "after": [*map(described, member.after)]}

        header = {
            "format": FORMAT,
            "version": VERSION,
            "classes": self.classes,
            "measures": self.measures,
            "unit": self.unit,
            "cell_m": self.cell_m,
            "combiner": self.combiner,
            "members": [{"name": name} | described(member) for name, member in self.ensemble.items()],
            "parts": [
                {"name": name, "values": part.values, "arrays": store(part.arrays)}
                for name, part in self.parts.items()
            ],
        }
        if len(entries) >= MAX_ARRAYS or sum(array.nbytes for array in entries.values()) > MAX_BYTES:
            raise OSError(errno.EFBIG, f"it is over {MAX_BYTES >> 20} MiB or {MAX_ARRAYS} arrays")
        return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)} | entries

    @classmethod
    def _from_archive(cls, archive: zipfile.ZipFile, path: str | Path) -> Self:
        header = _read_header(archive, path)
        _check_names("members", [member["name"] for member in header["members"]])
        read = cache(partial(_read_array, archive))  # once, however often the header names an array

        def fetch(entry: dict[str, Any]) -> Arrays:
            return {key: read(str(place)) for key, place in dict(entry["arrays"]).items()}

        ensemble = {entry["name"]: _member(entry, fetch) for entry in header["members"]}
        parts = {entry["name"]: Part(dict(entry["values"]), fetch(entry)) for entry in header["parts"]}
        classes, measures = tuple(header["classes"]), tuple(header["measures"])
        cell_m = header["cell_m"] and (float(header["cell_m"][0]), float(header["cell_m"][1]))
        combiner = str(header["combiner"])
        return cls(classes, measures, ensemble, header["unit"], combiner, str(path), cell_m or None, parts)


def _member(entry: dict[str, Any], fetch: Callable[[dict[str, Any]], Arrays]) -> Member:
    after = tuple(_member(earlier, fetch) for earlier in entry["after"])
    sure = None if entry["sure"] is None else float(entry["sure"])
    return Member(str(entry["method"]), fetch(entry), tuple(entry["features"]), after, sure)


def _check_names(what: str, names: Any) -> None:
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ValueError(f"the {what} need a name each, all different")


def _open_archive(file: IO[bytes], path: str | Path) -> zipfile.ZipFile:
    too_large = InputError(
        f"{path}: too large for a model (over {MAX_BYTES >> 20} MiB or {MAX_ARRAYS} arrays)"
    )
    signature = file.read(4)
    if not signature:
        raise InputError(f"{path}: the file is empty")
    if signature != b"PK\x03\x04":
        raise InputError(f"{path}: not a Sapri model")
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise too_large
    archive = zipfile.ZipFile(file)
    entries = archive.infolist()
    if len(entries) > MAX_ARRAYS or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise too_large
    return archive


def _read_header(archive: zipfile.ZipFile, path: str | Path) -> dict[str, Any]:
    header = (
        json.loads(_read_array(archive, "header").tobytes()) if "header.npy" in archive.namelist() else {}
    )
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path}: not a Sapri model")
    if header["version"] > VERSION:
        raise InputError(
            f"{path}: the model has format version {header['version']}, and this Sapri reads up to "
            f"{VERSION}; install a newer Sapri"
        )
    return header


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    # Unlike np.load, this allocates only what the entry holds, whatever shape it claims.
    with archive.open(f"{name}.npy") as entry:
        np.lib.format.read_magic(entry)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(entry)
        content = entry.read()
    if dtype.kind not in "biuf" or len(content) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{name} is not an array of numbers")
    array: NDArray[Any] = np.frombuffer(content, dtype).reshape(shape, order="F" if fortran_order else "C")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds a value that is not finite")
    return array
