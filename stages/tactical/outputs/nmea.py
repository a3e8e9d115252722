"""Targets as the NMEA 0183 sentences TTM and TLL, and own ship as OSD."""

import cmath
import math
import re
import unicodedata
from collections import deque
from collections.abc import Collection
from functools import lru_cache, reduce
from operator import xor

from stages.messages import UNKNOWN
from stages.tactical.outputs.numbering import Numbered, Numbering
from stages.tactical.outputs.picture import Picture
from stages.tactical.outputs.rows import Row, Rows
from stages.units import KNOT_MPS, NAUTICAL_MILE_M

MAX_LENGTH = 82
MAX_NAME = 20
OSD_EVERY_S = 1.0
# On a serial port:
BYTES_PER_BAUD = 0.095  # ten bits a byte, and a little to spare
BURST_S = 0.25
REFRESH_S = 5.0  # it carries only as many targets as it can repeat in this time
_STATUS = {"acquiring": "Q", "tracking": "T", "lost": "L"}


class Nmea(Numbered):
    """With a `baud` rate, targets wait their turn here, and are predicted to the time that it comes."""

    def __init__(self, sentences: Collection[str] = ("TTM",), numbers: int = 100, baud: int = 0) -> None:
        self._writers = [writer for name, writer in (("TLL", tll), ("TTM", ttm)) if name in sentences]
        self._osd_s = -math.inf if "OSD" in sentences else math.nan
        self._rate = baud * BYTES_PER_BAUD
        if baud and self._writers:
            rate = self._rate - ("OSD" in sentences) * MAX_LENGTH / 2
            numbers = max(min(numbers, int(rate * REFRESH_S / MAX_LENGTH / len(self._writers))), 1)
        super().__init__(numbers)
        self._lost: deque[tuple[int, Row]] = deque()
        self._waiting: dict[int, tuple[float, Row]] = {}  # by number, with its place in the queue
        self._shown: set[int] = set()
        self._now_s = self._allowance = 0.0

    def encode(self, rows: Rows, picture: Picture, now_s: float) -> list[bytes]:
        earned = self._allowance + max(now_s - self._now_s, 0) * self._rate
        self._allowance = min(earned, BURST_S * self._rate) if self._rate else math.inf
        self._now_s = now_s
        for number, row in self._numbers.assign(rows):
            self._queue(number, row)
        lines: list[bytes] = []
        if self._allowance > 0 and abs(now_s - self._osd_s) >= OSD_EVERY_S:
            self._osd_s = now_s
            lines.append(osd(picture))
            self._allowance -= len(lines[0])
        while self._lost and self._allowance > 0:
            lines += self._write(*self._lost.popleft())
        if self._allowance > 0:
            for number, (_, row) in sorted(self._waiting.items(), key=lambda item: item[1][0]):
                del self._waiting[number]
                self._shown.add(number)
                lines += self._write(number, row)
                if self._allowance <= 0:
                    break
        return lines

    def inherit(self, earlier: Numbering, rows: Rows) -> None:
        self._shown = set(self._numbers.inherit(earlier, rows))

    def finish(self) -> list[bytes]:
        return [line for number, row in self._lost for line in self._write(number, row)]

    def _queue(self, number: int, row: Row) -> None:
        place, _ = self._waiting.pop(number, (math.inf, None))
        if row["status"] != "lost":
            self._waiting[number] = min(place, self._now_s - REFRESH_S * row["dangerous"]), row
        elif number in self._shown:
            self._shown.remove(number)
            self._lost.append((number, row))

    def _write(self, number: int, row: Row) -> list[bytes]:
        lines = [line for writer in self._writers if (line := writer(number, row, self._now_s))]
        self._allowance -= sum(map(len, lines))
        return lines


def ttm(number: int, row: Row, now_s: float) -> bytes:
    """A plotter places the target from where own ship is now, so it is carried forward to `now_s`."""
    ahead_s = now_s - row["time"]
    place = cmath.rect(row["range_m"], math.radians(row["bearing_deg"]))
    if row["relative_speed_mps"] and row["relative_course_deg"] is not None:
        place += cmath.rect(row["relative_speed_mps"] * ahead_s, math.radians(row["relative_course_deg"]))
    before = (
        "RATTM",
        f"{number:02}",
        _number(max(abs(place) / NAUTICAL_MILE_M, 0.001), 1, 3),  # 0 would switch the target off
        _angle(math.degrees(cmath.phase(place))),
        "T" if row["bearing_ref"] == "true" else "R",
        _number(row["speed_mps"], KNOT_MPS, 1),
        _angle(row["course_deg"]),
        "T",
        _number(row["cpa_m"], NAUTICAL_MILE_M, 2),
        _number(None if row["tcpa_s"] is None else row["tcpa_s"] - ahead_s, 60, 1),
        "N",
    )
    return _named(before, row, (_STATUS[row["status"]], "", _utc(now_s), "M" if row["manual"] else "A"))


def tll(number: int, row: Row, now_s: float) -> bytes:
    """The position at the time of the echo; nothing if it is unknown."""
    if row["lat"] is None or row["lon"] is None:
        return b""
    before = ("RATLL", f"{number:02}", _degrees(row["lat"], 2, "NS"), _degrees(row["lon"], 3, "EW"))
    return _named(before, row, (_utc(row["time"]), _STATUS[row["status"]], ""))


def osd(picture: Picture) -> bytes:
    heading, own = _angle(picture.heading_deg), picture.own
    course, speed = (_angle(own.course_deg), _number(own.speed_mps, KNOT_MPS, 1)) if own else ("", "")
    return _sentence("RAOSD", heading, "A" if heading else "V", course, "P", speed, "P", "", "", "N")


def _named(before: tuple[str, ...], row: Row, after: tuple[str, ...]) -> bytes:
    room = MAX_LENGTH - len(",".join((*before, "", *after))) - len("$*00\r\n")
    return _sentence(*before, _name(row["class"])[: max(min(room, MAX_NAME), 0)].rstrip(), *after)


@lru_cache(256)
def _name(label: str) -> str:
    """Without what NMEA reserves or cannot carry."""
    plain = unicodedata.normalize("NFKD", "" if label == UNKNOWN else label).encode("ascii", "ignore")
    return re.sub("[^A-Za-z0-9./()+-]+", " ", plain.decode()).strip()


def _sentence(*fields: str) -> bytes:
    body = ",".join(fields).encode()
    return b"$%b*%02X\r\n" % (body, reduce(xor, body))


def _number(value: float | None, unit: float, decimals: int) -> str:
    return f"{value / unit:z.{decimals}f}" if value is not None and abs(value / unit) < 999 else ""


def _angle(degrees: float | None) -> str:
    return "" if degrees is None or math.isnan(degrees) else f"{round(degrees, 1) % 360:.1f}"


def _degrees(value: float, digits: int, signs: str) -> str:
    degrees, rest = divmod(round(abs(value) * 600_000), 600_000)
    return f"{degrees:0{digits}}{rest / 10_000:07.4f},{signs[value < 0]}"


def _utc(time_s: float) -> str:
    minutes, rest = divmod(round(time_s * 100) % 8_640_000, 6000)
    return f"{minutes // 60:02}{minutes % 60:02}{rest / 100:05.2f}"
