"""Scenes from an AIS log and a GeoJSON file."""

import gzip
import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from pipeline.errors import InputError
from sapri.simulator import Simulation, Truth, Weather, real_scene, truth_rows
from sapri.simulator.traffic import Traffic
from tests.sapri.test_simulator import SMALL, video

START_S = 1_700_000_000
OWN, FERRY, MOORED, LATE = 235_000_001, 235_000_002, 235_000_003, 235_000_004
NORTH_M, EAST_M = 111_229, 71_696  # in a degree, at 50 N


def reports():
    """Own ship sails north at 5 m/s, and a ferry east at 8 m/s, 1.5 km north of 50 N 1 W."""
    for second in range(0, 601, 10):
        yield second, OWN, 50 + 5 * second / NORTH_M, -1
        yield second, FERRY, 50 + 1500 / NORTH_M, 54.8 if second == 100 else -1 + 8 * second / EAST_M
        yield second, MOORED, 50 + second % 20 * 0.4 / NORTH_M, -1.01
        yield second, 2_350_001, 50, -1.001  # a base station
        if second >= 400:
            yield second, LATE, 49.99, -1 + 4 * second / EAST_M
    yield 50, MOORED, 91, 181


def write(path, header, row):
    rows = [
        row.format(time=datetime.fromtimestamp(START_S + second, UTC), mmsi=mmsi, lat=lat, lon=lon)
        for second, mmsi, lat, lon in reports()
    ]
    content = "\n".join([header, *rows[::-1]]).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "ais.csv", "time,mmsi,lat,lon", "{time},{mmsi},{lat:.7f},{lon:.7f}")


@pytest.fixture
def land(tmp_path):
    ring = [[-0.985, 49.99], [-0.97, 49.99], [-0.97, 50.005], [-0.985, 50.005], [-0.985, 49.99]]
    (tmp_path / "land.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    return tmp_path / "land.geojson"


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        (
            "us.csv.gz",
            "MMSI,BaseDateTime,LAT,LON,VesselName,VesselType,Length",
            "{mmsi},{time:%Y-%m-%dT%H:%M:%S},{lat},{lon},Æbelø,60,93.0",
        ),
        (
            "danish.csv",
            "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Name,Ship type,Length",
            "{time:%d/%m/%Y %H:%M:%S},Class A,{mmsi},{lat},{lon},Æbelø,Passenger,93",
        ),
    ],
)
def test_vessels_sail_as_the_log_says(tmp_path, name, header, row):
    scene = real_scene(SMALL, write(tmp_path / name, header, row), own=OWN, start=45)
    truth = Truth(scene)
    assert scene.start_s == START_S + 45
    own = truth.own_ship(START_S + 100)
    assert (own.north_m, own.east_m, own.speed_mps) == pytest.approx((275, 0, 5), abs=0.1)
    ferry, moored, _ = truth.at(START_S + 100)
    assert (ferry.identity.mmsi, ferry.identity.name, ferry.type, ferry.length_m) == (
        FERRY,
        "Æbelø",
        "ferry",
        93,
    )
    assert (ferry.lat, ferry.lon) == pytest.approx((50 + 1500 / NORTH_M, -1 + 800 / EAST_M), abs=1e-5, rel=0)
    assert (ferry.course_deg, ferry.speed_mps) == pytest.approx((90, 8), abs=0.1)
    assert moored.speed_mps < 0.05
    assert moored.course_deg == truth.state(1, START_S + 300).course_deg
    assert any(b"!AIVDM,2,1" in packet.payload for packet in Traffic(scene, SMALL, 2).datagrams())


def test_a_vessel_is_there_only_while_she_reports(log):
    for start, there in (300, False), ("2023-11-14T22:20:10Z", True):
        scene = real_scene(SMALL, log, at=(49.99, -1), start=start)
        scene = replace(scene, weather=Weather())
        simulation = Simulation(scene, SMALL, 1)
        assert (LATE in [row["mmsi"] for row in truth_rows(simulation)]) == there
        heard = simulation.truth.position_reports(scene.start_s, scene.start_s + 60)
        assert (LATE in [report.identity.mmsi for report in heard]) == there
        assert (video(scene, SMALL)[250:262, 100:].max() > 102) == there


def test_by_default_the_radar_is_aboard_a_vessel_under_way(log):
    scene = real_scene(SMALL, log)
    assert scene.start_s == START_S + 60
    assert [vessel.mmsi for vessel in scene.vessels] == [FERRY, MOORED, LATE]


def test_land_lies_where_the_file_says(log, land):
    scene = real_scene(SMALL, log, land, at=(50, -1))
    beam = video(replace(scene, vessels=(), weather=Weather()), SMALL)[246:266].mean(axis=0)
    assert np.argmax(beam > 75) * 10 == pytest.approx(0.015 * EAST_M, abs=40)


def test_a_site_ashore_sees_made_up_traffic_on_the_water(land):
    scene = real_scene(SMALL, land=land, at=(50, -0.9845))
    states = Truth(scene).at(scene.start_s)
    assert sum(not state.hidden for state in states) >= 4
    assert not any(-0.98 < state.lon < -0.97 and 49.99 < state.lat < 50.005 for state in states)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"own": 5}, "no position of a vessel with MMSI 5"),
        ({"own": OWN, "at": (50, -1)}, "not both"),
        ({"at": (float("nan"), 0)}, "not a latitude"),
        ({"at": (10, 10)}, "no land within"),
        ({"start": 601}, "from 2023-11-14T22:13:20Z to 2023-11-14T22:23:20Z"),
        ({"start": "noon"}, "must be seconds"),
    ],
)
def test_bad_options_are_refused(log, land, options, cause):
    with pytest.raises(InputError, match=cause):
        real_scene(SMALL, log, land, **options)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "time,mmsi,lat\n", "no column for lon"),
        ("a.csv", "time,mmsi,lat,lon\n", "no position"),
        ("a.csv", "time,mmsi,lat,lon\n01/02/2024 10:00:00,1,2,3\n", "line 2, column time"),
        ("a.csv", "time,mmsi,lat,lon\n1700000000000,1,2,3\n", "neither Unix seconds"),
        ("a.csv", "time,mmsi,lat,lon\n0,2.35E+08,2,3\n", "nine digits"),
        ("a.csv.gz", "time,mmsi,lat,lon\n", "not a whole gzip file"),
    ],
)
def test_bad_logs_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        real_scene(SMALL, tmp_path / name)
