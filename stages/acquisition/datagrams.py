"""UDP datagrams in batches: the form in which files and sockets hand data to decoders."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stages.messages import Bytes, Flags, Floats, Integers


class Datagram(NamedTuple):
    time_s: float
    sender: int  # IPv4 address
    destination: int  # IPv4 address << 16 | port
    payload: bytes


@dataclass(frozen=True)
class Datagrams:
    """Datagrams in order of arrival, as columns. Each payload is a slice of `data`."""

    data: Bytes
    start: Integers
    size: Integers
    time_s: Floats
    sender: Integers
    destination: Integers

    @classmethod
    def of(cls, datagrams: Iterable[Datagram]) -> Self:
        rows = list(datagrams)
        size = np.array([len(row.payload) for row in rows], np.int64)
        return cls(
            np.frombuffer(b"".join(row.payload for row in rows), np.uint8),
            np.cumsum(size) - size,
            size,
            np.array([row.time_s for row in rows], np.float64),
            np.array([row.sender for row in rows], np.int64),
            np.array([row.destination for row in rows], np.int64),
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | Flags | Integers) -> Self:
        columns = self.start, self.size, self.time_s, self.sender, self.destination
        return type(self)(self.data, *(column[which] for column in columns))  # type: ignore[arg-type]

    def at(self, index: int) -> Datagram:
        start = self.start[index]
        payload = self.data[start : start + self.size[index]].tobytes()
        return Datagram(
            float(self.time_s[index]), int(self.sender[index]), int(self.destination[index]), payload
        )

    def field(self, offset: int, dtype: str) -> Integers:
        """An unsigned number, such as "<u2", from each payload; -1 where the payload is too short."""
        present = self.size >= offset + np.dtype(dtype).itemsize
        return np.where(present, numbers_at(self.data, self.start + offset, dtype), -1)


def numbers_at(data: Bytes, positions: Integers, dtype: str) -> Integers:
    """The number that starts at each position. One past the end is meaningless, but harmless."""
    count = len(data) - np.dtype(dtype).itemsize + 1
    if count < 1:
        return np.zeros_like(positions)
    numbers = np.ndarray(count, dtype, data, strides=(1,))
    return numbers[np.minimum(positions, count - 1)].astype(np.int64)


def rows_at(data: Bytes, positions: Integers, width: int) -> Bytes:
    """A copy of the `width` bytes that start at each position, a row each."""
    return np.ndarray((max(len(data) - width + 1, 0), width), np.uint8, data, strides=(1, 1))[positions]


def ranks(counts: Integers) -> Integers:
    """Each item's place within its group, given the sizes of the groups: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
