"""AIS and radar together, on simulated plots."""

import heapq
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from pyproj import Geod

from pipeline.messages import Command, Tick
from pipeline.stage import Series
from stages.messages import AisReport, Alarm, Classified, OwnShip, Shore, Targets
from stages.segmentation.coastline import Coastline
from stages.settings import TrackerSettings
from stages.tactical.ais import stage
from stages.tactical.ais.stage import AisFusion
from stages.tactical.alarms.settings import AisSettings, AlarmSettings, Zone
from stages.tactical.alarms.stage import Alarms
from stages.tactical.outputs.rows import target_rows
from stages.tactical.tracking.stage import Tracker
from tests.stages.tactical.scene import EPOCH, Scene, Ship

EARTH = Geod(ellps="WGS84")
HOME = (43.0, 7.0)
MMSI = 200_000_001
FAR_BUOY = Ship(9000, 200)  # shows how far the video reaches


def lat_lon(place, home=HOME):
    lon, lat, _ = EARTH.fwd(home[1], home[0], np.angle(place, deg=True), abs(place))
    return lat, lon


def reports(ship, times, mmsi=MMSI, home=HOME, **particulars):
    for time in times:
        (lat, lon), (next_lat, next_lon) = lat_lon(ship.at(time), home), lat_lon(ship.at(time + 1), home)
        course = EARTH.inv(lon, lat, next_lon, next_lat)[0] % 360
        yield AisReport(
            EPOCH + time, mmsi, lat=lat, lon=lon, course_deg=course, speed_mps=ship.speed_mps, **particulars
        )


def time_of(message):
    return message.sweep.time_s if isinstance(message, Classified) else message.time_s


def stream(scene, *others, home=HOME):
    """The scene on the Earth, merged with other messages."""

    def placed(message):
        if not isinstance(message, OwnShip):
            return message
        lat, lon = lat_lon(complex(message.north_m, message.east_m), home)
        return replace(message, lat=lat, lon=lon)

    return list(heapq.merge(map(placed, replace(scene, sector_deg=120).messages()), *others, key=time_of))


class Bridge:
    """What the tactical stages make of some messages. Times count from the epoch."""

    def __init__(
        self, messages, blanked=(), own_mmsi=None, live=False, max_tracks=5000, length_m=None, **limits
    ):
        self.tracker = Tracker(TrackerSettings(max_tracks=max_tracks))
        self.stages = Series(
            AisFusion(AisSettings(own_mmsi), blanked), Alarms(AlarmSettings(**limits), max_tracks, live)
        )
        self.rows, self.alarms, self._length_m = [], [], length_m
        self.feed(messages)

    def feed(self, messages):
        for tracked in (out for message in messages for out in self.tracker.process(message)):
            if self._length_m and isinstance(tracked, Targets):
                tracked = replace(tracked, length_m=np.full(len(tracked.id), float(self._length_m)))
            for out in self.stages.process(tracked):
                if isinstance(out, Targets):
                    self.rows += [row | {"time": row["time"] - EPOCH} for row in target_rows(out)]
                elif isinstance(out, Alarm):
                    self.alarms.append(out)

    def at(self, time=math.inf):
        """The targets that stand, nearest first."""
        latest = {row["id"]: row for row in self.rows if row["time"] <= time}
        return sorted((row for row in latest.values() if row["status"] != "lost"), key=lambda r: r["range_m"])

    def changes(self, kind=None):
        return [(alarm.key, alarm.state) for alarm in self.alarms if kind in (None, alarm.kind)]


def summary(rows):
    return [(row["has_track"], row["mmsi"], row["ais"] or "") for row in rows]


def test_one_vessel_is_one_target_though_its_reports_are_old():
    ship = Ship(4000, 60, 300, 12)
    ais = reports(ship, range(0, 100, 50), name="ALBA")
    bridge = Bridge(stream(Scene([ship], 39, own=Ship(0, 0, 10, 6)), ais))
    assert all(summary(bridge.at(time)) == [(True, MMSI, "matched")] for time in range(25, 95))
    assert bridge.at()[0]["name"] == "ALBA"


def test_neighbours_are_matched_as_a_whole():
    # Both reports lie 50 m too far out, so that the first is nearer to the second's echo.
    echoes = [Ship(3000, 90), Ship(3080, 90)]
    ais = [reports(Ship(each.range_m + 50, 90), range(0, 50, 10), MMSI + n) for n, each in enumerate(echoes)]
    assert [row["mmsi"] for row in Bridge(stream(Scene(echoes, 20), *ais)).at()] == [MMSI, MMSI + 1]


