"""NMEA 0183 from byte streams and datagrams."""

import re
from collections.abc import Iterable
from functools import cached_property
from ipaddress import IPv4Address
from typing import TYPE_CHECKING

import numpy as np

from pipeline.messages import Message
from stages.acquisition.datagrams import Datagram, Datagrams
from stages.acquisition.decoder import Sensor
from stages.messages import Flags

if TYPE_CHECKING:
    from stages.acquisition.sensors.ais import AisDecoder
    from stages.acquisition.sensors.sentences import SentenceDecoder

MAX_LINE_BYTES = 1024
MAX_SENDERS = 64

_NETWORK_HEADER = b"UdPbC\0"  # IEC 61162-450
# A checksum ends a sentence, so none waits for a line end. It ends a tag block too.
_END = re.compile(rb"[\r\n\0]+|(?<=\*[0-9A-Fa-f]{2})")
_TAG_BLOCK = re.compile(rb"\\[a-z]:[^\\]*\*..")
_TAGGED_SOURCE = re.compile(rb"[\\,]s:(\w{1,32})")
_START = re.compile(rb"(?:^|[\r\n\\])[$!][A-Z0-9]{0,5}(?:,|\Z)|^\\[a-z]:")
_IS_TEXT = np.isin(np.arange(257), [10, 13, *range(32, 127), 256])  # the last is for a missing byte


class NmeaReader:
    """Reads one stream of bytes, which may be split anywhere."""

    def __init__(self, source: str) -> None:
        self.malformed = 0
        self._source = source
        self._pending = b""
        self._tag = ""

    def feed(self, data: bytes, time_s: float) -> Iterable[Message]:
        *lines, pending = _END.split(self._pending + data)
        self._pending = pending[-MAX_LINE_BYTES - 1 :]
        messages: list[Message] = []
        for line in lines:
            try:
                messages += self._read(line, time_s)
            except ValueError:
                self.malformed += 1
        return messages

    def _read(self, line: bytes, time_s: float) -> list[Message]:
        if len(line) > MAX_LINE_BYTES:
            raise ValueError("line too long")
        start = max(line.rfind(b"$"), line.rfind(b"!"))
        if start < 0:
            if _TAG_BLOCK.search(line):
                if tagged := _TAGGED_SOURCE.search(line):
                    self._tag = f" {tagged[1].decode()}"
            elif line.strip(b" \\"):
                raise ValueError("not a sentence")
            return []
        source, self._tag = self._source + self._tag, ""
        sentence = line[start:].decode("latin-1")
        decoder = self._ais if sentence[0] == "!" else self._sentences
        messages = decoder.decode(sentence, source, time_s)
        if b"$" in line[:start] or b"!" in line[:start]:
            self.malformed += 1  # the sentence before was cut short
        return messages

    @cached_property
    def _ais(self) -> "AisDecoder":
        from stages.acquisition.sensors.ais import AisDecoder

        return AisDecoder()

    @cached_property
    def _sentences(self) -> "SentenceDecoder":
        from stages.acquisition.sensors.sentences import SentenceDecoder

        return SentenceDecoder()


class NmeaSensor(Sensor):
    """Reads each sender's datagrams to each port as a stream, once they have shown a sentence."""

    def __init__(self) -> None:
        super().__init__()
        self._streams: dict[tuple[int, int], tuple[NmeaReader, float]] = {}

    @staticmethod
    def recognises(datagrams: Datagrams) -> Flags:
        """Any text, since a datagram may begin in the middle of a sentence."""
        is_text: Flags = datagrams.size > 0
        for offset in range(4):
            if is_text.any():
                is_text &= _IS_TEXT[datagrams.field(offset, "u1")]
        return is_text

    def decode(self, datagram: Datagram) -> Iterable[Message]:
        key = datagram.sender, datagram.destination
        data = datagram.payload.removeprefix(_NETWORK_HEADER)
        if key in self._streams:
            reader, previous_s = self._streams.pop(key)
        elif _START.search(data):
            source = f"{IPv4Address(datagram.sender)}:{datagram.destination & 0xFFFF}"
            reader, previous_s = NmeaReader(source), datagram.time_s
        else:
            return ()
        self._streams[key] = reader, datagram.time_s
        if len(self._streams) > MAX_SENDERS:
            del self._streams[next(iter(self._streams))]

        before = reader.malformed
        unended = reader.feed(b"\n", previous_s) if data.startswith((b"$", b"!")) else ()
        messages = [*unended, *reader.feed(data, datagram.time_s)]
        self.malformed += reader.malformed - before
        return messages
