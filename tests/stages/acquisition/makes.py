"""Writes the datagrams of Garmin, Raymarine and Furuno radars, and plays payloads through a router."""

import struct
from itertools import groupby, pairwise

import numpy as np

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.router import Router
from tests.stages.acquisition import builders as build


def play(payloads, stream=None, cuts=()):
    """The frames, and the count of malformed datagrams."""
    batch = Datagrams.of(build.datagram(n * 0.002, payload) for n, payload in enumerate(payloads))
    router = Router(stream)
    edges = pairwise([0, *sorted(cuts), len(batch)])
    frames = [frame for start, stop in edges for frame in router.feed(batch[start:stop])]
    return [*frames, *router.finish()], router.malformed


def garmin(angle, cells, range_m=4000):
    size, count = 28 + len(cells), len(cells)
    fields = 0x998, size, 1, size, angle, range_m * 7 // 8, range_m, count, 0x108, count
    return struct.pack("<IIHHH2xII2xHHI2x", *fields) + bytes(cells)


def raymarine_code(cells):
    code = b""
    for value, group in groupby(bytes(cells)):
        count = len(list(group))
        for length in [255] * (count // 255) + [count % 255]:
            code += bytes([0x5C, length, value] if length > 3 or value == 0x5C else [value] * length)
    return code


def quantum(angle, cells, selected_cells=100, code=None):
    code = code or raymarine_code(cells)
    return struct.pack("<I4x6H", 0x280003, len(cells), 250, 8, selected_cells, angle, len(code)) + code


def raymarine_status(model, range_nm, index=3):
    layouts = {"quantum": (0x280002, 260, 20, 148), "analogue": (0x10001, 245, 193, 4)}
    kind, size, index_at, table_at = layouts.get(model, (0x18801, 316, 296, 4))
    payload = bytearray(struct.pack("<I", kind).ljust(size, b"\0"))
    payload[index_at] = index
    struct.pack_into("<I", payload, table_at + 12, round(range_nm * 1000))
    return bytes(payload)


def e_series(spokes, extra=False):
    """From pairs of angle and cells: 512 of 4 bits, or 1024 of 8 for an HD scanner."""
    payload = struct.pack("<8I", 0x10003, 0, 0x1C, len(spokes), 0, 0, 1, 0)
    for number, (angle, cells) in enumerate(spokes, 1):
        hd = len(cells) == 1024
        code = raymarine_code(cells if hd else cells[::2] | cells[1::2] << 4)
        padded = code + bytes(-len(code) % 4)
        payload += struct.pack("<10I", 1, 40, angle, *((3, 2, 3, 1, 0) if hd else (1, 2, 1, 1, 500)), 0, 1)
        payload += struct.pack("<II20x", 2, 28) * extra
        payload += (
            struct.pack("<III", 3 | (number == len(spokes)) << 31, 12 + len(padded), len(code)) + padded
        )
    return payload


def furuno_code(cells, coding, previous=None):
    """Cells must be even for codings 1 and 2, and multiples of 4 for coding 3."""
    if coding == 0:
        return bytes(cells)
    shift = 2 if coding == 3 else 1
    longest, code, at = 256 >> shift, [], 0
    while at < len(cells):
        ahead = cells[at : at + longest]
        repeats = np.cumprod(ahead == (cells[at - 1] if at else 0)).sum()
        copies = 0 if previous is None else np.cumprod(ahead == previous[at : at + longest]).sum()
        if coding == 2 and previous is not None:
            count, flag = copies, 1
        else:
            count, flag = (copies, 2) if coding == 3 and copies > repeats else (repeats, 1)
        code.append(count % longest << shift | flag if count else cells[at])
        at += max(count, 1)
    return bytes(code)


def furuno(spokes, coding=3, range_index=4, selected_cells=500, heading=None, second=False, announced=None):
    """From pairs of angle and cells, or of angle and code if 8 cells are meant."""
    body, previous = b"", None
    for angle, cells in spokes:
        code = cells if isinstance(cells, bytes) else furuno_code(cells, coding, previous)
        body += struct.pack("<HH", angle, heading or 0) + code + bytes(-len(code) % 4)
        previous = cells
    extent = (len(body) // 4 + 1) % 512 | (announced or len(spokes)) << 9
    layout = (8 if isinstance(cells, bytes) else len(cells)) | coding << 11
    scale = selected_cells | (heading is not None) << 12 | second << 14
    return struct.pack("<4B4x4H", 2, 0, 0, 1, extent, layout, range_index, scale) + body


def speckle(spokes, cells, values=(0, 4, 0x5C, 252)):
    """Seeded video with lone cells, long runs, and stretches that repeat the spoke before."""
    random = np.random.default_rng(0)
    video = np.zeros((spokes, cells), np.uint8)
    video[:, : cells // 8] = random.choice(values, cells // 8)
    video[:, cells // 8 : cells // 4] = random.choice(values, (spokes, cells // 4 - cells // 8))
    video[::2, -cells // 3 :] = values[-1]
    return video
