"""Writing a file whole or not at all, and never over another's work."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, BinaryIO

from pipeline.errors import InputError, file_faults

_DRAFTS = f"sapri-{'[0-9a-f]' * 8}.part"
_LOCKED_WITHIN_S = 10.0  # a draft is made first, and locked then


@contextmanager
def write_whole(path: Path) -> Iterator[BinaryIO]:
    """The file is replaced only if the block ends well. It keeps its mode, and survives a power cut."""
    path = path.resolve()
    _clear_abandoned_drafts(path.parent)
    draft = path.with_name(f"sapri-{os.urandom(4).hex()}.part")
    file = draft.open("xb")
    try:
        with file:
            claim(file)
            with suppress(OSError):  # a new file, or a file system without modes
                draft.chmod(path.stat().st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    """Put a file, or a folder's names, on the disk, as far as the file system can."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def claim(file: IO[Any]) -> bool:
    """Lock a file until it is closed, unless another holds it. A file system without locks says yes."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def head_of(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def check_replaceable(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """A slip such as `-o *.pcap` must cost no data, so only an empty file or one of this kind may go."""
    with file_faults(path, "write"):
        if not path.exists():
            path.resolve().parent.stat()
        elif not path.is_file():
            raise InputError(f"{path}: is not a regular file")
        elif path.stat().st_size and not is_of_kind(path):
            raise InputError(f"{path}: exists and is not {kind}, so it will not be overwritten")


@cache
def _clear_abandoned_drafts(folder: Path) -> None:
    """Those that a kill left, which no writer holds. Once for a folder, since it may hold many files."""
    for draft in folder.glob(_DRAFTS):
        with suppress(OSError):
            if draft.is_file() and time.time() - draft.stat().st_mtime > _LOCKED_WITHIN_S:
                with draft.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    draft.unlink()