def test_one_wild_report_does_not_part_a_pair():
    ship = Ship(4000, 60, 90, 5)
    ais = [*reports(ship, range(0, 31, 2)), *reports(Ship(7000, 60), [32]), *reports(ship, range(35, 60, 2))]
    bridge = Bridge(stream(Scene([ship], 24), ais))
    assert all(summary(bridge.at(time)) == [(True, MMSI, "matched")] for time in range(25, 60))


def test_sources_that_diverge_are_flagged_and_become_two_with_no_alarm():
    echo, said = Ship(4000, 90, 90, 5), Ship(4000, 90, 90, 8)
    ais = (replace(report, speed_mps=5) for report in reports(said, range(0, 200, 2)))
    bridge = Bridge(stream(Scene([echo, FAR_BUOY], 80), ais))
    assert summary(bridge.at(25))[:-1] == [(True, MMSI, "matched")]
    findings = [row["ais"] for row in bridge.rows if row["mmsi"] and row["has_track"]]
    assert findings[-3:] == ["position_differs"] * 3
    assert summary(bridge.at())[:-1] == [(True, None, "no_ais"), (False, MMSI, "no_echo")]
    assert bridge.alarms == []


@pytest.mark.parametrize(("seen_m", "finding"), [(30, "matched"), (250, "size_differs")])
def test_a_size_that_disagrees_is_flagged_and_not_taken(seen_m, finding):
    ship = Ship(2000, 60, 90, 5)
    bridge = Bridge(stream(Scene([ship], 15), reports(ship, [0, 20], length_m=20)), length_m=seen_m)
    assert summary(bridge.at()) == [(True, MMSI, finding)]
    length = (20, "ais") if finding == "matched" else (seen_m, "radar")
    assert [(row["length_m"], row["length_from"]) for row in bridge.at()] == [length]


@pytest.mark.parametrize(("others_m", "finding"), [(40, "size_differs"), (250, "matched")])
def test_a_long_echo_is_no_lie_on_a_radar_whose_echoes_all_bloom(others_m, finding):
    ships = [Ship(2000 + n, 90 * n, length_m=lambda turn, n=n: others_m if n else 250) for n in range(3)]
    ais = [reports(ship, [0], MMSI + n, length_m=30) for n, ship in enumerate(ships)]
    messages = [
        replace(each, sweep=replace(each.sweep, beam_deg=3, pulse_m=70))
        if isinstance(each, Classified)
        else each
        for each in stream(Scene(ships, 18), *ais)
    ]
    assert [row["ais"] for row in Bridge(messages).at()] == [finding, "matched", "matched"]


def test_velocity_tells_apart_two_that_place_cannot():
    buoy, ship = Ship(3000, 90), Ship(math.hypot(3040, 150), 90 - math.degrees(150 / 3040), 180, 5)
    ais = reports(replace(ship, range_m=ship.range_m - 40), [30], length_m=150)
    rows = Bridge(stream(Scene([buoy, ship], 15), ais)).rows
    assert {round(row["speed_mps"]) for row in rows if row["mmsi"]} == {5}


class Stopping(Ship):
    def at(self, time):
        return super().at(min(time, 50))


def farthest_name_m(bridge, ship):
    rows = [row for row in bridge.rows if row["mmsi"] and row["time"] > 50]
    return max(abs(complex(row["north_m"], row["east_m"]) - ship.at(row["time"])) for row in rows)


def test_a_track_that_stays_on_a_buoy_loses_the_name():
    ship = Ship(3000, 60, 90, 6)
    bridge = Bridge(stream(Scene([Stopping(3000, 60, 90, 6)], 36), reports(ship, range(0, 90, 6))), cpa_m=500)
    assert summary(bridge.at(50)) == [(True, MMSI, "matched")]
    assert farthest_name_m(bridge, ship) < 150
    assert [row["has_track"] for row in bridge.at() if row["mmsi"]] == [False]
    assert bridge.alarms == []


def test_a_track_that_coasts_away_loses_the_name_and_leaves_her_the_alarm():
    echo = Ship(3000, 0, 180, 8, seen=lambda turn: turn < 20)
    turned = Ship(abs(echo.at(50) + 400j), np.angle(echo.at(50) + 400j, deg=True), 270, 8)
    ais = [*reports(echo, range(0, 50, 2)), *reports(turned, range(50, 100, 2))]
    bridge = Bridge(stream(Scene([echo], 40, own=Ship(0, 0, 0, 4)), ais))
    assert [row["has_track"] for row in bridge.at(50) + bridge.at() if row["mmsi"]] == [True, False]
    assert farthest_name_m(bridge, turned) < 150
    assert not any(row["ais"] == "position_differs" for row in bridge.rows)
    assert bridge.changes("cpa") == [(f"cpa.ais{MMSI}", "raised")]


