"""The recorder's directory: the names of its files, and its quota."""

import errno
import fcntl
import os
import re
import time
from pathlib import Path
from typing import BinaryIO

from pipeline.files import claim
from sapri.recording.format import is_ours

# The number gives the order, since a ship's clock may be wrong at boot.
NAME = re.compile(r"sapri-([0-9]{8})-[0-9]{8}T[0-9]{6}Z\.mcap")


class Folder:
    def __init__(self, path: Path, quota_bytes: int) -> None:
        self._path = path
        self._quota_bytes = quota_bytes
        self._newest: Path | None = None
        self._older_bytes = 0

    def create(self, time_s: float) -> tuple[Path, BinaryIO]:
        self._path.mkdir(parents=True, exist_ok=True)
        number = 1 + max((int(name[1]) for name in self._names()), default=0)
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time_s))
        self._newest = self._path / f"sapri-{number:08}-{stamp}.mcap"
        self._older_bytes = sum(self._older().values())
        file = self._newest.open("xb")
        claim(file)
        return self._newest, file

    def make_room(self, newest_bytes: int) -> None:
        """Deletes the oldest recordings, until the newest can grow to this size."""
        if self._older_bytes + newest_bytes <= self._quota_bytes:
            return
        older = self._older()  # someone may have taken files away
        self._older_bytes = sum(older.values())
        if newest_bytes > self._quota_bytes:
            raise OSError(errno.EDQUOT, "recorder.quota_gb is too small for this video")
        for path, size in older.items():
            if self._older_bytes + newest_bytes <= self._quota_bytes:
                break
            path.unlink(missing_ok=True)
            self._older_bytes -= size

    def _names(self) -> list[re.Match[str]]:
        return [name for path in sorted(self._path.iterdir()) if (name := NAME.fullmatch(path.name))]

    def _older(self) -> dict[Path, int]:
        """The sizes of our own closed files, oldest first."""
        paths = (self._path / name[0] for name in self._names())
        return {path: size for path in paths if path != self._newest and (size := _size_if_ours(path))}


def _size_if_ours(path: Path) -> int:
    try:
        if path.is_symlink() or not path.is_file():
            return 0
        with path.open("rb") as file:
            return os.fstat(file.fileno()).st_size if is_ours(file.read(64)) and not _is_open(file) else 0
    except OSError:
        return 0


def _is_open(file: BinaryIO) -> bool:
    """Whether another recorder is writing it."""
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
