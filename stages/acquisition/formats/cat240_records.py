"""Finds the video records in CAT240 datagrams."""

import numpy as np

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.formats.cat240_layout import (
    CATEGORY,
    MAX_CELL_M,
    MAX_CELLS,
    MAX_FIRST_CELL,
    MIN_CELL_M,
    RANGE_M_PER_S,
    RECORD,
    STEPS_PER_TURN,
    SUMMARY,
    VIDEO,
    Table,
)
from stages.compiled import compiled
from stages.messages import Bytes, Flags, Integers

# The items in the order of the FSPEC. Each has a fixed size, plus a unit times its first byte.
SOURCE, KIND, COUNTER, TEXT, NANO, FEMTO, RESOLUTION, COUNTS, LOW, MEDIUM, HIGH, TIME, RE, SP = range(14)
FIXED_BYTES = np.array([2, 1, 4, 1, 12, 12, 2, 5, 1, 1, 1, 3, 0, 0])
UNIT_BYTES = np.array([0, 0, 0, 1, 0, 0, 0, 0, 4, 64, 256, 0, 1, 1])
SHORTEST_VIDEO_RECORD = 23
BROKEN = -1


def parse(datagrams: Datagrams) -> tuple[Table, Flags]:
    """The video records of the sound datagrams, and which datagrams those are."""
    records = np.empty(int(datagrams.size.sum()) // SHORTEST_VIDEO_RECORD + 1, RECORD)
    sound = np.empty(len(datagrams), np.bool_)
    start, size = np.ascontiguousarray(datagrams.start), np.ascontiguousarray(datagrams.size)
    return records[: _parse(read_only(datagrams.data), start, size, records, sound)], sound


def read_only(data: Bytes | bytearray) -> Bytes:
    """A loop would be compiled once more for writable data."""
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8)  # type: ignore[arg-type]


@compiled
def _parse(data: Bytes, start: Integers, size: Integers, records: Table, sound: Flags) -> int:
    items, count = np.empty(len(FIXED_BYTES), np.int64), 0
    for datagram in range(len(start)):
        at, end, before = start[datagram], start[datagram] + size[datagram], count
        while at != BROKEN and at + 3 <= end:
            category, block_end = data[at], at + _number(data, at + 1, 2)
            if not at + 3 <= block_end <= end:
                break
            at = at + 3 if category == CATEGORY else block_end
            while at != BROKEN and at < block_end:
                at = _find_items(data, at, block_end, items)
                kind = data[items[KIND]] if at != BROKEN and items[KIND] else 0
                if kind == VIDEO and _read_video(data, items, records, count):
                    records[count]["datagram"] = datagram
                    count += 1
                elif kind != SUMMARY:
                    at = BROKEN
        sound[datagram] = at == end
        if at != end:
            count = before
    return count


@compiled
def _number(data: Bytes, at: int, size: int) -> int:
    number = 0
    for index in range(size):
        number = number << 8 | data[at + index]
    return number


@compiled
def _find_items(data: Bytes, at: int, end: int, items: Integers) -> int:
    """Note where each item of a record starts, or 0. Return the record's end."""
    flags = data[at] >> 1 << 7
    if data[at] & 1:
        at += 1
        if at == end or data[at] & 1:
            return BROKEN
        flags |= data[at] >> 1
    at += 1
    for item in range(len(FIXED_BYTES)):
        items[item] = 0
        if flags >> (SP - item) & 1:
            if at == end:
                return BROKEN
            size = FIXED_BYTES[item] + UNIT_BYTES[item] * data[at]
            if not 0 < size <= end - at:
                return BROKEN
            items[item] = at
            at += size
    return at


@compiled
def _read_video(data: Bytes, items: Integers, records: Table, row: int) -> bool:
    """Fill in a row, and tell whether the record makes sense."""
    headers = (items[NANO] > 0) + (items[FEMTO] > 0)
    blocks = (items[LOW] > 0) + (items[MEDIUM] > 0) + (items[HIGH] > 0)
    if headers != 1 or blocks != 1 or not items[RESOLUTION] or not items[COUNTS]:
        return False
    header, block = items[NANO] + items[FEMTO], LOW if items[LOW] else MEDIUM if items[MEDIUM] else HIGH
    resolution, near = data[items[RESOLUTION] + 1], _number(data, header + 4, 4)
    size, cells = _number(data, items[COUNTS], 2), _number(data, items[COUNTS] + 2, 3)
    cell_m = _number(data, header + 8, 4) * (1e-9 if items[NANO] else 1e-15) * RANGE_M_PER_S
    if not (1 <= resolution <= 6 and cells <= MAX_CELLS and near <= MAX_FIRST_CELL):
        return False

    start, half_turn = _number(data, header, 2), STEPS_PER_TURN // 2
    width = (_number(data, header + 2, 2) - start + half_turn) % STEPS_PER_TURN - half_turn
    record = records[row]
    record["angle_deg"] = (2 * start + width) % (2 * STEPS_PER_TURN) * (180 / STEPS_PER_TURN)
    record["cell_m"], record["near"], record["cells"] = cell_m, near, cells
    record["at"], record["size"], record["stored"] = items[block] + 1, size, False
    record["bits"], record["compressed"] = 1 << (resolution - 1), data[items[RESOLUTION]] >= 0x80
    record["radar"] = _number(data, items[SOURCE], 2) if items[SOURCE] else 0
    record["tick"] = _number(data, items[TIME], 3) if items[TIME] else -1
    filled = record["compressed"] or cells * record["bits"] <= 8 * size
    return bool(
        filled and size <= UNIT_BYTES[block] * data[items[block]] and MIN_CELL_M <= cell_m <= MAX_CELL_M
    )
