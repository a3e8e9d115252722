"""The per-byte work of Furuno video. No loop trusts a length that it has not checked."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Bytes, Integers

HEADER_BYTES = 16
SPOKE_HEADER_BYTES = 4


@compiled
def expand(
    data: Bytes,
    start: Integers,
    size: Integers,
    announced: Integers,
    cells: Integers,
    coding: Integers,
    video: Bytes,
) -> tuple[Integers, Integers]:
    """Fill zeroed rows. Returns where each spoke starts, and each datagram's spokes: none if it is broken.

    Radars now and then announce more spokes than they send, so a datagram may end between two.
    """
    starts = np.empty(len(video), np.int64)
    counts = np.zeros(len(start), np.int64)
    row = 0
    for index in range(len(start)):
        payload, width = data[start[index] : start[index] + size[index]], cells[index]
        position, first = HEADER_BYTES, row
        while row - first < announced[index] and position + SPOKE_HEADER_BYTES < len(payload):
            starts[row] = start[index] + position
            code, previous = payload[position + SPOKE_HEADER_BYTES :], video[max(row - 1, first), :width]
            used = _spoke(code, coding[index], row == first, previous, video[row, :width])
            row += 1
            if used < 0:
                video[first:row] = 0
                row = first
                break
            position += SPOKE_HEADER_BYTES + (used + 3) // 4 * 4
        counts[index] = row - first
    return starts[:row], counts


@compiled
def _spoke(code: Bytes, coding: int, is_first: bool, previous: Bytes, row: Bytes) -> int:
    """Returns the bytes used, or -1 where the code is cut short or cannot be read."""
    flag_bits = 2 if coding == 3 else min(coding, 1)
    used = filled = value = 0
    while filled < len(row):
        if used == len(code):
            return -1
        byte = int(np.int64(code[used]))
        used += 1
        flag = byte & (1 << flag_bits) - 1
        if flag == 0:
            row[filled] = value = byte
            filled += 1
            continue
        if flag == 3:
            return -1
        stop = min(filled + (byte >> flag_bits or 256 >> flag_bits), len(row))
        if flag == 2 or (coding == 2 and not is_first):
            for cell in range(filled, stop):
                row[cell] = previous[cell]
            value = int(row[stop - 1])
        elif value:
            row[filled:stop] = value
        filled = stop
    return used
