"""The output folder: which name belongs to which recording, which files are ours, and what is done."""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from pipeline.errors import InputError, file_faults
from pipeline.files import claim, write_whole
from sapri.batch.job import HARVEST

VERSION = 1
STATE = ".sapri-batch"
LONGEST_NAME_BYTES = 200


@dataclass
class Entry:
    source: str
    name: str
    key: str = ""  # of the job, once all its files are in place
    written: dict[str, list[tuple[int, int, str]]] = field(default_factory=dict)  # size, time and SHA-256
    version: int = VERSION


class Shelf:
    """A file is ours only while it holds what we wrote. A recording takes another name than overwrite one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder.absolute() / STATE
        self._drafts = self._state / "drafts"
        with file_faults(folder, "write"):
            self._state.mkdir(parents=True, exist_ok=True)
            self._lock = (self._state / "lock").open("a")
        if not claim(self._lock):
            self._lock.close()
            raise InputError(f"{folder}: another batch is writing to it")
        self._sweep()
        self._entries = {entry.source: entry for path in self._state.glob("*.json") if (entry := _read(path))}
        self._taken = {entry.name.casefold() for entry in self._entries.values()}

    def close(self) -> None:
        self._sweep()
        self._lock.close()

    def claim(self, source: str, wish: str, kinds: Sequence[str]) -> str:
        """The name for a source's files, which it keeps from one batch to the next."""
        entry = self._entries.get(source)
        if entry and all(self._is_free(entry.name, kind) or self._is_ours(entry, kind) for kind in kinds):
            return entry.name
        wish = os.fsencode(wish)[:LONGEST_NAME_BYTES].decode(errors="ignore") or "recording"
        names = (wish if number == 1 else f"{wish}-{number}" for number in count(1))
        name = next(
            name
            for name in names
            if name.casefold() not in self._taken and all(self._is_free(name, kind) for kind in kinds)
        )
        self._taken.add(name.casefold())
        self._entries[source] = Entry(source, name)
        return name

    def path(self, source: str, kind: str) -> Path:
        if kind == HARVEST:
            return self._record(source).with_suffix(f".{HARVEST}")
        return self.folder / f"{self._entries[source].name}.{kind}"

    def holds(self, source: str, key: str, kinds: Sequence[str]) -> bool:
        entry = self._entries[source]
        return entry.key == key and all(self._is_ours(entry, kind) for kind in kinds)

    def new_draft(self) -> Path:
        self._drafts.mkdir(exist_ok=True)
        return Path(mkdtemp(dir=self._drafts))

    def store(self, source: str, key: str, draft: Path, kinds: Sequence[str]) -> None:
        """Both the old and the new files are on record as ours while they change places."""
        self.claim(source, self._entries[source].name, kinds)
        entry = self._entries[source]
        new = {kind: [_sealed(draft / kind)] for kind in kinds}
        entry.key = ""
        entry.written |= {kind: entry.written.get(kind, []) + new[kind] for kind in kinds}
        self._save(entry, draft)
        for kind in kinds:
            (draft / kind).replace(self.path(source, kind))
        entry.key, entry.written = key, new
        self._save(entry, draft)

    def _save(self, entry: Entry, draft: Path) -> None:
        with write_whole(draft / "entry") as file:
            file.write(json.dumps(asdict(entry)).encode())
        (draft / "entry").replace(self._record(entry.source))

    def _record(self, source: str) -> Path:
        return self._state / f"{hashlib.sha256(os.fsencode(source)).hexdigest()[:32]}.json"

    def _is_free(self, name: str, kind: str) -> bool:
        return kind == HARVEST or not os.path.lexists(self.folder / f"{name}.{kind}")

    def _is_ours(self, entry: Entry, kind: str) -> bool:
        path, written = self.path(entry.source, kind), entry.written.get(kind, [])
        with suppress(OSError):
            if path.is_file() and not path.is_symlink():
                status = path.stat()
                return any(
                    size == status.st_size and (time_ns == status.st_mtime_ns or digest == _digest(path))
                    for size, time_ns, digest in written
                )
        return False

    def _sweep(self) -> None:
        shutil.rmtree(self._drafts, ignore_errors=True)


def _read(path: Path) -> Entry | None:
    """The files of a damaged record count as someone else's."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise InputError(f"{path}: was written by a newer Sapri; install that, or choose another folder")
        return Entry(**stored)
    except (ValueError, TypeError, KeyError):
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sealed(path: Path) -> tuple[int, int, str]:
    with path.open("rb") as file:
        os.fsync(file)
    status = path.stat()
    return status.st_size, status.st_mtime_ns, _digest(path)
