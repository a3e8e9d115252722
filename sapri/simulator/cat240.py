"""Writes frames as ASTERIX CAT240."""

import struct
from collections.abc import Iterator

import numpy as np

from stages.acquisition.formats.cat240_layout import (
    CATEGORY,
    DAY_S,
    RANGE_M_PER_S,
    STEPS_PER_TURN,
    TICKS_PER_S,
)
from stages.messages import Frame

UNIT_BYTES = 64  # of item 051
MOST_BYTES = 255 * UNIT_BYTES
ETHERNET_BYTES = 22 * UNIT_BYTES  # the most video whose block needs no IP fragments

# The FSPEC of items 010, 000, 020, 041, 048, 049, 051 and 140; SAC 0 and SIC 83; a video message.
PREFIX = bytes([0xE7, 0xA8, 0, 83, 2])
_HEADER = struct.Struct(">BH5sIHHIIBBHBHB")


class Encoder:
    """A block per spoke, or several where a spoke has more than `most_bytes` of video."""

    def __init__(self, spokes: int, most_bytes: int) -> None:
        self._half_spoke = STEPS_PER_TURN // spokes // 2
        self._most_bytes = most_bytes
        self._counter = 0

    def blocks(self, frame: Frame) -> Iterator[tuple[float, bytes]]:
        """Each with its time. The frame has 4 or 8 bits, and starts a whole number of cells out."""
        bits, video, cells = int(frame.full_scale).bit_length(), frame.video, frame.video.shape[1]
        if bits == 4:
            video = np.pad(video, ((0, 0), (0, cells % 2)))
            video = video[:, ::2] << 4 | video[:, 1::2]
        first, cell_fs = round(frame.start_m / frame.cell_m), round(frame.cell_m / RANGE_M_PER_S * 1e15)
        middles = np.rint(frame.angle_deg * (STEPS_PER_TURN / 360)).astype(int)
        for time_s, middle, spoke in zip(frame.time_s.tolist(), middles.tolist(), video, strict=True):
            start, end = ((middle + side * self._half_spoke) % STEPS_PER_TURN for side in (-1, 1))
            time_of_day = int(time_s % DAY_S * TICKS_PER_S).to_bytes(3)
            for at in range(0, len(spoke), self._most_bytes):
                part, near = spoke[at : at + self._most_bytes].tobytes(), at * 8 // bits
                count, units = min(len(part) * 8 // bits, cells - near), -(-len(part) // UNIT_BYTES)
                header = _HEADER.pack(
                    *(CATEGORY, _HEADER.size + units * UNIT_BYTES + len(time_of_day), PREFIX, self._counter),
                    *(start, end, first + near, cell_fs),
                    *(0, bits.bit_length(), len(part), 0, count, units),
                )
                self._counter = (self._counter + 1) % 2**32
                yield time_s, header + part.ljust(units * UNIT_BYTES, b"\0") + time_of_day
