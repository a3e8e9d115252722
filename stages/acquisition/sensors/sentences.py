"""Own ship's heading, position and velocity from NMEA 0183 sentences."""

import math
import re
from collections.abc import Callable, Iterator

import pynmea2

from pipeline.messages import Message
from stages.acquisition.sensors.readings import (
    MAX_SPEED_MPS,
    HeadingReading,
    PositionReading,
    VariationReading,
    VelocityReading,
)
from stages.units import KNOT_MPS

Origin = tuple[float, str]  # time and talker
Readings = Iterator[Message]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_VOID_MODES = ("N", "V", "E", "M")  # no fix, invalid, dead reckoning, entered by hand
_VOID_QUALITIES = ("", "0", "6", "7")  # the same, in GGA


class THS(pynmea2.TalkerSentence):  # type: ignore[misc]
    """pynmea2 learns of a sentence from its class."""

    fields = (("Heading", "heading"), ("Mode", "mode"))


class SentenceDecoder:
    """Decodes the sentences of one stream. Raises ValueError for a malformed one.

    Fields are read as text, since pynmea2 gives 0 for an empty position and lets bad numbers pass.
    """

    def __init__(self) -> None:
        self._checksummed: set[str] = set()

    def decode(self, text: str, source: str, time_s: float) -> list[Message]:
        address = text[1:6]
        if address.startswith("P"):  # proprietary
            return []
        try:
            # Old devices send no checksum. From any other, a sentence without one was cut short.
            sentence = pynmea2.parse(text, check=address in self._checksummed)
        except pynmea2.SentenceTypeError:
            return []
        if address[2:] not in _READERS or not isinstance(sentence, pynmea2.TalkerSentence):
            return []
        if "*" in text:
            self._checksummed.add(address)
        least_fields, read = _READERS[address[2:]]
        if len(sentence.data) < least_fields:
            raise ValueError("too few fields")
        fields = [field.strip() for field in sentence.data] + [""] * 3  # later editions added fields
        return list(read((time_s, f"{source} {address[:2]}"), fields))


def _hdt(origin: Origin, fields: list[str]) -> Readings:
    # Some autopilots put M where T belongs, and still give the true heading.
    return _heading(origin, _number(fields[0], 0, 360), magnetic=False)


def _ths(origin: Origin, fields: list[str]) -> Readings:
    if fields[1] not in _VOID_MODES:
        yield from _hdt(origin, fields)


def _hdm(origin: Origin, fields: list[str]) -> Readings:
    return _heading(origin, _number(fields[0], 0, 360), magnetic=True)


def _hdg(origin: Origin, fields: list[str]) -> Readings:
    yield from _variation(origin, *fields[3:5])
    deviation = _easterly(*fields[1:3]) if fields[1] else 0.0
    yield from _heading(origin, _number(fields[0], 0, 360) + deviation, magnetic=True)


def _rmc(origin: Origin, fields: list[str]) -> Readings:
    if fields[1] == "A" and fields[11] not in _VOID_MODES:
        yield from _variation(origin, *fields[9:11])
        yield from _velocity(origin, fields[7], fields[6], KNOT_MPS)
        yield from _position(origin, fields[2:6], fields[0], with_velocity=bool(fields[6]))


def _gga(origin: Origin, fields: list[str]) -> Readings:
    if fields[5] not in _VOID_QUALITIES:
        yield from _position(origin, fields[1:5], fields[0])


def _gll(origin: Origin, fields: list[str]) -> Readings:
    if fields[5] != "V" and fields[6] not in _VOID_MODES:
        yield from _position(origin, fields[:4], fields[4])


def _gns(origin: Origin, fields: list[str]) -> Readings:
    if set(fields[5]).difference(_VOID_MODES):  # a letter for each satellite system
        yield from _position(origin, fields[1:5], fields[0])


def _vtg(origin: Origin, fields: list[str]) -> Readings:
    if fields[8] not in _VOID_MODES:
        speed = (fields[4], KNOT_MPS) if fields[4] else (fields[6], 1 / 3.6)
        yield from _velocity(origin, fields[0], *speed)


_READERS: dict[str, tuple[int, Callable[[Origin, list[str]], Readings]]] = {
    "HDT": (2, _hdt),
    "THS": (2, _ths),
    "HDM": (2, _hdm),
    "HDG": (3, _hdg),
    "RMC": (9, _rmc),
    "GGA": (6, _gga),
    "GLL": (4, _gll),
    "GNS": (6, _gns),
    "VTG": (6, _vtg),
}


def _heading(origin: Origin, degrees: float, magnetic: bool) -> Readings:
    if not math.isnan(degrees):
        yield HeadingReading(*origin, degrees % 360, magnetic)


def _variation(origin: Origin, size: str, side: str) -> Readings:
    if size and side:
        yield VariationReading(*origin, _easterly(size, side))


def _velocity(origin: Origin, course: str, speed: str, unit_mps: float) -> Readings:
    if speed:
        speed_mps = _number(speed, 0, MAX_SPEED_MPS / unit_mps) * unit_mps
        yield VelocityReading(*origin, _number(course, 0, 360) % 360, speed_mps)


def _position(origin: Origin, place: list[str], utc: str, with_velocity: bool = False) -> Readings:
    if place[0] and place[2]:
        lat = _degrees(place[0], 90) * _sign(place[1], "N", "S")
        lon = _degrees(place[2], 180) * _sign(place[3], "E", "W")
        clock = _number(utc, 0, 240000)
        utc_s = clock // 10000 * 3600 + clock // 100 % 100 * 60 + clock % 100
        yield PositionReading(*origin, lat, lon, utc_s, with_velocity)


def _degrees(text: str, most: float) -> float:
    """From degrees and minutes run together, with or without leading zeros."""
    degrees, minutes = divmod(_number(text, 0, most * 100), 100)
    if minutes > 60:
        raise ValueError("more than 60 minutes")
    return degrees + minutes / 60


def _easterly(size: str, side: str) -> float:
    degrees = _number(size, -180, 180)
    return degrees and abs(degrees) * _sign(side, "E", "W")


def _sign(letter: str, positive: str, negative: str) -> int:
    return (1, -1)[(positive, negative).index(letter)]


def _number(text: str, least: float, most: float) -> float:
    if not text:
        return math.nan
    if not _NUMBER.fullmatch(text) or not least <= float(text) <= most:
        raise ValueError("not a number in range")
    return float(text)
