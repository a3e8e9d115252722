"""Tracks as ASTERIX CAT048, with CAT034 north marks that carry the antenna's position."""

import math
import struct

import structlog

from stages.geometry import signed_deg
from stages.messages import OwnShip, Sweep
from stages.tactical.outputs.numbering import Numbered
from stages.tactical.outputs.picture import Picture
from stages.tactical.outputs.rows import Row, Rows
from stages.units import NAUTICAL_MILE_M

TRACK_NUMBERS = 4096
RECORDS_PER_BLOCK = 50  # so that a block fits an Ethernet frame
NORTH_MARK = b"\x01"

log = structlog.get_logger()


class Asterix(Numbered):
    def __init__(self, sac: int = 0, sic: int = 1) -> None:
        super().__init__(TRACK_NUMBERS)
        self._source = bytes([sac, sic])
        self._sweep = Sweep(math.nan, math.nan, math.nan)
        self._warned = False

    def encode(self, rows: Rows, picture: Picture, now_s: float) -> list[bytes]:
        before, self._sweep = self._sweep, picture.sweep
        blocks = []
        if crossing := _north_crossing(before, picture.sweep):
            blocks.append(_block(34, [north_mark(self._source, *crossing, picture.own)]))
        if not self._warned and any(row["bearing_ref"] != "true" for row in rows):
            self._warned = True
            log.warning("ASTERIX gets no tracks while there is no heading: its bearings count from north")
        rows = [row if row["bearing_ref"] == "true" else row | {"status": "lost"} for row in rows]
        records = [track(self._source, number, row) for number, row in self._numbers.assign(rows)]
        starts = range(0, len(records), RECORDS_PER_BLOCK)
        return blocks + [_block(48, records[start : start + RECORDS_PER_BLOCK]) for start in starts]


def track(source: bytes, number: int, row: Row) -> bytes:
    """The keys are field reference numbers."""
    lost, rho = row["status"] == "lost", round(row["range_m"] / NAUTICAL_MILE_M * 256)
    tentative = row["status"] == "acquiring"
    items = {
        1: source,
        2: _time_of_day(row["time"]),
        3: b"\x00" if lost or row["coasting"] else b"\x20",  # I048/020: no detection, or a primary one
        11: number.to_bytes(2),
        14: bytes([tentative << 7 | 0b0010_0111, lost << 7]),  # I048/170: primary, no climb known; the end
    }
    if row["bearing_ref"] == "true" and rho <= 0xFFFF:
        items[4] = struct.pack(">HH", rho, _angle(row["bearing_deg"]))
        bearing = math.radians(row["bearing_deg"])
        x, y = (
            round(row["range_m"] / NAUTICAL_MILE_M * 128 * part(bearing)) for part in (math.sin, math.cos)
        )
        items[12] = struct.pack(">hh", min(x, 0x7FFF), min(y, 0x7FFF))
    if row["speed_mps"] is not None and row["course_deg"] is not None:
        speed = min(round(row["speed_mps"] / NAUTICAL_MILE_M * 2**14), 0xFFFF)
        items[13] = struct.pack(">HH", speed, _angle(row["course_deg"]))
    return _record(items)


def north_mark(source: bytes, time_s: float, period_s: float, own: OwnShip | None) -> bytes:
    period = min(round(period_s * 128), 0xFFFF).to_bytes(2)
    items = {1: source, 2: NORTH_MARK, 3: _time_of_day(time_s), 5: period}
    if own and math.isfinite(own.lat + own.lon):
        angles = ((round(degrees / 180 * 2**23) % 2**24).to_bytes(3) for degrees in (own.lat, own.lon))
        items[11] = bytes(2) + b"".join(angles)  # the height is not known
    return _record(items)


def _north_crossing(before: Sweep, after: Sweep) -> tuple[float, float] | None:
    """When the beam passed true north, and the antenna's period."""
    turned, elapsed_s = after.turns - before.turns, after.time_s - before.time_s
    swept = turned + signed_deg(after.heading_deg - before.heading_deg) / 360
    to_north = 1 - (before.turns + before.heading_deg / 360) % 1
    if turned > 0 and elapsed_s > 0 and round(swept - to_north, 9) >= 0 and round(to_north, 9) > 0:
        return before.time_s + elapsed_s * to_north / swept, elapsed_s / turned
    return None


def _record(items: dict[int, bytes]) -> bytes:
    present = bytearray([1] * ((max(items) - 1) // 7) + [0])
    for field in items:
        present[(field - 1) // 7] |= 0x80 >> (field - 1) % 7
    return bytes(present) + b"".join(items[field] for field in sorted(items))


def _block(category: int, records: list[bytes]) -> bytes:
    body = b"".join(records)
    return struct.pack(">BH", category, 3 + len(body)) + body


def _time_of_day(time_s: float) -> bytes:
    return (round(time_s * 128) % (86_400 * 128)).to_bytes(3)


def _angle(degrees: float) -> int:
    return round(degrees / 360 * 2**16) % 2**16
