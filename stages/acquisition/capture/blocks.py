"""Cuts bytes into ASTERIX blocks, and gives them the times that a capture would."""

import numpy as np

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.formats.cat240_layout import CATEGORY, DAY_S, TICKS_PER_S, Table
from stages.acquisition.formats.cat240_records import parse
from stages.compiled import compiled
from stages.messages import Bytes, Floats, Integers

ASSUMED_RPM = 24
MAX_BACKLASH_DEG = 10.0  # a larger step back is most of a turn forward
MAX_STEP_S = 2.0  # a longer step of the time of day is a pause, and says nothing of the antenna's rate
MEMORY = 0.99  # the weight that the rate's past keeps at each step

_CLOCK = np.dtype(
    [
        ("tick", "i8"),
        ("tick_s", "f8"),  # the same, counting on through midnight
        ("steps", "i8"),
        ("angle_deg", "f8"),
        ("turned_deg", "f8"),  # since the tick began
        ("past_s", "f8"),  # these two give the antenna's rate
        ("past_deg", "f8"),
        ("time_s", "f8"),  # of the latest record
        ("radar", "i8"),
    ]
)


class BlockReader:
    """Times are seconds since the midnight before the file began.

    The time of day moves in coarse steps, or not at all. Between steps, the antenna is the clock.
    """

    def __init__(self) -> None:
        self._clock = np.zeros(1, _CLOCK)
        self._clock[["tick", "angle_deg"]] = -1, np.nan
        self._clock[["past_s", "past_deg"]] = 1e-6, 6e-6 * ASSUMED_RPM

    def read(self, data: Bytes) -> tuple[Datagrams, int]:
        """The whole CAT240 blocks at the start of the data, and where the rest begins."""
        start, size = np.empty((2, len(data) // 3), np.int64)
        count, used = _walk(data, start, size)
        start, size = start[:count].copy(), size[:count].copy()
        blocks = Datagrams(data, start, size, np.empty(count), *np.zeros((2, count), np.int64))
        _stamp(self._clock, parse(blocks)[0], blocks.time_s, blocks.sender)
        return blocks, used


@compiled
def _walk(data: Bytes, start: Integers, size: Integers) -> tuple[int, int]:
    count = at = 0
    while at + 3 <= len(data):
        length = data[at + 1] * 256 + data[at + 2]
        if not 3 <= length <= len(data) - at:
            break
        if data[at] == CATEGORY:
            start[count], size[count] = at, length
            count += 1
        at += length
    return count, at


@compiled
def _stamp(clocks: Table, records: Table, time_s: Floats, sender: Integers) -> None:
    """A block gets the time of its last video record. One with none is like the block before it."""
    clock, done = clocks[0], 0
    for record in records:
        turned_deg = record["angle_deg"] - clock["angle_deg"]
        begins = np.isnan(turned_deg)
        if not begins:
            for block in range(done, record["datagram"]):
                time_s[block], sender[block] = clock["time_s"], clock["radar"]
            done = record["datagram"]
            turned_deg += 360 * (turned_deg < -MAX_BACKLASH_DEG) - 360 * (turned_deg > 360 - MAX_BACKLASH_DEG)
            clock["turned_deg"] += turned_deg
        if record["tick"] >= 0 and record["tick"] != clock["tick"]:
            step_s = (record["tick"] - max(clock["tick"], 0)) / TICKS_PER_S
            if clock["tick"] >= 0:
                step_s = (step_s + DAY_S / 2) % DAY_S - DAY_S / 2
            if clock["steps"] > 1 and 0 < step_s <= MAX_STEP_S and clock["turned_deg"] > 0:
                clock["past_s"] = MEMORY * clock["past_s"] + step_s
                clock["past_deg"] = MEMORY * clock["past_deg"] + clock["turned_deg"]
            clock["tick"], clock["turned_deg"] = record["tick"], 0
            clock["tick_s"] += step_s
            clock["steps"] += 1
        clock["angle_deg"], clock["radar"] = record["angle_deg"], record["radar"]
        clock["time_s"] = clock["tick_s"] + clock["turned_deg"] * clock["past_s"] / clock["past_deg"]
        if begins:
            time_s[: record["datagram"]], sender[: record["datagram"]] = clock["time_s"], clock["radar"]
            done = record["datagram"]
    time_s[done:], sender[done:] = clock["time_s"], clock["radar"]
