"""The base of everything that travels between stages, and the messages that every graph has."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
class Record:
    """A frozen dataclass that the codec can carry.

    Fields hold plain values, tuples, dicts, numpy arrays or other records. Arrays are shared
    between stages, so neither the sender nor a receiver may write to them.
    """

    kinds: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)
        if Record.kinds.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two kinds of record are called {cls.__name__}")


class Message(Record):
    """A record that travels on its own."""


class Tick(Message):
    """A time mark. A live source sends them even when it has no data: stages have no other clock."""

    time_s: float


class Command(Message):
    """An operator's order. It enters at the source, so that it keeps its place among the data."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


class End(Message):
    """The end of the stream. Runners exchange it; a stage sees it as a call of `finish`."""
