"""The per-byte work of Raymarine video. No loop trusts a length that it has not checked."""

import numpy as np

from stages.acquisition.formats.scale import MAX_CELLS
from stages.compiled import compiled
from stages.messages import Bytes, Flags, Integers

RUN = 0x5C  # then a count and a value
HEADER_BYTES = 32
ANGLE_RECORD, ANGLE_RECORD_BYTES = 1, 40
CELLS_RECORD, CELLS_HEADER_BYTES = 3, 12
HD_SCANNER = 3


@compiled
def expand(data: Bytes, start: Integers, stop: Integers, widths: Integers, video: Bytes) -> Flags:
    """Fill the first `widths` bytes of each zeroed row from its run-length code. Returns which are sound."""
    sound = np.ones(len(start), np.bool_)
    for spoke in range(len(start)):
        code, row = data[start[spoke] : stop[spoke]], video[spoke, : widths[spoke]]
        position = filled = 0
        while position < len(code) and filled <= MAX_CELLS:
            if code[position] != RUN:
                if filled < len(row):
                    row[filled] = code[position]
                filled += 1
                position += 1
            elif position + 3 <= len(code):
                count = int(np.int64(code[position + 1]))
                row[filled : filled + count] = code[position + 2]
                filled += count
                position += 3
            else:
                break
        sound[spoke] = position == len(code) and filled <= MAX_CELLS
    return sound


@compiled
def find_spokes(data: Bytes, start: Integers, size: Integers) -> Integers:
    """Walk E-series records. A row per spoke: datagram, angle, whether HD, start and stop of the code.

    A datagram with a broken record gives no rows.
    """
    spokes = np.empty((size.sum() // (ANGLE_RECORD_BYTES + CELLS_HEADER_BYTES), 5), np.int64)
    count = 0
    for index in range(len(start)):
        position, end = start[index] + HEADER_BYTES, start[index] + size[index]
        first, angle, is_hd = count, -1, 0
        while position + 8 <= end:
            kind, length = _u32(data, position) & 0x7FFFFFFF, _u32(data, position + 4)
            if length < 8 or position + length > end:
                break
            if kind == ANGLE_RECORD:
                if length < ANGLE_RECORD_BYTES or angle >= 0:
                    break
                angle, is_hd = _u32(data, position + 8), int(_u32(data, position + 12) == HD_SCANNER)
            elif kind == CELLS_RECORD:
                if length < CELLS_HEADER_BYTES or angle < 0:
                    break
                code, coded = position + CELLS_HEADER_BYTES, _u32(data, position + 8)
                if code + coded > position + length:
                    break
                for column, value in enumerate((index, angle, is_hd, code, code + coded)):
                    spokes[count, column] = value
                count, angle = count + 1, -1
            position += length
        if position != end or angle >= 0:
            count = first
    return spokes[:count]


@compiled
def _u32(data: Bytes, position: int) -> int:
    value = 0
    for byte in range(4):
        value |= int(np.int64(data[position + byte])) << 8 * byte
    return value
