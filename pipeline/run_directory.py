"""The private folder that holds one run's sockets, and by which others find the run."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import InputError

_PREFIX = "sapri-"
_SERVICE_BASE = Path("/run/sapri")
_MANIFEST = "stages.json"
_MAX_SOCKET_PATH_BYTES = 103  # 107 on Linux, 103 on macOS


@dataclass(frozen=True)
class RunDirectory:
    path: Path
    stages: tuple[str, ...]

    @classmethod
    def open(cls, path: Path) -> "RunDirectory":
        return cls(path, tuple(json.loads((path / _MANIFEST).read_text())))

    @property
    def run_id(self) -> str:
        return self.path.name.removeprefix(_PREFIX)

    # Sockets go by number, since a stage's name can be long, and can come from a file.
    def inlet(self, stage: str) -> str:
        return f"ipc://{self.path}/{self.stages.index(stage)}.in"

    def tap(self, stage: str) -> str:
        return f"ipc://{self.path}/{self.stages.index(stage)}.tap"

    @property
    def control(self) -> str:
        """The source has no other input, so its inlet takes the commands."""
        return self.inlet(self.stages[0])

    def is_running(self) -> bool:
        try:
            with _locked(self.path, fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False


@contextmanager
def new_run_directory(stages: Sequence[str]) -> Iterator[RunDirectory]:
    """Make a directory and hold it for the length of a run. Clears away those of killed runs."""
    for old in _run_directories(_base()):
        if not old.is_running():
            shutil.rmtree(old.path, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=_base()) as name, _locked(name, fcntl.LOCK_EX):
        directory = RunDirectory(Path(name), tuple(stages))
        if len(os.fsencode(directory.tap(stages[-1]).removeprefix("ipc://"))) > _MAX_SOCKET_PATH_BYTES:
            raise InputError(f"{_base()}: path too long for sockets; set XDG_RUNTIME_DIR to a shorter one")
        if "RUNTIME_DIRECTORY" in os.environ:
            directory.path.chmod(0o750)  # a service's operators are in its group
        (directory.path / _MANIFEST).write_text(json.dumps(list(stages)))
        yield directory


def running() -> list[RunDirectory]:
    """The runs that are under way: this user's, and the service's."""
    bases = dict.fromkeys((_base(), _SERVICE_BASE))
    return [directory for base in bases for directory in _run_directories(base) if directory.is_running()]


def no_chain() -> str:
    """Why `running` found none."""
    if _SERVICE_BASE.exists() and not os.access(_SERVICE_BASE, os.R_OK):
        return "no chain is running that this user may see (the service's needs the group sapri)"
    return "no chain is running"


def _base() -> Path:
    runtime = os.environ.get("RUNTIME_DIRECTORY") or os.environ.get("XDG_RUNTIME_DIR", "")
    # After `su`, the variable still names the first user's folder.
    return Path(runtime if os.access(runtime, os.W_OK) else tempfile.gettempdir()).absolute()


def _run_directories(base: Path) -> Iterator[RunDirectory]:
    for path in sorted(base.glob(_PREFIX + "?" * 8)):
        try:
            if base == _SERVICE_BASE or path.lstat().st_uid == os.getuid():
                yield RunDirectory.open(path)
        except (OSError, ValueError):
            continue  # not a run, or one that is just starting or ending


@contextmanager
def _locked(path: Path | str, mode: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
