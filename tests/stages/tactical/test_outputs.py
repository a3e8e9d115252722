"""The encoders, read back by other people's decoders where there are any."""

import json
import math
import shutil
import subprocess
from dataclasses import fields
from datetime import UTC, datetime

import numpy as np
import pynmea2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Tick
from stages.messages import Alarm, Classified, Flags, Floats, Integers, OwnShip, Plots, Sweep, Targets
from stages.tactical.outputs.asterix import Asterix
from stages.tactical.outputs.geojson import GeoJson
from stages.tactical.outputs.json_lines import JsonLines
from stages.tactical.outputs.nmea import Nmea
from stages.tactical.outputs.picture import Picture
from stages.tactical.outputs.signalk import SignalK

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
KNOT = 1852 / 3600
SHIP = {
    "range_m": 3704,
    "bearing_deg": 90,
    "lat": -33.5,
    "lon": -70.25,
    "course_deg": 270,
    "speed_mps": 10 * KNOT,
    "relative_course_deg": 270,
    "relative_speed_mps": 18.52,
    "cpa_m": 926,
    "tcpa_s": 200,
    "label": "tanker",
}
ALARM = Alarm(NOON, "cpa.7", "cpa", "raised", "Target 7 passes close", 7)


def targets(ids=(7,), true_bearing=True, **known):
    known = {
        "id": ids,
        "time_s": NOON,
        "status": 1,
        "has_track": True,
        "range_m": 900,
        "bearing_deg": 0,
    } | known
    blanks = {Floats: np.nan, Integers: 0, Flags: False}
    columns = {}
    for each in fields(Targets):
        blank = blanks.get(each.type, "")
        column = np.broadcast_to(np.array(known.get(each.name, blank), object), len(ids))
        columns[each.name] = tuple(column) if blank == "" else column.astype(type(blank))
    return Targets(**columns | {"true_bearing": true_bearing})


def sweep(time_s, turns, heading_deg):
    nothing = np.zeros(0)
    votes, plots = np.zeros((0, 0, 0), np.float32), Plots.of(nothing)
    return Classified(Sweep(time_s, turns, heading_deg), plots, (), (), (), votes, np.zeros(0, int), nothing)


class Fed:
    def __init__(self, encoder):
        self.encoder, self.picture = encoder, Picture()

    def __call__(self, *messages):
        return [
            sent
            for message in messages
            for sent in self.encoder.encode(self.picture.update(message), self.picture, self.picture.time_s)
        ]


def read(lines):
    assert all(len(line) <= 82 and line.endswith(b"\r\n") for line in lines)
    return [pynmea2.parse(line.decode("ascii"), check=True) for line in lines]


def values(deltas):
    return [(v["path"], v["value"]) for delta in deltas for v in json.loads(delta)["updates"][0]["values"]]


def test_ttm_is_true_in_nautical_miles_and_predicted_to_the_time_of_sending():
    (ttm,) = read(Fed(Nmea())(Tick(NOON + 10), targets(**SHIP)))
    assert ",".join(ttm.data) == "01,1.900,90.0,T,10.0,270.0,T,0.50,3.2,N,tanker,T,,120010.00,A"
    assert (float(ttm.distance), float(ttm.speed), ttm.name, ttm.status) == (1.9, 10, "tanker", "T")


def test_what_is_unknown_is_blank_and_a_distance_is_never_zero():
    message = targets(true_bearing=False, range_m=0.2, bearing_deg=359.97, status=0, manual=True)
    (ttm,) = read(Fed(Nmea(["TTM", "TLL"]))(message))
    assert ",".join(ttm.data) == "01,0.001,0.0,R,,,T,,,N,,Q,,120000.00,M"


def test_tll_and_osd_on_request():
    own = OwnShip(NOON, 0, 0, 52, 4, 45, 5 * KNOT)
    feed = Fed(Nmea(["TLL", "OSD"]))
    osd, tll = read(feed(own, sweep(NOON, 0, 44), targets(**SHIP | {"lat": -33.99999999})))[-2:]
    assert ",".join(osd.data) == "44.0,A,45.0,P,5.0,P,,,N"
    assert (tll.latitude, tll.longitude, tll.target_name) == (-34, -70.25, "tanker")
    assert ",".join(read(feed(Tick(NOON + 30)))[0].data) == ",V,,P,,P,,,N"


def test_osd_estimates_the_course_and_speed_that_slow_fixes_lack():
    feed = Fed(Nmea(["OSD"]))
    feed(*(OwnShip(NOON + time, 0, 5 * KNOT * time, 52, 4, np.nan, np.nan) for time in range(-60, 1, 15)))
    (osd,) = read(feed(sweep(NOON + 14, 0, 88)))
    assert ",".join(osd.data) == "88.0,A,90.0,P,5.0,P,,,N"


