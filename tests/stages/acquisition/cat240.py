"""Writes CAT240 by hand, and reads spokes back."""

import struct
import zlib
from types import SimpleNamespace

import numpy as np

from stages.acquisition.datagrams import Datagram, Datagrams
from stages.acquisition.formats.cat240 import Cat240

WIDTHS = (1, 2, 4, 8, 16, 32)
CELL_FS = 33_333_333
CELL_M = 4.99654
UNITS = {4: 0x40, 64: 0x20, 256: 0x10}
SUMMARY = b"\xd0\x01\x02\x01\x05RADAR"
OTHER_CATEGORY = b"\x22\x00\x08\xc0\x01\x02\x02\x00"


def noise(shape, bits=8, seed=0):
    return np.random.default_rng(seed).integers(0, 1 << bits, shape)


def pack(cells, bits):
    digits = np.asarray(cells, np.int64)[:, None] >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.astype(np.uint8)).tobytes()


def record(
    cells, azimuth=0, end=None, near=0, bits=8, unit=64, duration=CELL_FS, nano=False, tick=None,
    compress=False, extras=False, radar=0x0102, video=None,
):  # fmt: skip
    if video is None:
        video = zlib.compress(pack(cells, bits)) if compress else pack(cells, bits)
    units = -(-len(video) // unit)
    fspec = 0xEB if nano else 0xE7, 0x80 | UNITS[unit] | 8 * (tick is not None) | 6 * extras
    azimuths = azimuth % 65536, (azimuth if end is None else end) % 65536
    header = struct.pack(">BBHBIHHII", *fspec, radar, 2, 0, *azimuths, near, duration)
    header += struct.pack(">BBH", 0x80 * compress, bits.bit_length(), len(video)) + len(cells).to_bytes(3)
    trailer = (b"" if tick is None else tick.to_bytes(3)) + b"\x03RE\x04SP!" * extras
    return header + bytes([units]) + video.ljust(units * unit, b"\xff") + trailer


def block(*records):
    return b"\xf0" + (3 + sum(map(len, records))).to_bytes(2) + b"".join(records)


def datagrams(payloads):
    return Datagrams.of(Datagram(100 + 0.001 * n, 1, 1, payload) for n, payload in enumerate(payloads))


def spokes_of(frames):
    return SimpleNamespace(
        frames=frames,
        video=[row.tolist() for frame in frames for row in frame.video],
        scales=[frame.scale for frame in frames for _ in frame.video],
        time_s=[value for frame in frames for value in frame.time_s.tolist()],
        angle_deg=[value for frame in frames for value in frame.angle_deg.tolist()],
    )


def decode(payloads, batch=1 << 30):
    decoder, batches = Cat240(), datagrams(payloads)
    frames = [f for at in range(0, len(batches), batch) for f in decoder.decode(batches[at : at + batch])]
    spokes = spokes_of([*frames, *decoder.finish()])
    spokes.malformed = decoder.malformed
    return spokes
