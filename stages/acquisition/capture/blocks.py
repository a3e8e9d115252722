"""Cuts bytes into ASTERIX blocks, and gives them the times that a capture would."""

from dataclasses import replace

import numpy as np

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.formats.cat240_layout import CATEGORY, DAY_S, TICKS_PER_S, Table
from stages.acquisition.formats.cat240_records import parse
from stages.compiled import compiled
from stages.messages import Bytes, Integers

ASSUMED_RPM = 24
MAX_BACKLASH_DEG = 10.0  # a larger step back is most of a turn forward
MAX_STEP_S = 2.0  # a longer step of the time of day is a pause, and says nothing of the antenna's rate
MEMORY = 0.99  # the weight that the rate's past keeps at each step
OTHER_RADAR = 1 << 16  # with its SAC and SIC, the sender of any radar but the file's first, which is 0

_CLOCK = np.dtype(
    [
        ("running", "?"),
        ("tick", "i8"),
        ("tick_s", "f8"),  # the same, counting on through midnight
        ("steps", "i8"),
        ("angle_deg", "f8"),
        ("turned_deg", "f8"),  # since the tick began
        ("past_s", "f8"),  # these two give the antenna's rate
        ("past_deg", "f8"),
    ],
    align=True,
)


class BlockReader:
    """Times are seconds since the midnight before the file began.

    The time of day moves in coarse steps, or not at all. Between steps, the antenna is the clock.
    """

    def __init__(self) -> None:
        self._clocks = np.zeros(OTHER_RADAR, _CLOCK)
        self._first_radar = self._radar = -1
        self._time_s = 0.0

    def read(self, data: Bytes) -> tuple[Datagrams, int]:
        """The whole CAT240 blocks at the start of the data, and where the rest begins."""
        start, size = np.empty((2, len(data) // 3), np.int64)
        count, used = _walk(data, start, size)
        zeros = np.zeros(count, np.int64)
        blocks = Datagrams(data, start[:count].copy(), size[:count].copy(), np.zeros(count), zeros, zeros)
        records, _ = parse(blocks)
        _stamp(self._clocks, records)
        if self._first_radar < 0:
            if not len(records):  # there is no time yet to give them
                return blocks[:0], used
            self._first_radar = self._radar = records["radar"][0]
            self._time_s = records["time_s"][0]

        # A block is like its last video record or, if it has none, like the block before it.
        last = np.cumsum(np.bincount(records["datagram"], minlength=count))
        time_s, radar = np.append(self._time_s, records["time_s"]), np.append(self._radar, records["radar"])
        self._time_s, self._radar = time_s[-1], radar[-1]
        sender = np.where(radar == self._first_radar, 0, OTHER_RADAR + radar).astype(np.int64)
        return replace(blocks, time_s=time_s[last], sender=sender[last]), used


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
def _stamp(clocks: Table, records: Table) -> None:
    for record in records:
        clock = clocks[record["radar"]]
        if not clock["running"]:
            clock["running"], clock["tick"], clock["angle_deg"] = True, -1, record["angle_deg"]
            clock["past_s"], clock["past_deg"] = 1e-6, 6e-6 * ASSUMED_RPM
        turned_deg = record["angle_deg"] - clock["angle_deg"]
        turned_deg += 360 * (turned_deg < -MAX_BACKLASH_DEG) - 360 * (turned_deg > 360 - MAX_BACKLASH_DEG)
        clock["angle_deg"] = record["angle_deg"]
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
        record["time_s"] = clock["tick_s"] + clock["turned_deg"] * clock["past_s"] / clock["past_deg"]
