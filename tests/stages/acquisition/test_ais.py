import csv
import math

import pyais
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from stages.acquisition.capture.reader import Capture
from stages.acquisition.router import Router
from stages.acquisition.sensors.ais import MAX_PENDING
from stages.acquisition.sensors.nmea import NmeaReader, NmeaSensor
from stages.messages import AisReport, OwnShip
from tests.stages.acquisition.test_nmea import KNOT, read, sentence
from tests.stages.acquisition.test_own_ship import acquire, only

MMSI = 244000001
MOTION = {"lat": -53.5, "lon": -5.25, "speed": 12, "course": 270}
SIZE = {"shipname": "MARIA", "ship_type": 70, "to_bow": 80, "to_stern": 20, "to_port": 5, "to_starboard": 7}


def encode(kind, address="AIVDM", sequence=1, **fields):
    lines = pyais.encode_dict({"type": kind, "mmsi": MMSI} | fields)
    parts = [line[1:-3].split(",") for line in lines]
    return [sentence(",".join([address, *part[1:3], str(sequence), *part[4:]]), "!") for part in parts]


def from_capture(path):
    router = Router(sensors=[NmeaSensor()])
    return [*(message for batch in Capture(path) for message in router.feed(batch)), *router.finish()]


@pytest.mark.parametrize("kind", [1, 2, 3, 18, 19, 27])
def test_position_reports(kind):
    (report,), _ = read(*encode(kind, **MOTION, status=5))
    assert (report.mmsi, report.class_b, report.at_anchor) == (MMSI, kind in (18, 19), kind not in (18, 19))
    assert (report.lat, report.lon, report.course_deg) == (-53.5, -5.25, 270)
    assert report.speed_mps == pytest.approx(12 * KNOT)


@pytest.mark.parametrize(("kind", "speed", "course"), [(1, 102.3, 360), (18, 102.3, 360), (27, 63, 511)])
def test_not_available_is_nan(kind, speed, course):
    (report,), _ = read(*encode(kind, lat=91, lon=181, speed=speed, course=course, heading=511))
    assert all(
        math.isnan(value) for name, value in vars(report).items() if name.endswith(("_deg", "_mps", "_m"))
    )
    assert math.isnan(report.lat)
    assert math.isnan(report.lon)


def test_class_b_particulars():
    (name, size), _ = read(*encode(24, partno=0, **SIZE), *encode(24, partno=1, **SIZE))
    assert (name.name, size.ship_type, size.length_m, size.beam_m) == ("MARIA", 70, 100, 12)


def test_two_parts_survive_a_split_at_any_byte():
    first, second = encode(5, **SIZE)
    stream = first + second
    for cut in range(len(stream)):
        (report,), malformed = read(stream[:cut], stream[cut:])
        assert (report.name, report.length_m, report.beam_m, malformed) == ("MARIA", 100, 12, 0)


def test_parts_interleave_but_wait_neither_for_long_nor_in_any_number():
    messages = [encode(5, sequence=n, mmsi=MMSI + n) for n in range(MAX_PENDING + 1)]
    reports, malformed = read(*(first for first, _ in messages), *(second for _, second in messages))
    assert ([report.mmsi - MMSI for report in reports], malformed) == (list(range(1, MAX_PENDING + 1)), 1)
    reader = NmeaReader("test")
    assert [*reader.feed(messages[0][0], 0), *reader.feed(messages[0][1], 60)] == []


def test_own_ship_is_no_other_vessel_on_any_input():
    own = read(*encode(18, "AIVDO", **MOTION))[0]
    heard = read(*encode(18, **MOTION), *encode(1, **MOTION, mmsi=7))[0]
    assert [report.mmsi for report in acquire(own + heard)] == [7]


@given(st.sampled_from("1235BCHK"), st.text("0123:?@AW`w", max_size=75), st.integers(0, 5))
def test_any_payload_gives_a_possible_report_or_is_counted(kind, rest, fill):
    reports, malformed = read(sentence(f"AIVDM,1,1,,A,{kind}1{rest},{fill}", "!"))
    assert len(reports) + malformed == 1
    assert not any(
        abs(each.lat) > 90.001 or abs(each.lon) > 180.001 or each.course_deg >= 360 for each in reports
    )


@pytest.mark.parametrize("name", ["nais400-merrimac", "gofree-merrimac"])
def test_real_logs_put_named_vessels_around_harlingen(data, name):
    reports = only(AisReport, read((data / "nmea" / f"{name}.log").read_bytes())[0])
    near = [
        abs(each.lat - 53.18) < 1 and abs(each.lon - 5.43) < 2 for each in reports if not math.isnan(each.lat)
    ]
    assert sum(near) > 0.99 * len(near) > 400
    assert sum(bool(each.name) for each in reports) > 10


def test_vessels_in_a_capture_lie_where_the_reference_puts_them(data):
    messages = list(acquire(from_capture(data / "radar" / "halo_and_0183.pcap")))
    fixes = only(OwnShip, messages)
    assert [round(fix.lat, 6) for fix in fixes] == [round(53 + 10.7378 / 60, 6)] * 4  # one talker of three
    reports = {each.mmsi: each for each in only(AisReport, messages) if not math.isnan(each.lat)}
    rows = list(csv.DictReader((data / "radar" / "halo_and_0183.vessels.csv").read_text().splitlines()))
    assert len(rows) == 27
    for row in rows:
        report = reports[int(row["mmsi"])]
        bearing_deg, _, range_m = Geod(ellps="WGS84").inv(fixes[0].lon, fixes[0].lat, report.lon, report.lat)
        assert range_m == pytest.approx(float(row["range_m"]), rel=0.005, abs=25)
        assert abs((bearing_deg - float(row["bearing_deg"]) + 180) % 360 - 180) < 0.4
        assert report.speed_mps / KNOT == pytest.approx(float(row["speed_kn"]), abs=0.3)
