"""The pcap and pcapng containers.

Read here because dpkt builds an object per packet, trusts every length, and gives all of a
pcapng file the link type and time unit of its first interface.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stages.acquisition.capture.chunks import Chunks, DamageError
from stages.acquisition.datagrams import numbers_at
from stages.messages import Bytes, Floats, Integers

MAX_RECORD_BYTES = 16 << 20
MAX_INTERFACES = 4096

PCAP_MAGICS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}
PCAPNG_MAGIC = b"\n\r\r\n"
_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE, _PACKET = 1, 6
_TIME_UNIT, _TIME_OFFSET = 9, 14


class Packets(NamedTuple):
    """Link-layer packets as columns. Each is a slice of `data`."""

    data: Bytes
    start: Integers
    size: Integers
    time_s: Floats
    link_type: Integers


class _Interface(NamedTuple):
    link_type: int
    ticks_per_s: float
    offset_s: int


def read_pcap(chunks: Chunks) -> Iterator[Packets]:
    while len(chunks.data) < 24:
        chunks.advance(0)
    order, ticks_per_s = PCAP_MAGICS[chunks.data[:4]]
    read, word = struct.Struct(order + "I").unpack_from, order + "u4"
    link_type = read(chunks.data, 20)[0] & 0xFFFF
    position = 24
    while True:
        chunk, starts, size = chunks.data, [], 1
        last = len(chunk) - 16
        while position <= last:
            (size,) = read(chunk, position + 8)
            if not size or position + size > last:
                break
            starts.append(position)
            position += 16 + size
        if starts:
            data, start = np.frombuffer(chunk, np.uint8), np.array(starts)
            seconds, ticks, sizes = (numbers_at(data, start + offset, word) for offset in (0, 4, 8))
            time_s = seconds + ticks / ticks_per_s
            yield Packets(data, start + 16, sizes, time_s, np.full(len(start), link_type))
        if not 0 < size <= MAX_RECORD_BYTES:
            raise DamageError(f"damaged: a packet claims {size} bytes")
        if not chunks.advance(position):
            return
        position = 0


def read_pcapng(chunks: Chunks) -> Iterator[Packets]:
    order, position = "<", 0
    interfaces: list[_Interface] = []
    while True:
        chunk, starts = chunks.data, []
        read = struct.Struct(order + "II").unpack_from
        while position + 12 <= len(chunk):
            kind, size = read(chunk, position)
            if kind != _PACKET or not 32 <= size <= len(chunk) - position:
                break
            starts.append(position)
            position += size
        if starts:
            yield from _packets(np.frombuffer(chunk, np.uint8), np.array(starts), order, interfaces)

        if position + 12 <= len(chunk):
            if chunk.startswith(PCAPNG_MAGIC, position):
                order, interfaces = _BYTE_ORDERS.get(chunk[position + 8 : position + 12], ""), []
                if not order:
                    raise DamageError("damaged: a section has no byte order")
            kind, size = struct.unpack_from(order + "II", chunk, position)
            if size % 4 or not {_INTERFACE: 20, _PACKET: 32}.get(kind, 12) <= size <= MAX_RECORD_BYTES:
                raise DamageError(f"damaged: a block claims {size} bytes")
            if position + size <= len(chunk):
                if kind == _INTERFACE:
                    if len(interfaces) == MAX_INTERFACES:
                        raise DamageError(f"over the limit of {MAX_INTERFACES} interfaces")
                    interfaces.append(_interface(chunk[position + 8 : position + size - 4], order))
                position += size
                continue
        if not chunks.advance(position):
            return
        position = 0


def _interface(body: bytes, order: str) -> _Interface:
    ticks_per_s, offset_s, position = 1e6, 0, 8
    while position + 4 <= len(body):
        code, size = struct.unpack_from(order + "HH", body, position)
        value = body[position + 4 : position + 4 + size]
        if code == _TIME_UNIT and len(value) == 1:
            ticks_per_s = (2.0 if value[0] & 0x80 else 10.0) ** (value[0] & 0x7F)
        elif code == _TIME_OFFSET and len(value) == 8:
            (offset_s,) = struct.unpack(order + "q", value)
        position += 4 + size + -size % 4
    return _Interface(struct.unpack_from(order + "H", body)[0], ticks_per_s, offset_s)


def _packets(data: Bytes, start: Integers, order: str, interfaces: list[_Interface]) -> Iterator[Packets]:
    block_size, interface, high, low, size = (
        numbers_at(data, start + offset, order + "u4") for offset in range(4, 24, 4)
    )
    sound = (interface < len(interfaces)) & (size <= block_size - 32)
    count = len(start) if sound.all() else int(sound.argmin())
    if count:
        link_type, ticks_per_s, offset_s = np.array(interfaces)[interface[:count]].T
        time_s = offset_s + (high[:count] * 2.0**32 + low[:count]) / ticks_per_s
        yield Packets(data, start[:count] + 28, size[:count], time_s, link_type.astype(np.int64))
    if count < len(start):
        raise DamageError("damaged: a packet does not fit its block or has no interface")
