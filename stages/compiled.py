"""The one way in which the stages compile their inner loops."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba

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


@cache
def _digest(package: Path) -> str:
    sources = [path.read_bytes() for path in sorted(package.glob("*.py"))]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