def test_a_vessel_that_lies_still_keeps_her_name_while_the_radar_shows_her():
    ship = Ship(3000, 60, seen=lambda turn: turn < 60)
    bridge = Bridge(stream(Scene([ship], 100), reports(ship, [0])))
    assert all(summary(bridge.at(time)) == [(True, MMSI, "matched")] for time in range(25, 150))
    assert bridge.at() == []


@pytest.mark.parametrize("sensor", ["has_heading", "has_fix"])
def test_a_pair_and_its_finding_outlast_a_lost_sensor(sensor):
    ship = Ship(3000, 60, 90, 5)
    scene = Scene([ship], 36, heading=lambda time: 100, **{sensor: lambda time: not 40 < time < 70})
    bridge = Bridge(stream(scene, reports(ship, range(0, 90, 10), length_m=20)), length_m=250)
    assert all(summary(bridge.at(time)) == [(True, MMSI, "size_differs")] for time in range(38, 90))


@pytest.mark.parametrize(
    ("times", "change", "source"),
    [
        (range(0, 100, 2), {}, "ais"),
        ([0], {"class_b": True}, "radar"),
        (range(0, 100, 2), {"speed_mps": math.nan}, "radar"),
        (range(0, 100, 2), {"course_deg": 205}, "radar"),
    ],
    ids=["fresh", "stale", "absent", "false"],
)
def test_a_matched_target_takes_the_better_motion(times, change, source):
    ship = Ship(4000, 0, 180, 6, depth_m=60)
    ais = (replace(report, **change) for report in reports(ship, times, length_m=100))
    (row,) = Bridge(stream(Scene([ship], 40, noise=0.1), ais)).at()
    assert (row["ais"], row["motion_from"], row["dangerous"]) == ("matched", source, True)
    assert row["course_deg"] == pytest.approx(180, abs=0.01 if source == "ais" else 8)


def test_the_rates_that_alarms_read_follow_the_motion_taken():
    ship, stages = Ship(3000, 0, depth_m=60), Series(Tracker(TrackerSettings()), AisFusion(AisSettings()))
    messages = stream(Scene([ship], 20, own=Ship(0, 0, 0, 5), noise=0.2), reports(ship, range(0, 50, 5)))
    *_, last = (out for each in messages for out in stages.process(each) if isinstance(out, Targets))
    assert (last.has_track[0], last.ais_motion[0]) == (True, True)
    assert (last.range_rate_mps[0], last.cross_rate_mps[0]) == pytest.approx((-5, 0), abs=0.05)


def test_no_ais_is_said_only_while_ais_is_received():
    scene = Scene([Ship(2000, 60, 90, 5)], 110)
    assert not any(row["ais"] for row in Bridge(stream(scene)).rows)
    bridge = Bridge(stream(scene, reports(Ship(20_000, 0), range(0, 60, 10))))
    assert [bridge.at(time)[0]["ais"] or "" for time in (20, 60, 270)] == ["", "no_ais", ""]


@pytest.mark.parametrize(
    ("range_m", "bearing", "finding"),
    [
        pytest.param(5000, 20, "no_echo", id="in the clear"),
        pytest.param(12_000, 20, "", id="out of range"),
        pytest.param(5000, 90, "", id="behind land"),
        pytest.param(2950, 90, "", id="alongside"),
        pytest.param(2000, 90, "no_echo", id="before land"),
        pytest.param(5000, 310, "", id="blanked"),
    ],
)
def test_a_missing_echo_counts_only_in_clear_view(range_m, bearing, finding):
    island = Shore(EPOCH, True, np.where(abs(np.arange(360) - 90) < 10, 3000, np.inf))
    scene, ais = Scene([FAR_BUOY], 16, heading=lambda time: 130), reports(Ship(range_m, bearing), [0, 20])
    bridge = Bridge(stream(scene, ais, [island]), blanked=((170, -170),))
    assert summary(row for row in bridge.at() if row["mmsi"]) == [(False, MMSI, finding)]


def test_a_vessel_behind_charted_land_is_not_missed(tmp_path):
    ring = [lat_lon(corner)[::-1] for corner in (3000 - 500j, 3000 + 500j, 3200 + 500j, 3200 - 500j)]
    (tmp_path / "coast").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    fusion = AisFusion(AisSettings(), chart=Coastline(tmp_path / "coast").covers)
    ais = reports(Ship(5000, 0), [0]), reports(Ship(5000, 40), [0], MMSI + 1)
    outputs = [out for message in stream(Scene([FAR_BUOY], 16), *ais) for out in fusion.process(message)]
    assert [out for out in outputs if isinstance(out, Targets)][-1].ais == ("", "no_echo")


