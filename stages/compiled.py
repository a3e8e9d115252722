"""The one way in which the stages compile their inner loops."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from pipeline.logs import explain_wait

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first call and keep the result on disk. Division by zero gives NaN, as in numpy."""
    # numba names its cache after the function, and sees only changes to that function's own file.
    # With the package's digest in the name, an upgrade cannot leave stale code from a neighbour.
    package = Path(function.__code__.co_filename).parent
    function.__qualname__ += "_" + _digest(package)
    function.__qualname__ += "_checked" * bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    dispatcher = numba.njit(error_model="numpy")(function)
    if folder := _cache_folder(package):
        config: Any = numba.config
        before = config.CACHE_DIR  # put back, since a caller may have loops of its own
        config.CACHE_DIR = "" if folder.parent == package else str(folder)  # none means beside the code
        try:
            dispatcher.enable_caching()
        finally:
            config.CACHE_DIR = before
    return cast(Function, dispatcher)


@cache
def _cache_folder(package: Path) -> Path | None:
    """The first that takes a file, of the one asked for, the package's own, and this user's private ones."""
    asked = os.environ.get("NUMBA_CACHE_DIR")
    home = Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"))  # noqa: PTH111 (Path's raises)
    for folder in (*([Path(asked).absolute()] if asked else []), package / "__pycache__"):
        with suppress(OSError):
            return _writable(folder)
    with suppress(OSError):
        return _private(home / "sapri")
    with suppress(OSError):
        return _private(Path(tempfile.gettempdir(), f"sapri-compiled-{os.geteuid()}"))
    return None


def _writable(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _private(folder: Path) -> Path:
    """The cache is code that will be run, so nobody else may be able to fill the folder or swap it."""
    if folder.is_absolute():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        own, parent, user = folder.lstat(), folder.parent.stat(), os.geteuid()
        is_ours = stat.S_ISDIR(own.st_mode) and own.st_uid == user and not own.st_mode & 0o022
        is_open = parent.st_mode & stat.S_IWOTH and not parent.st_mode & stat.S_ISVTX
        if is_ours and parent.st_uid in (0, user) and not is_open:
            return _writable(folder)
    raise PermissionError(folder)


class _Announcer(event.Listener):
    """numba calls it when a loop is not in the cache."""

    def __init__(self) -> None:
        self._announced: set[str] = set()

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        root, part, *_ = f"{dispatcher.py_func.__module__}.".split(".")
        if root == "stages" and part not in self._announced:
            self._announced.add(part)
            outlook = "Only the first run has to wait for that."
            if not _cache_folder(Path(dispatcher.py_func.__code__.co_filename).parent):
                outlook = "Every run will, until NUMBA_CACHE_DIR names a folder to keep them in."
            explain_wait(f"Compiling the inner loops of {part}. {outlook}")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@cache
def _digest(package: Path) -> str:
    """Of the package's modules, those above it and the common ones, whose constants are compiled in."""
    root = Path(__file__).parent
    folders = [each for each in (package, *package.parents) if each.is_relative_to(root)]
    folders += [root / "common"] if folders else []
    sources = [path.read_bytes() for each in folders or [package] for path in sorted(each.glob("*.py"))]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
