"""The contracts for readers of radar video and of sensors, and what video formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pipeline.messages import Message
from stages.acquisition.datagrams import Datagram, Datagrams, ranks
from stages.messages import Bytes, Flags, Floats, Frame, Integers


class Decoder(ABC):
    """Turns one radar's datagrams into frames, from a file or a socket alike.

    The spokes must not depend on how the datagrams fall into batches. Recognising a stream
    must stay cheap, so a decoder imports numba no earlier than its constructor.
    """

    name: ClassVar[str]
    # Added to the address in the name of a stream, where two streams share an address.
    suffix: ClassVar[str] = ""
    # Whether other traffic goes to the video's port. If not, what is unknown there is malformed.
    shares_port: ClassVar[bool] = False
    # The longest time that the antenna takes to sweep the spokes of one datagram.
    longest_span_s: ClassVar[float] = 0.05
    # Where the wire's angle 0 points, from the bow.
    zero_deg: ClassVar[float] = 0.0

    def __init__(self) -> None:
        self.malformed = 0
        self._previous_s = -np.inf

    @staticmethod
    @abstractmethod
    def is_video(datagrams: Datagrams) -> Flags:
        """Which of any datagrams hold this format's video, judged by content."""

    @abstractmethod
    def decode(self, datagrams: Datagrams) -> Iterable[Frame]:
        """Decode one or more video datagrams of one stream, counting and skipping the malformed."""

    @staticmethod
    def is_report(datagrams: Datagrams) -> Flags:
        """Which of any datagrams `report` should see."""
        return np.zeros(len(datagrams), np.bool_)

    def report(self, datagram: Datagram) -> None:  # noqa: B027
        """Take note of a report that the radar sent to any port. It comes in order with the video."""

    def finish(self) -> Iterable[Frame]:
        """Give up what is still held."""
        return ()

    def spoke_times(self, arrival_s: Floats, counts: Integers) -> Floats:
        """Spread each datagram's spokes over the time since the one before; the last is at its arrival."""
        arrivals = np.concatenate(([self._previous_s], arrival_s))
        self._previous_s = arrivals[-1]
        step_s = np.minimum(np.diff(arrivals), self.longest_span_s) / np.maximum(counts, 1)
        to_come = np.repeat(counts - 1, counts) - ranks(counts)
        time_s: Floats = np.repeat(arrival_s, counts) - to_come * np.repeat(step_s, counts)
        return time_s


class Sensor(ABC):
    """Turns datagrams that travel beside the video, from any sender, into messages."""

    def __init__(self) -> None:
        self.malformed = 0

    @staticmethod
    @abstractmethod
    def recognises(datagrams: Datagrams) -> Flags: ...

    @abstractmethod
    def decode(self, datagram: Datagram) -> Iterable[Message]: ...


def runs(*columns: NDArray[Any]) -> Iterator[slice]:
    """The stretches over which no column changes: spokes that can share a frame. NaN equals NaN."""
    count = len(columns[0])
    if count:
        changed = np.zeros(count - 1, np.bool_)
        for column in columns:
            known = column == column
            changed |= (column[1:] != column[:-1]) & (known[1:] | known[:-1])
        for start, stop in pairwise([0, *(np.flatnonzero(changed) + 1).tolist(), count]):
            yield slice(start, stop)


def unpack_nibbles(packed: Bytes) -> Bytes:
    """Two cells from each byte, the low nibble first."""
    pairs = packed.astype("<u2")
    pairs |= pairs << 4
    pairs &= 0x0F0F
    return pairs.view(np.uint8)
