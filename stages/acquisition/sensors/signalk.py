"""Own ship and other vessels from a Signal K server's stream of deltas."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from pipeline.messages import Message
from stages.acquisition.sensors.readings import (
    MAX_SPEED_MPS,
    HeadingReading,
    IdentityReading,
    PositionReading,
    VariationReading,
    VelocityReading,
)
from stages.geometry import signed_deg
from stages.messages import AisReport

MAX_MESSAGE_CHARS = 1 << 20
MAX_VESSELS = 4096
# A server sends the values of one report in a delta each, within this time.
SAME_REPORT_S = 0.5
# A new subscriber first gets the server's cached values, however old.
CACHE_BURST_S = 3.0
MAX_CACHED_AGE_S = 2.0

_POSITION = "navigation.position"
_COURSE = "navigation.courseOverGroundTrue"
_SPEED = "navigation.speedOverGround"
_HEADING = "navigation.headingTrue"
_MAGNETIC = "navigation.headingMagnetic"
_VARIATION = "navigation.magneticVariation"
_STATE = "navigation.state"
_CLASS = "sensors.ais.class"
_TYPE = "design.aisShipType"
_LENGTH = "design.length"
_BEAM = "design.beam"
_ROOT = ""  # holds the name and the MMSI
_MOTION = (_POSITION, _COURSE, _SPEED, _HEADING, _MAGNETIC)
_PATHS = (*_MOTION, _VARIATION, _STATE, _CLASS, _TYPE, _LENGTH, _BEAM, _ROOT)
_MMSI = re.compile(r"vessels\.urn:mrn:imo:mmsi:([0-9]{1,9})")
_BAD_SHAPE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)

SUBSCRIPTION = json.dumps(
    {"context": "vessels.*", "subscribe": [{"path": path, "policy": "instant"} for path in _PATHS]}
)


class SignalKReader:
    """Reads the messages of one server. Each connection begins with a hello."""

    def __init__(self, source: str) -> None:
        self.malformed = 0
        self._source = source
        self._self = "vessels.self"
        self._hello_s = self._server_hello_s = math.nan
        self._course = (-math.inf, "", math.nan)  # time, talker and value
        self._speed = (-math.inf, "", math.nan)
        self._vessels: dict[int, AisReport] = {}

    def feed(self, text: str, time_s: float) -> Iterable[Message]:
        """Read one whole message."""
        messages: list[Message] = []
        try:
            if len(text) > MAX_MESSAGE_CHARS:
                raise ValueError("message too long")
            document = json.loads(text)
            if "version" in document or "self" in document:
                messages += self._hello(document, time_s)
            context = document.get("context") or self._self
            updates = list(document.get("updates", ()))
        except _BAD_SHAPE:
            self.malformed += 1
            return ()
        for update in updates:
            try:
                messages += self._update(context, update, time_s)
            except _BAD_SHAPE:
                self.malformed += 1
        return messages

    def _hello(self, hello: Any, time_s: float) -> Iterator[Message]:
        self._self = "vessels." + hello.get("self", "self").removeprefix("vessels.")
        self._hello_s, self._server_hello_s = time_s, _timestamp(hello)
        if own := _MMSI.fullmatch(self._self):
            yield IdentityReading(time_s, self._source, int(own[1]))

    def _update(self, context: str, update: Any, time_s: float) -> list[Message]:
        values = {item["path"]: item["value"] for item in update.get("values") or ()}
        just_connected = time_s - self._hello_s < CACHE_BURST_S
        if just_connected and self._server_hello_s - _timestamp(update) > MAX_CACHED_AGE_S:
            values = {path: value for path, value in values.items() if path not in _MOTION}
        if context in (self._self, "vessels.self"):
            return list(self._own(values, time_s, f"{self._source} {_device(update)}"))
        if (other := _MMSI.fullmatch(context)) and not values.keys().isdisjoint(_PATHS):
            return [self._other(int(other[1]), values, time_s)]
        return []

    def _own(self, values: dict[str, Any], time_s: float, talker: str) -> Iterator[Message]:
        if mmsi := (values.get(_ROOT) or {}).get("mmsi"):
            yield IdentityReading(time_s, talker, int(mmsi))
        if not math.isnan(variation := _angle(values.get(_VARIATION))):
            yield VariationReading(time_s, talker, signed_deg(variation))
        for path in (_HEADING, _MAGNETIC):
            if not math.isnan(heading := _angle(values.get(path))):
                yield HeadingReading(time_s, talker, heading, path == _MAGNETIC)
        if _COURSE in values:
            self._course = time_s, talker, _angle(values[_COURSE])
        if _SPEED in values:
            self._speed = time_s, talker, _number(values[_SPEED], 0, MAX_SPEED_MPS)
        if _COURSE in values or _SPEED in values:
            course, speed = (
                value if device == talker and abs(time_s - heard_s) < SAME_REPORT_S else math.nan
                for heard_s, device, value in (self._course, self._speed)
            )
            if not math.isnan(speed):
                yield VelocityReading(time_s, talker, course, speed)
        lat, lon = _place(values.get(_POSITION))
        if not math.isnan(lat):
            yield PositionReading(time_s, talker, lat, lon)

    def _other(self, mmsi: int, values: dict[str, Any], time_s: float) -> AisReport:
        """All that is known of the vessel, with its position only while that is new."""
        changes = dict(_report_fields(values))
        known = replace(self._vessels.pop(mmsi, AisReport(-math.inf, mmsi)), **changes)
        if _POSITION in values:
            known = replace(known, time_s=time_s)
        self._vessels[mmsi] = known
        if len(self._vessels) > MAX_VESSELS:
            del self._vessels[next(iter(self._vessels))]
        if abs(time_s - known.time_s) < SAME_REPORT_S:
            return known
        unknown: dict[str, Any] = dict.fromkeys(
            ("lat", "lon", "course_deg", "speed_mps", "heading_deg"), math.nan
        )
        return replace(known, time_s=time_s, **unknown)


def _report_fields(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for path, value in values.items():
        if path == _POSITION:
            yield from zip(("lat", "lon"), _place(value), strict=True)
        elif path in (_COURSE, _HEADING):
            yield "course_deg" if path == _COURSE else "heading_deg", _angle(value)
        elif path == _SPEED:
            yield "speed_mps", _number(value, 0, MAX_SPEED_MPS)
        elif path == _STATE:
            yield "at_anchor", value in ("anchored", "moored")
        elif path == _CLASS:
            yield "class_b", value == "B"
        elif path == _BEAM:
            yield "beam_m", _number(value, 0, 200) or math.nan
        elif path == _LENGTH and value:
            yield "length_m", _number(value.get("overall"), 0, 1100) or math.nan
        elif path == _TYPE and value:
            yield "ship_type", int(_number(value.get("id") or 0, 0, 255))
        elif path == _ROOT and value and value.get("name"):
            yield "name", "".join(filter(str.isprintable, value["name"].strip()[:64]))


def _device(update: Any) -> str:
    source = update.get("source") or {}
    name = update.get("$source") or f"{source.get('label')}.{source.get('src') or source.get('talker')}"
    return str(name)[:100]


def _timestamp(document: Any) -> float:
    stamp = document.get("timestamp")
    return datetime.fromisoformat(stamp).timestamp() if stamp else math.nan


def _place(position: Any) -> tuple[float, float]:
    position = position or {}
    lat, lon = _number(position.get("latitude"), -90, 90), _number(position.get("longitude"), -180, 180)
    return (math.nan, math.nan) if math.isnan(lat + lon) else (lat, lon)


def _angle(radians: Any) -> float:
    return math.degrees(_number(radians, -math.pi, 6.2832)) % 360


def _number(value: Any, least: float, most: float) -> float:
    """NaN for null, and for what is out of range: servers pass on the AIS codes for "not available"."""
    return float(value) if value is not None and least <= value <= most else math.nan
