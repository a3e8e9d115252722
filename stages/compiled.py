"""The one way in which the stages compile their inner loops."""

import hashlib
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
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    function.__qualname__ += "_checked" * bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    dispatcher = numba.njit(error_model="numpy")(function)
    with suppress(RuntimeError):  # there is nowhere to write, so compile on each start
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


class _Announcer(event.Listener):
    """numba calls it when a loop is not in the cache."""

    def __init__(self) -> None:
        self._announced: set[str] = set()

    def on_start(self, compilation: Any) -> None:
        root, part, *_ = f"{compilation.data['dispatcher'].py_func.__module__}.".split(".")
        if root == "stages" and part not in self._announced:
            self._announced.add(part)
            explain_wait(f"Compiling the inner loops of {part}. Only the first run has to wait for that.")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@cache
def _digest(package: Path) -> str:
    sources = [path.read_bytes() for path in sorted(package.glob("*.py"))]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
