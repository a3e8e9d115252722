"""An output file that only ever holds whole lines."""

import fcntl
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path

from pipeline.errors import InputError, RunError

_STDOUT = 1


def is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(_STDOUT))
    return False


class LineFile:
    """What the file held is removed at the first write, so a failed start costs no earlier result."""

    def __init__(self, path: Path) -> None:
        self._path = path
        shared = is_stdout(path)  # then the shell has decided what it keeps, and where lines go
        try:
            self._file = FileIO(os.dup(_STDOUT), "w") if shared else FileIO(path, "a")
        except OSError as error:
            raise InputError(f"{path}: cannot write: {error.strerror}") from None
        self._stale = not shared and stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        if self._stale:
            self._lock()

    def write(self, lines: Iterable[str]) -> None:
        text, written = "".join([line + "\n" for line in lines]).encode(), 0
        try:
            if self._stale:
                self._stale = False
                self._file.truncate(0)
            while written < len(text):
                written += self._file.write(text[written:])
        except OSError as error:
            if written:
                with suppress(OSError):  # a pipe cannot take back half a line
                    self._file.truncate(self._file.tell() - written)
            raise RunError(f"{self._path}: cannot write: {error.strerror}") from None

    def close(self) -> None:
        self._file.close()

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(f"{self._path}: another run is writing to it") from None
        except OSError:
            pass  # a file system without locks