@given(st.text(max_size=60), st.floats(0, 1e7), st.floats(-1e9, 1e9))
def test_no_name_or_size_breaks_a_sentence(label, size, tcpa_s):
    large = dict.fromkeys(("range_m", "speed_mps", "cpa_m"), size) | {"label": label, "tcpa_s": tcpa_s}
    lines = Fed(Nmea(["TTM", "TLL"]))(targets(**SHIP | large))
    tll, ttm = read(lines)
    assert (len(tll.data), len(ttm.data), ttm.status) == (9, 15, "T")
    assert len(ttm.name) <= 20
    assert not set(ttm.name) & set("$*!\\^~\r\n")


def test_the_dangerous_and_the_nearest_get_the_numbers():
    feed, ids = Fed(Nmea()), np.arange(1, 151)
    first = read(feed(targets(ids, range_m=1852 * ids[::-1])))
    assert sorted(ttm.target_number for ttm in first) == list(range(100))
    assert max(ttm.distance for ttm in first) == 100
    assert feed(targets([1], range_m=1852 * 95)) == []  # not enough nearer to be worth a change
    lost, new = read(feed(targets([1], range_m=1852 * 150, dangerous=True)))
    assert (lost.status, lost.distance, new.status, new.distance) == ("L", 100, "T", 150)
    assert lost.target_number == new.target_number


@pytest.mark.parametrize("baud", [0, 4800])
def test_a_number_is_lost_before_it_is_reused_and_a_port_is_never_overrun(baud):
    feed, rng, shown, size, changes = Fed(Nmea(baud=baud)), np.random.default_rng(0), {}, 0, 0
    for step in range(600):
        ids = rng.choice(300, 12, replace=False) + 1
        status, names = rng.choice(3, 12, p=[0.1, 0.7, 0.2]), [f"n{n}" for n in ids]
        lines = feed(targets(ids, time_s=NOON + step / 10, status=status, range_m=ids * 20, label=names))
        size += sum(map(len, lines))
        for ttm in read(lines):
            assert shown.setdefault(ttm.target_number, ttm.name) == ttm.name
            if ttm.status == "L":
                del shown[ttm.target_number]
                changes += 1
    assert changes > 100
    assert not baud or 400 * 60 < size <= 480 * 60


def test_a_slow_port_sends_the_dangerous_first_and_starves_none():
    feed, ids = Fed(Nmea(baud=4800)), np.arange(1, 21)
    lines = feed(targets(ids, range_m=1852 * ids, dangerous=ids == 20))
    lines += feed(*(Tick(NOON + n / 10) for n in range(40)))
    assert [ttm.distance for ttm in read(lines)] == [20, *range(1, 20)]
    assert read(lines)[-1].timestamp.second >= 1


def test_vessels_known_only_from_ais_and_forgotten_tracks_are_not_shown():
    feed = Fed(Nmea())
    assert feed(targets(has_track=False, mmsi=244000001)) == []
    assert [ttm.status for ttm in read(feed(targets(), targets(has_track=False)))] == ["T", "L"]
    assert [ttm.status for ttm in read(feed(targets(), Tick(NOON + 200), Tick(NOON + 400)))] == ["T", "L"]


def test_signalk_targets():
    feed = Fed(SignalK("mast"))
    ((path, young),) = values(feed(targets(status=0, cpa_m=5, tcpa_s=-3)))
    assert path == "radars.mast.targets.7"
    assert not {"motion", "danger"} & set(young)
    ((_, ship),) = values(feed(targets(time_s=NOON + 2.5, **SHIP)))
    assert ship["position"] == pytest.approx(
        {"bearing": math.pi / 2, "distance": 3704, "latitude": -33.5, "longitude": -70.25}
    )
    assert ship["motion"] == pytest.approx({"course": 1.5 * math.pi, "speed": 5.14})
    assert (ship["firstSeen"], ship["lastSeen"]) == ("2026-03-01T12:00:00.000Z", "2026-03-01T12:00:02.500Z")
    (_, lost), deleted = values(feed(targets(status=2)))
    assert (lost["status"], deleted) == ("lost", (path, None))


def test_signalk_tells_a_server_what_it_missed():
    feed = Fed(SignalK())
    feed(targets([7, 8, 9]), targets([8, 9], status=2), targets([9]))
    for key, state in (("a", "raised"), ("a", "cleared"), ("b", "cleared"), ("b", "raised")):
        feed.encoder.alarm(Alarm(NOON, key, "cpa", state, "text"))
    assert {path: value and value["state"] for path, value in values(feed.encoder.recap())} == {
        "radars.sapri.targets.8": None,
        "notifications.radars.sapri.a": "normal",
        "notifications.radars.sapri.b": "alarm",
    }


@pytest.mark.parametrize("heading_deg", [0, 45, 100.3])
@pytest.mark.parametrize("sectors", [1, 8, 24, 7])
def test_one_north_mark_a_turn(heading_deg, sectors):
    turns = np.arange(10 * sectors + 1) / sectors
    marks = Fed(Asterix())(*(sweep(NOON + 2 * turn, turn, heading_deg) for turn in turns))
    times = [int.from_bytes(mark[7:10]) / 128 - 43_200 for mark in marks]
    assert times == pytest.approx(2 * (np.arange(1, 11) - heading_deg / 360), abs=0.01)