@pytest.mark.parametrize("home", [(0, 0), (0, 180), (70, 20), (-70, -179.99)])
@pytest.mark.parametrize("painted", [False, True])
def test_one_encounter_gives_the_same_cpa_anywhere_from_an_old_report(home, painted):
    # A 3-4-5 triangle: 12 km along the relative track at 10 m/s, passing 9 km off.
    ship = Ship(15_000, 90, 270, 8)
    scene = Scene([ship] * painted, 22, own=Ship(0, 0, 0, 6))
    (row,) = Bridge(stream(scene, reports(ship, [0], home=home), home=home)).at()
    assert (row["has_track"], row["mmsi"]) == (painted, MMSI)
    assert row["cpa_m"] == pytest.approx(9000, abs=10)
    assert row["tcpa_s"] + row["time"] == pytest.approx(1200, abs=2)
    assert EARTH.inv(row["lon"], row["lat"], *lat_lon(ship.at(row["time"]), home)[::-1])[2] < 10


@pytest.mark.parametrize(
    ("speed", "particulars", "lost_s"),
    [(5, {}, 60), (5, {"class_b": True}, 180), (0, {"at_anchor": True}, 1080)],
)
def test_without_video_a_vessel_is_reported_until_it_is_lost(speed, particulars, lost_s):
    scene = Scene([], (lost_s + 10) / 2.5, has_video=lambda time: False)
    rows = Bridge(stream(scene, reports(Ship(5000, 0, 0, speed), [0], **particulars))).rows
    assert [row["status"] for row in rows] == ["tracking"] * (len(rows) - 1) + ["lost"]
    assert lost_s < rows[-1]["time"] <= lost_s + 3
    assert np.diff([row["time"] for row in rows]).max() <= 3


@pytest.mark.parametrize("blind", ["seen", "has_video"])
def test_an_acknowledged_alarm_follows_the_vessel_from_ais_to_radar_and_back(blind):
    ship = Ship(4000, 0, 180, 8, seen=lambda turn: turn > 8 and (turn < 24 or blind != "seen"))
    scene = Scene([ship], 60, has_video=lambda time: time < 60 or blind != "has_video")
    ticks = [Tick(EPOCH + second) for second in range(150)]
    messages = stream(scene, reports(ship, range(0, 150, 6)), ticks)
    key = f"cpa.ais{MMSI}"
    messages.insert(messages.index(ticks[15]), Command("acknowledge", {"key": key}))
    bridge = Bridge(messages)
    assert [[row["has_track"] for row in bridge.at(time)] for time in (15, 55, 149)] == [
        [False],
        [True],
        [False],
    ]
    assert bridge.changes("cpa") == [(key, "raised"), (key, "acknowledged")]
    assert bridge.changes("lost_target") == []
    assert bridge.at()[0]["dangerous"]


@pytest.mark.parametrize("own_mmsi", [None, MMSI])
def test_own_ships_ais_raises_nothing(own_mmsi):
    own = Ship(0, 0, 30, 8)
    ais = reports(replace(own, range_m=15), range(0, 60, 10))
    bridge = Bridge(stream(Scene([], 24, own=own), ais), own_mmsi=own_mmsi, zones=(Zone("near", 0, 500),))
    assert bridge.rows == bridge.alarms == []


def test_a_vessel_that_comes_alongside_is_not_taken_for_own_ship():
    ship = Ship(70, 0, 180, 1)
    (row,) = Bridge(stream(Scene([], 24), reports(ship, range(0, 60, 10)))).at()
    assert row["time"] > 55


def test_without_own_position_ais_targets_are_withdrawn_and_come_back():
    scene = Scene([], 24, has_fix=lambda time: not 10 < time < 40)
    bridge = Bridge(stream(scene, reports(Ship(5000, 0), range(0, 60, 10))))
    assert [len(bridge.at(time)) for time in (10, 30, 50)] == [1, 0, 1]


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_step_of_the_clock_loses_no_vessel_and_no_sensor(step_s):
    messages = stream(Scene([], 20), reports(Ship(5000, 0, 0, 5), [0]))

    def stepped(message):
        if isinstance(message, Classified):
            return replace(message, sweep=stepped(message.sweep))
        return replace(message, time_s=message.time_s + step_s * (message.time_s > EPOCH + 20))

    bridge = Bridge(map(stepped, messages), live=True)
    assert bridge.alarms == []
    assert {row["status"] for row in bridge.rows} == {"tracking"}
    assert bridge.rows[-1]["range_m"] == pytest.approx(5250, abs=25)


def test_a_flood_of_vessels_is_bounded(monkeypatch):
    monkeypatch.setattr(stage, "MOST_VESSELS", 20)
    ais = [report for n in range(100) for report in reports(Ship(5000, n), [n / 5], MMSI + n)]
    assert len(Bridge(stream(Scene([], 10), ais)).at()) == 20
