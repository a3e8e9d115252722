"""An output file that only ever holds whole lines."""

import fcntl
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from threading import Event, Thread

from pipeline.errors import InputError, RunError
from stages.tactical.outputs.outbox import Health, Outbox

MAX_WAITING_BYTES = 16 << 20
LAST_WAIT_S = 2.0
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

    def write(self, lines: Sequence[bytes]) -> None:
        text, written = b"".join(lines), 0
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

    def keep(self) -> None:
        """Add to what the file holds, whose last line a power cut may have left open."""
        if self._stale and self._path.stat().st_size:
            with suppress(OSError), self._path.open("rb") as held:
                held.seek(-1, os.SEEK_END)
                self._file.write(b"" if held.read() == b"\n" else b"\n")
        self._stale = False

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


class LiveLineFile:
    """Writes from a thread, so that a full disk or a blocked pipe costs lines and never the targets.

    It adds to the file, since the start that follows an incident must not erase its record.
    """

    def __init__(self, path: Path, health: Health) -> None:
        self._file = LineFile(path)
        self._file.keep()
        self._health = health
        self._waiting = Event()
        self._outbox = Outbox(health, self._waiting.set, MAX_WAITING_BYTES)
        self._closed = False
        self._thread = Thread(target=self._run, name="file", daemon=True)
        self._thread.start()

    def write(self, lines: Sequence[bytes]) -> None:
        self._outbox.put(lines)
        self._health.log()

    def keep(self) -> None:
        self._file.keep()

    def close(self) -> None:
        self._closed = True
        self._waiting.set()
        self._thread.join(LAST_WAIT_S)
        self._outbox.discard("it does not take the lines")
        self._health.log()

    def _run(self) -> None:
        while not self._closed or self._outbox:
            self._waiting.wait()
            self._waiting.clear()
            if self._outbox:
                lines = self._outbox.take()
                try:
                    self._file.write(lines)
                except RunError as error:
                    self._health.fail(str(error), len(lines))
            if self._closed:
                self._waiting.set()
        self._file.close()
