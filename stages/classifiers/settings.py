"""What may be chosen about a classifier, and the values that tuning tries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Choice:
    tried: tuple[Any, ...]  # a single value is a plain default, and None leaves it to the method
    allows: Callable[[Any], bool]
    allowed: str  # in words


def table(**choices: Choice) -> Mapping[str, Choice]:
    return choices


def number(*tried: float | None, low: float, high: float) -> Choice:
    return Choice(tried, lambda value: _within(value, Real, low, high), f"a number from {low:g} to {high:g}")


def count(*tried: int | None, low: int = 1, high: int) -> Choice:
    return Choice(
        tried, lambda value: _within(value, Integral, low, high), f"a whole number from {low} to {high}"
    )


def whitening(*tried: float) -> Choice:
    return number(*tried, low=0, high=1)


def word(default: str | None, *others: str, try_all: bool = False) -> Choice:
    words = (default, *others) if default else others
    return Choice(
        words if try_all else (default,),
        lambda value: isinstance(value, str) and value in words,
        " or ".join(words),
    )


def layers(default: tuple[int, ...], high: int) -> Choice:
    def allows(value: Any) -> bool:
        sizes = value if isinstance(value, list | tuple) else [value]
        return len(sizes) in (1, 2) and all(_within(size, Integral, 1, high) for size in sizes)

    return Choice((default,), allows, f"one or two whole numbers from 1 to {high}")


def _within(value: Any, kind: type[Any], low: float, high: float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and bool(low <= value <= high)
