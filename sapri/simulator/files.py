"""Writes simulated traffic and its truth to files."""

import gzip
import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.errors import InputError
from sapri.simulator.cat240 import PREFIX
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
    return (f"{json.dumps(row)}\n".encode() for row in traffic.truth_rows())


def write_files(contents: dict[Path, Iterable[bytes]]) -> None:
    """Replace no file until all are written. A name that ends in .gz is compressed."""
    drafts = {}
    for path in contents:
        with _blamed_on(path):
            _refuse_to_overwrite(path)
            drafts[path] = path.resolve().with_name(f"sapri-{os.urandom(4).hex()}.part")
    try:
        for path, draft in drafts.items():
            with _blamed_on(path):
                draft.touch(exist_ok=False)
        for path, draft in drafts.items():
            with _blamed_on(path), draft.open("wb") as file:
                file.writelines(_gzip(contents[path]) if path.suffix.lower() == ".gz" else contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            with _blamed_on(path):
                draft.replace(path.resolve())
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def _refuse_to_overwrite(path: Path) -> None:
    """A slip must not cost a real recording. Only what the simulator writes can go."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path}: is not a regular file")
    with path.open("rb") as file:
        head = file.read(1 << 16)
    with suppress(EOFError, gzip.BadGzipFile, zlib.error), gzip.open(path) as unzipped:
        head = unzipped.read(1 << 16)
    if head[:1] not in (b"", b"{") and PREFIX + bytes(4) not in head:
        raise InputError(f"{path}: holds data that was not simulated, so it will not be overwritten")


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
