"""Writes simulated traffic and its truth to files."""

import gzip
import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pipeline.errors import file_faults
from pipeline.files import check_replaceable, head_of, write_whole
from sapri.simulator.cat240 import PREFIX
from sapri.simulator.rows import truth_rows
from sapri.simulator.traffic import Packet, Traffic

SENDER = bytes([192, 0, 2, 1])  # an address set aside for examples
GROUP = bytes([239, 192, 0, 240])
PORTS = {"video": 8600, "nmea": 10110}  # Wireshark takes 8600 for ASTERIX
_ETHERNET = bytes([1, 0, 0x5E, GROUP[1] & 0x7F, *GROUP[2:], 2, 0, *SENDER, 8, 0])


def is_raw(path: Path) -> bool:
    return path.name.lower().endswith((".ast", ".ast.gz"))


def recording(traffic: Traffic, path: Path) -> Iterator[bytes]:
    """The bytes of bare blocks or of a capture, as the name says."""
    return (packet.payload for packet in traffic.blocks()) if is_raw(path) else _pcap(traffic.datagrams())


def truth_lines(traffic: Traffic) -> Iterator[bytes]:
    return (f"{json.dumps(row)}\n".encode() for row in truth_rows(traffic.simulation))


def write_files(contents: dict[Path, Iterable[bytes]]) -> None:
    """Replace no file until all are written. A name that ends in .gz is compressed."""
    for path in contents:
        check_replaceable(path, "simulated data", _is_simulated)
    with ExitStack() as drafts:
        files = {}
        for path in contents:
            drafts.enter_context(file_faults(path, "write"))
            files[path] = drafts.enter_context(write_whole(path))
        for path, file in files.items():
            with file_faults(path, "write"):
                file.writelines(_gzip(contents[path]) if path.suffix.lower() == ".gz" else contents[path])
                file.flush()
                os.fsync(file)


def _is_simulated(path: Path) -> bool:
    head = head_of(path, 1 << 16)
    with suppress(EOFError, gzip.BadGzipFile, zlib.error), gzip.open(path) as unzipped:
        head = unzipped.read(1 << 16)
    return head[:1] in (b"", b"{") or PREFIX + bytes(4) in head


def _gzip(pieces: Iterable[bytes]) -> Iterator[bytes]:
    stream = zlib.compressobj(1, wbits=31)  # noise gains little from more effort
    yield from map(stream.compress, pieces)
    yield stream.flush()


def _pcap(packets: Iterable[Packet]) -> Iterator[bytes]:
    yield struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 0xFFFF, 1)
    for number, (time_s, kind, payload) in enumerate(packets):
        before = struct.pack(">BxHH2xBB", 0x45, 28 + len(payload), number % 0x10000, 1, 17)
        checksum = -int.from_bytes(before + SENDER + GROUP) % 0xFFFF
        udp = struct.pack(">HHH2x", PORTS[kind], PORTS[kind], 8 + len(payload))
        frame = b"".join((_ETHERNET, before, checksum.to_bytes(2), SENDER, GROUP, udp, payload))
        yield struct.pack("<IIII", *divmod(round(time_s * 1e6), 10**6), len(frame), len(frame)) + frame
