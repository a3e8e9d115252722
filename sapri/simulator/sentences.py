"""What own ship's compass, position receiver and AIS receiver say, in NMEA 0183."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any

import pynmea2
from pyais import encode_dict

from sapri.simulator.ais import Identity, PositionReport
from sapri.simulator.truth import Truth
from stages.messages import OwnShip
from stages.units import KNOT_MPS

HEADINGS_PER_S = 10
STATIC_EVERY_S = 360
STATIC_WITHIN_S = 10  # all report soon after the start, so that a short run has names


def sentences(truth: Truth) -> Iterator[tuple[float, bytes]]:
    """One sentence at a time, with its time, without end."""
    for tenth in count():
        time_s = truth.scene.start_s + tenth / HEADINGS_PER_S
        heading_deg = float(truth.compass_deg(time_s - truth.scene.start_s))
        lines = [pynmea2.HDT("HE", "HDT", (f"{round(heading_deg, 2) % 360:.2f}", "T")).render()]
        second, fraction = divmod(tenth, HEADINGS_PER_S)
        if not fraction:
            lines.append(_fix(truth.own_ship(time_s)))
            for report in truth.position_reports(time_s, time_s + 1):
                lines += _position(report)
            for identity, path in zip(truth.identities, truth.paths, strict=True):
                due = second % STATIC_EVERY_S == identity.mmsi % STATIC_WITHIN_S
                if due and identity.transmits and path.present(second):
                    lines += _particulars(identity)
        for line in lines:
            yield time_s, f"{line}\r\n".encode()


def _fix(own: OwnShip) -> str:
    moment = datetime.fromtimestamp(own.time_s, UTC)
    place = _degrees(own.lat, 2), "NS"[own.lat < 0], _degrees(own.lon, 3), "EW"[own.lon < 0]
    motion = f"{own.speed_mps / KNOT_MPS:.2f}", f"{round(own.course_deg, 2) % 360:.2f}"
    fields = f"{moment:%H%M%S.%f}"[:9], "A", *place, *motion, f"{moment:%d%m%y}", "", "", "A"
    return str(pynmea2.RMC("GP", "RMC", fields).render())


def _degrees(angle_deg: float, digits: int) -> str:
    degrees, minutes = divmod(round(abs(angle_deg) * 60, 5), 60)
    return f"{degrees:0{digits}.0f}{minutes:08.5f}"


def _position(report: PositionReport) -> list[str]:
    return _ais(
        report.identity,
        type=1 if report.identity.ais_class == "A" else 18,
        status=0,
        lat=report.lat,
        lon=report.lon,
        speed=min(round(report.speed_mps / KNOT_MPS, 1), 102.2),
        course=round(report.course_deg * 10) % 3600 / 10,
        heading=round(report.course_deg) % 360,
        second=int(report.time_s % 60),
    )


def _particulars(identity: Identity) -> list[str]:
    length_m, breadth_m = round(identity.length_m), min(round(identity.breadth_m), 126)
    name = re.sub(r"[^ -?A-_]", "?", identity.name.upper())[:20]  # what AIS can spell
    hull = {
        "ship_type": identity.type_code,
        "to_bow": length_m // 2,
        "to_stern": length_m - length_m // 2,
        "to_port": breadth_m // 2,
        "to_starboard": breadth_m - breadth_m // 2,
    }
    if identity.ais_class == "A":
        return _ais(identity, type=5, shipname=name, hour=24, minute=60, **hull)
    return _ais(identity, type=24, partno=0, shipname=name) + _ais(identity, type=24, partno=1, **hull)


def _ais(identity: Identity, **fields: Any) -> list[str]:
    return encode_dict({"mmsi": identity.mmsi, **fields}, sentence_type="VDM")
