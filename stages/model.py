"""The model file: a NumPy archive of plain arrays with a JSON header. Loading one runs no code."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError

FORMAT: Final = "sapri-model"
VERSION: Final = 1
UNITS: Final = ("m", "px")
MAX_BYTES: Final = 256 * 2**20  # packed or unpacked
MAX_ARRAYS: Final = 10_000

Arrays = dict[str, NDArray[Any]]

# How zipfile, numpy and json report bytes that they cannot read.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, OSError)


@dataclass(frozen=True, eq=False)
class Member:
    """A trained classifier. The method decides what its arrays mean."""

    method: str
    arrays: Arrays


@dataclass(frozen=True, eq=False)
class Model:
    """A trained ensemble."""

    classes: tuple[str, ...]
    measures: tuple[str, ...]  # the input columns
    ensemble: dict[str, Member]
    unit: str = "m"
    combiner: str = "max_sum"
    source: str = "model"  # what a message calls it

    def __post_init__(self) -> None:
        for what in ("classes", "measures", "members"):
            _check_names(what, getattr(self, what))
        if self.unit not in UNITS:
            raise ValueError(f"the unit is {self.unit!r}, not one of {UNITS}")

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(self.ensemble)

    def save(self, path: str | Path) -> None:
        """Write the whole file or leave it as it was. Equal models give equal bytes."""
        draft = Path(f"{path}.{os.urandom(4).hex()}.part")
        try:
            file = draft.open("xb")
            try:
                with file:
                    np.savez_compressed(file, allow_pickle=False, **self._entries())
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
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
        header = {
            "format": FORMAT,
            "version": VERSION,
            "classes": self.classes,
            "measures": self.measures,
            "unit": self.unit,
            "combiner": self.combiner,
            "members": [
                {"name": name, "method": member.method, "arrays": list(member.arrays)}
                for name, member in self.ensemble.items()
            ],
        }
        entries: Arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        for index, member in enumerate(self.ensemble.values()):
            entries |= {
                f"{index}/{key}": np.asarray(value, order="C") for key, value in member.arrays.items()
            }
        return entries

    @classmethod
    def _from_archive(cls, archive: zipfile.ZipFile, path: str | Path) -> Self:
        header = _read_header(archive, path)
        _check_names("members", [member["name"] for member in header["members"]])
        ensemble = {
            member["name"]: Member(
                str(member["method"]),
                {key: _read_array(archive, f"{index}/{key}") for key in dict.fromkeys(member["arrays"])},
            )
            for index, member in enumerate(header["members"])
        }
        classes, measures = tuple(header["classes"]), tuple(header["measures"])
        return cls(classes, measures, ensemble, header["unit"], str(header["combiner"]), str(path))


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