def test_asterix_never_passes_off_a_relative_bearing_as_true():
    with capture_logs() as logs:
        assert Fed(Asterix())(targets(true_bearing=False), targets(true_bearing=False)) == []
    assert len(logs) == 1


@pytest.mark.peer
@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
def test_tshark_decodes_the_asterix(tmp_path):
    blocks = Fed(Asterix(12, 34))(
        OwnShip(NOON, 0, 0, -33.4, -70.3, 0, 0),
        sweep(NOON, 0.7, 90),
        sweep(NOON + 0.25, 0.8, 90),
        targets([7, 8], **SHIP | {"bearing_deg": [300, 90], "status": [1, 0], "coasting": [False, True]}),
        targets([7], status=2),
        targets(range(100, 220), **SHIP),
    )
    assert max(map(len, blocks)) <= 1472
    capture = tmp_path / "asterix.pcap"
    dump = "".join(f"0000 {block.hex(' ')}\n" for block in blocks)
    subprocess.run(["text2pcap", "-q", "-u", "8600,8600", "-", capture], input=dump, text=True, check=True)

    def decoded(*names):
        wanted = [word for name in names for word in ("-e", f"asterix.{name}")]
        done = subprocess.run(
            ["tshark", "-nr", capture, "-T", "json", *wanted], capture_output=True, check=True
        )
        layers = [packet["_source"]["layers"] for packet in json.loads(done.stdout)]
        words = {
            name: [word for each in layers for word in each.get(f"asterix.{name}", [])] for name in names
        }
        return {name: [int(w, 16) if "x" in w else float(w) for w in words[name]] for name in names}

    expected = {  # the values, and half of the field's step
        "034_000_VALUE": ([1], 0),
        "034_030_VALUE": ([43_200.125], 0),
        "034_041_VALUE": ([2.5], 0),
        "034_120_LAT": ([-33.4], 1.1e-5),
        "034_120_LON": ([-70.3], 1.1e-5),
        "048_010_SAC": ([12] * 3, 0),
        "048_010_SIC": ([34] * 3, 0),
        "048_140_VALUE": ([43_200] * 3, 0),
        "048_020_TYP": ([1, 0, 0], 0),
        "048_040_RHO": ([2] * 3, 0),
        "048_040_THETA": ([300, 90, 300], 0.003),
        "048_042_X": ([-(3**0.5), 2], 0.004),
        "048_042_Y": ([1, 0], 0.004),
        "048_161_TRN": ([1, 2, 1], 0),
        "048_170_CNF": ([0, 1, 0], 0),
        "048_170_RAD": ([1] * 3, 0),
        "048_170_TRE": ([0, 0, 1], 0),
        "048_200_GSP": ([5.14 / 1852], 3.1e-5),
        "048_200_HDG": ([270], 0),
    }
    found = decoded(*expected)
    for name, (first, error) in expected.items():
        assert found[name][: len(first)] == pytest.approx(first, abs=error), name
    assert len(found["048_161_TRN"]) == 123


def test_json_lines_of_ais_and_alarms(tmp_path):
    paths = tmp_path / "targets", tmp_path / "alarms"
    paths[1].write_text("old\n")
    sink = JsonLines(None, *paths)
    sink.process(targets([1, 2], mmsi=[244000001, 0], name=['Ægir "2"\n', ""], length_m=[80.04, np.inf]))
    assert paths[1].read_text() == ""
    sink.process(ALARM)
    sink.finish()
    rows, (alarm,) = ([json.loads(line) for line in path.read_bytes().splitlines()] for path in paths)
    assert [[row[key] for key in ("mmsi", "name", "length_m", "ais")] for row in rows] == [
        [244000001, 'Ægir "2"\n', 80, None],
        [None] * 4,
    ]
    assert [alarm[key] for key in ("time", "key", "state", "target")] == [NOON, "cpa.7", "raised", 7]


def test_geojson_is_cut_at_longitude_180_and_appears_whole(tmp_path):
    path = tmp_path / "tracks.geojson"
    path.write_text("{}")
    sink = GeoJson(path)
    for lon, lat in ((179.9, 10), (-179.7, 14)):
        sink.process(targets([1, 2, 3, 4], lon=[lon, 4, 4, np.nan], lat=lat, status=[1, 1, 0, 1]))
    assert path.read_text() == "{}"
    with capture_logs() as logs:
        sink.finish()
    assert [feature["geometry"]["coordinates"] for feature in json.loads(path.read_text())["features"]] == [
        [[[179.9, 10], [180, 11]], [[-180, 11], [-179.7, 14]]],
        [[4, 10], [4, 14]],
    ]
    assert "no position" in logs[0]["event"]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", [".", "absent/tracks.geojson"])
def test_geojson_that_cannot_be_written_is_refused_at_the_start(tmp_path, name):
    with pytest.raises(InputError, match=r"ordinary file|cannot write"):
        GeoJson(tmp_path / name)
