"""Names video streams, and picks one where there are several."""

import re
from collections import Counter
from ipaddress import IPv4Address
from typing import NamedTuple

import numpy as np

from pipeline.errors import InputError
from stages.acquisition.datagrams import Datagrams
from stages.acquisition.decoder import Decoder
from stages.acquisition.formats import DECODERS
from stages.messages import Flags, Integers

SURVEY_S = 3.0
MAX_SURVEY_BYTES = 32 << 20
_BYTES_PER_ENTRY = 64  # so that a flood of empty datagrams fills a survey too


class Stream(NamedTuple):
    decoder: type[Decoder]
    sender: int
    destination: int

    @property
    def address(self) -> str:
        return f"{IPv4Address(self.destination >> 16)}:{self.destination & 0xFFFF}{self.decoder.suffix}"

    def __str__(self) -> str:
        return f"{self.address}@{IPv4Address(self.sender)}"


class StreamFilter:
    """A user's choice, "ADDRESS:PORT[/B][@SENDER]", as streams are named. None allows all."""

    def __init__(self, text: str | None) -> None:
        self._destination = self._sender = None
        self._unwanted: list[type[Decoder]] = []
        if text is None:
            return
        fault = InputError(f"stream {text!r} is not an address and port, such as 236.6.7.8:6678")
        parts = re.fullmatch(r"([0-9.]+):([0-9]{1,5})(/B)?(?:@([0-9.]+))?", text.strip().upper())
        if not parts or int(parts[2]) > 0xFFFF:
            raise fault
        try:
            self._destination = int(IPv4Address(parts[1])) << 16 | int(parts[2])
            self._sender = int(IPv4Address(parts[4])) if parts[4] else None
        except ValueError:
            raise fault from None
        self._unwanted = [decoder for decoder in DECODERS if decoder.suffix != (parts[3] or "")]

    def allows(self, datagrams: Datagrams) -> Flags:
        allowed = np.ones(len(datagrams), np.bool_)
        if self._destination is not None:
            allowed &= datagrams.destination == self._destination
        if self._sender is not None:
            allowed &= datagrams.sender == self._sender
        allowed[allowed] = video_formats(datagrams[allowed], self._unwanted) < 0
        return allowed


def video_formats(datagrams: Datagrams, decoders: list[type[Decoder]]) -> Integers:
    """For each datagram, the index of the first decoder that knows it as video, or -1."""
    formats = np.full(len(datagrams), -1)
    for index, decoder in enumerate(decoders):
        unclaimed = np.flatnonzero(formats < 0)
        if len(unclaimed):
            formats[unclaimed[decoder.is_video(datagrams[unclaimed])]] = index
    return formats


def video_bytes(datagrams: Datagrams, decoders: list[type[Decoder]]) -> Counter[Stream]:
    """The amount of video in each stream, in order of first appearance."""
    formats = video_formats(datagrams, decoders)
    rows = np.column_stack((formats, datagrams.sender, datagrams.destination, datagrams.size))
    totals: Counter[Stream] = Counter()
    for index, sender, destination, size in rows[formats >= 0].tolist():
        totals[Stream(decoders[index], sender, destination)] += size
    return totals


class Survey:
    """Holds the first seconds of traffic, so that streams can be compared with no second reading."""

    def __init__(self, start_s: float) -> None:
        self.start_s, self.end_s = start_s, start_s + SURVEY_S
        self.held: list[Datagrams] = []
        self._bytes = 0

    def hold(self, datagrams: Datagrams) -> Datagrams:
        """Keep what falls within the survey, and return the rest."""
        total = self._bytes + np.cumsum(datagrams.size + _BYTES_PER_ENTRY)
        count = int(np.count_nonzero((datagrams.time_s <= self.end_s) & (total <= MAX_SURVEY_BYTES)))
        if count:
            self._bytes = int(total[count - 1])
            # A copy, since the batch's buffer may be mostly other traffic.
            self.held.append(Datagrams.of(map(datagrams.at, range(count))))
        return datagrams[count:]
