"""Other vessels from AIS sentences."""

import math
import re
from typing import Any, NamedTuple

import pyais
from pyais.exceptions import AISBaseException
from pynmea2 import NMEASentence

from pipeline.messages import Message
from stages.acquisition.sensors.readings import IdentityReading
from stages.messages import AisReport
from stages.units import KNOT_MPS

MAX_PENDING = 32
MAX_PART_GAP_S = 2.0

_SENTENCE = re.compile(r"!(.*)\*([0-9A-Fa-f]{2})")
# Some plotters add a field after the fill bits.
_FIELDS = re.compile(r"(\w\wVD[MO]),([1-9]),([1-9]),(\d*),(\w?),([0-W`-w]*),([0-5])(?:,.*)?")
# By message type, the bits up to the last field that is used.
_LEAST_BITS = {1: 137, 2: 137, 3: 137, 5: 270, 18: 133, 19: 301, 24: 160, 27: 94}
_AT_ANCHOR, _MOORED = 1, 5


class _Parts(NamedTuple):
    time_s: float
    received: int
    payload: str


class AisDecoder:
    """Decodes the encapsulated sentences of one stream. Raises ValueError for a malformed one."""

    def __init__(self) -> None:
        self._pending: dict[tuple[str, ...], _Parts] = {}

    def decode(self, text: str, source: str, time_s: float) -> list[Message]:
        sentence = _SENTENCE.fullmatch(text)
        if not sentence or NMEASentence.checksum(sentence[1]) != int(sentence[2], 16):
            raise ValueError("wrong checksum")
        if text[3:6] not in ("VDM", "VDO"):
            return []
        if not (fields := _FIELDS.fullmatch(sentence[1])):
            raise ValueError("not AIS")
        address, total, number, sequence, channel, payload, fill = fields.groups()
        if total != "1":
            key = source, address, total, sequence, channel
            payload = self._join(key, int(number), int(total), payload, time_s)
        message = _unpack(payload, int(fill)) if payload else None
        if message is None or not message.mmsi:
            return []
        if address.endswith("VDO"):
            return [IdentityReading(time_s, source, message.mmsi)]
        return [_report(message, time_s)]

    def _join(self, key: tuple[str, ...], number: int, total: int, payload: str, time_s: float) -> str:
        """The whole payload once its last part has come."""
        held = self._pending.pop(key, None)
        if number > 1:
            if not held or held.received != number - 1 or abs(time_s - held.time_s) > MAX_PART_GAP_S:
                raise ValueError("a part is missing")
            payload = held.payload + payload
        if number == total:
            return payload
        self._pending[key] = _Parts(time_s, number, payload)
        if len(self._pending) > MAX_PENDING:
            del self._pending[next(iter(self._pending))]
        return ""


def _unpack(payload: str, fill_bits: int) -> Any:
    """The message, if it is about a vessel."""
    least_bits = _LEAST_BITS.get(ord(payload[0]) - ord("0"))
    if least_bits is None:
        return None
    if 6 * len(payload) - fill_bits < least_bits:
        raise ValueError("cut short")
    try:
        return pyais.decode(f"!AIVDM,1,1,,A,{payload},{fill_bits}*00")
    except AISBaseException as error:
        raise ValueError("not AIS") from error


def _report(message: Any, time_s: float) -> AisReport:
    def below(name: str, unavailable: float) -> float:
        value = getattr(message, name, None)
        return float(value) if value is not None and abs(value) < unavailable else math.nan

    def extent(one_side: str, other_side: str) -> float:
        return below(one_side, math.inf) + below(other_side, math.inf) or math.nan

    lat, lon = below("lat", 90.0001), below("lon", 180.0001)
    if math.isnan(lat + lon):
        lat = lon = math.nan
    return AisReport(
        time_s,
        message.mmsi,
        class_b=message.msg_type in (18, 19, 24),
        lat=lat,
        lon=lon,
        course_deg=below("course", 360),
        speed_mps=below("speed", 63 if message.msg_type == 27 else 102.25) * KNOT_MPS,
        heading_deg=below("heading", 360),
        at_anchor=getattr(message, "status", None) in (_AT_ANCHOR, _MOORED),
        name=(getattr(message, "shipname", None) or "").partition("@")[0].strip(),
        ship_type=int(getattr(message, "ship_type", None) or 0),
        length_m=extent("to_bow", "to_stern"),
        beam_m=extent("to_port", "to_starboard"),
    )
