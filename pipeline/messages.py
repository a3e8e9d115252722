"""The base of everything that travels between stages, and the messages that every graph has."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, dataclass_transform

import numpy as np


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
class Record:
    """A frozen dataclass that the codec can carry.

    Fields hold plain values, tuples, dicts, numpy arrays or other records. Arrays are shared
    between stages and sent without a copy, so a record makes them read-only.
    """

    kinds: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)
        if Record.kinds.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two kinds of record are called {cls.__name__}")

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if type(value) is np.ndarray:
                value.setflags(write=False)


class Message(Record):
    """A record that travels on its own."""

    perishable: ClassVar[bool] = False  # a live stage that has fallen behind skips it


class Tick(Message):
    """A time mark. A live source sends them even when it has no data: stages have no other clock."""

    time_s: float


class Command(Message):
    """An operator's order. It enters at the source, so that it keeps its place among the data."""

    name: str  # such as "acquire"
    arguments: dict[str, Any] = field(default_factory=dict)


class End(Message):
    """The end of the stream. Runners exchange it; a stage sees it as a call of `finish`."""
