import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from pipeline.messages import Command, Tick
from stages.messages import Classified, HeadingStep, OwnShip, Targets
from stages.settings import TrackerSettings
from stages.tactical.tracking.stage import Tracker
from tests.stages.tactical.scene import EPOCH, Scene, Ship, polar, scan, track


def column(rows, key):
    return [row[key] for row in rows]


def known(rows, key):
    values = [row[key] for row in rows if row[key] is not None]
    assert values
    return np.array(values)


def error_m(row, ship):
    return abs(complex(row["north_m"], row["east_m"]) - ship.at(row["time"]))


def assert_held(scene, tracks, within_m=5):
    """One track per ship, with a row at the time of each plot from at most the fourth on."""
    assert len(tracks) == len(scene.ships)
    for ship in scene.ships:
        rows = min(tracks, key=lambda rows: error_m(rows[-1], ship))
        echoes = replace(scene, ships=[ship], false_plots=0).echoes()
        times = [scene.time(turns) for _, turns, *_ in echoes]
        rows = [row for row in rows if row["time"] < times[-2] + 0.1]
        assert len(rows) >= len(times) - 4
        assert column(rows, "time") == pytest.approx(
            times[-1 - len(rows) : -1], abs=0.03 if scene.noise else 0.002
        )
        assert max(error_m(row, ship) for row in rows[4:]) < within_m
        assert rows[-1]["status"] == "tracking"


def test_course_speed_and_closest_approach():
    # Own ship goes north at 6 m/s; the other starts 5 km east and goes west at 8 m/s. The relative
    # track is a 3-4-5 triangle: 4 km long at 10 m/s, passing 3 km off.
    (rows,) = Scene([Ship(5000, 90, 270, 8)], own=Ship(0, 0, 0, 6)).run()
    last = rows[-1]
    assert (last["course_deg"], last["speed_mps"]) == pytest.approx((270, 8), abs=0.05)
    assert (last["relative_course_deg"], last["relative_speed_mps"]) == pytest.approx((233.13, 10), abs=0.05)
    assert (last["cpa_m"], last["tcpa_s"] + last["time"]) == pytest.approx((3000, 400), abs=1)
    assert last["lat"] is last["lon"] is None


def test_an_opening_target_has_a_negative_tcpa():
    (rows,) = Scene([Ship(1000, 90, 90, 10)]).run()
    assert (rows[-1]["cpa_m"], rows[-1]["tcpa_s"] + rows[-1]["time"]) == pytest.approx((0, -100), abs=1)


def test_at_zero_relative_speed_the_closest_approach_is_now():
    (rows,) = Scene([Ship(900, 70, 20, 6)], own=Ship(0, 0, 20, 6)).run()
    assert (rows[-1]["cpa_m"], rows[-1]["tcpa_s"]) == pytest.approx((900, 0), abs=0.1)


def test_latitude_and_longitude_across_the_date_line():
    # On the equator a degree is 111,319 m of longitude and 110,574 m of latitude.
    (rows,) = Scene([Ship(2000 * math.sqrt(2), 45)], lat_lon=(0, 179.99)).run()
    assert (rows[-1]["lat"], rows[-1]["lon"]) == pytest.approx(
        (2000 / 110_574, 2000 / 111_319 - 180.01), abs=1e-6
    )


@pytest.mark.parametrize("period_s", [1, 3])
@pytest.mark.parametrize(("range_m", "depth_m", "width_deg"), [(80, 0.4, 3), (3000, 20, 2), (20_000, 160, 3)])
def test_any_resolution_and_rotation_rate(period_s, range_m, depth_m, width_deg):
    ship = Ship(range_m, 100, 190, 5, depth_m, width_deg)
    (rows,) = Scene([ship], turns=180 // period_s, period_s=period_s, noise=0.25).run()
    assert rows[-1]["speed_mps"] == pytest.approx(5, abs=0.7)
    assert rows[-1]["course_deg"] == pytest.approx(190, abs=8)


@pytest.mark.parametrize("sector_deg", [1, 7, 45, 180, 360])
@pytest.mark.parametrize("first_turn", [0, 12.37])
def test_sector_edges_and_the_bow(sector_deg, first_turn):
    ships = [
        Ship(1000, 0.01),
        Ship(1500, 45),
        Ship(2000, 355, 90, 12),
        Ship(2500, 5, 270, 12),
        Ship(600, 180, width_deg=40),
        Ship(3000, 133.5),
    ]
    scene = Scene(ships, turns=14, sector_deg=sector_deg, first_turn=first_turn)
    assert_held(scene, scene.run())


@pytest.mark.parametrize("rate", [10, -10])
@pytest.mark.parametrize("sector_deg", [5, 45, 360])
def test_own_ship_turning(rate, sector_deg):
    ships = [Ship(1000 + 200 * index, 30 * index) for index in range(12)]
    scene = Scene(ships, sector_deg=sector_deg, heading=lambda time: rate * np.clip(time - 15, 0, 40))
    tracks = scene.run()
    assert_held(scene, tracks)
    assert max(known(rows, "speed_mps").max() for rows in tracks) < 0.05


def test_rows_leave_within_half_a_second_seen_or_not():
    ships = [
        Ship(150 + 90 * index, 11 * index, seen=lambda turn: turn < 8 or turn % 2) for index in range(33)
    ]
    tracks = Scene(ships).run()
    assert len(tracks) == len(ships)
    for rows in tracks:
        assert np.diff(column(rows, "time")) == pytest.approx(2.5, abs=0.01)
        assert all(0 <= row["sent"] - row["time"] < 0.5 for row in rows)


def test_a_false_plot_before_the_edge_does_not_steal_the_track():
    ship, false = Ship(2000, 44.2, width_deg=2), Ship(2000, 43.9, seen=lambda turn: turn == 12)
    scene = Scene([ship, false])
    assert_held(replace(scene, ships=[ship]), scene.run(), within_m=1)  # the false plot is 10 m off


def test_crossing_ships_keep_their_ids():
    # Both are at 2,000 m north, 300 m east after 37.5 s.
    second = polar(2000, 0) + 300j - polar(8, 20) * 37.5
    scene = Scene([Ship(2000, 0, 90, 8), Ship(abs(second), np.angle(second, deg=True), 20, 8)], noise=0.2)
    tracks = scene.run()
    assert len(tracks) == 2
    for rows in tracks:
        ship = min(scene.ships, key=lambda ship: error_m(rows[0], ship))
        assert max(error_m(row, ship) for row in rows) < 25


@pytest.mark.parametrize("depth_m", [1, 20, 80])
@pytest.mark.parametrize("range_m", [500, 8000])
@pytest.mark.parametrize("period_s", [1, 2.5])
def test_a_hard_turn_is_followed(depth_m, range_m, period_s):
    class Turning(Ship):
        def at(self, time):
            turned = np.clip(time - 40, 0, 9)  # 90 degrees at 10 a second
            arc = (polar(15, 10 * turned) - 15) / (1j * math.radians(10))
            return polar(self.range_m, 120) + 15 * min(time, 40) + arc + 15j * max(time - 49, 0)

    (rows,) = Scene(
        [Turning(range_m, 0, depth_m=depth_m)], turns=140 // period_s, period_s=period_s, noise=0.2
    ).run()
    assert rows[-1]["course_deg"] == pytest.approx(90, abs=3)
    assert rows[-1]["speed_mps"] == pytest.approx(15, abs=0.75)


def test_a_hundred_knots():
    scene = Scene([Ship(4000, 30, 200, 51)], turns=15)
    assert_held(scene, scene.run(), within_m=10)


@pytest.mark.parametrize("seen", [lambda turn: turn % 2, lambda turn: turn % 10 < 5])
def test_a_target_seen_on_half_the_scans_is_kept(seen):
    (rows,) = Scene([Ship(3000, 200, 10, 7, seen=seen)], turns=50, noise=0.2).run()
    assert set(column(rows[10:], "status")) == {"tracking"}
    assert len(rows) > 44


def test_lost_is_reported_once_and_the_id_is_not_reused():
    first, second = Scene([Ship(1000, 10, seen=lambda turn: not 8 <= turn < 22)]).run(coast_turns=6)
    # The fourth to eighth plots, six misses, and the end.
    assert [row["status"] for row in first if row["time"] > 7.5] == ["tracking"] * (5 + 6) + ["lost"]
    assert second[0]["id"] > first[0]["id"]


def test_motion_is_unknown_at_first():
    (rows,) = Scene([Ship(15_000, 10, 90, 5, depth_m=80)], noise=0.2).run()
    assert rows[0]["speed_mps"] is rows[0]["relative_speed_mps"] is rows[0]["cpa_m"] is None
    assert rows[-1]["cpa_m"] is not None


def test_single_plots_and_shore_are_no_targets():
    assert Scene([Ship(900, 10, seen=lambda turn: turn == 5), Ship(500, 200, land=True)]).run() == []


@pytest.mark.parametrize("clutter_range_m", [500, 3000, 20_000])
def test_false_plots_are_hardly_ever_confirmed(clutter_range_m):
    tracks = Scene([], turns=100, false_plots=40, clutter_range_m=clutter_range_m).run()
    assert sum(column(rows, "status").count("tracking") for rows in tracks) < 20


def test_a_ship_is_held_among_false_plots():
    ship = Ship(1500, 300, 70, 6)
    tracks = Scene([ship], turns=100, false_plots=40, noise=0.2).run()
    rows = max(tracks, key=len)
    assert column(rows, "status").count("tracking") > 92
    assert max(error_m(row, ship) for row in rows) < 25


def test_the_class_settles():
    ships = [
        Ship(1000, 10, label=lambda turn: 0 if turn % 4 == 3 else 1),
        Ship(1000, 100, label=lambda turn: -1),
        Ship(1000, 200, label=lambda turn: 2),
        Ship(1000, 300, label=lambda turn: int(turn > 2)),
    ]
    mixed, unjudged, buoy, misjudged = Scene(ships).run()
    assert set(column(mixed, "class")) == {"large"}
    assert mixed[-1]["confidence"] == pytest.approx(0.8 * 0.75, abs=0.03)
    assert (unjudged[-1]["class"], unjudged[-1]["confidence"]) == ("unknown", None)
    assert (buoy[-1]["class"], buoy[-1]["status"]) == ("non_vessel", "tracking")
    assert [pair for pair in pairwise(column(misjudged, "class")) if len(set(pair)) > 1] == [
        ("small", "large")
    ]


def under_way(**changes):
    """Own ship at 10 m/s towards a buoy that passes 1,000 m off after 173 s."""
    own = Ship(5000, 10, 60, 10)
    buoy = own.at(0) + polar(2000, 90)
    ships = [Ship(abs(buoy), np.angle(buoy, deg=True))]
    return Scene(ships, turns=50, own=own, heading=lambda time: 60, **changes)


def test_without_fixes_tracking_is_relative():
    (rows,) = under_way(has_fix=lambda time: False).run()
    last = rows[-1]
    assert last["course_deg"] is last["speed_mps"] is None
    assert (last["relative_course_deg"], last["relative_speed_mps"]) == pytest.approx((240, 10), abs=0.05)
    assert (last["cpa_m"], last["tcpa_s"] + last["time"]) == pytest.approx((1000, 173.2), abs=1)
    assert complex(last["north_m"], last["east_m"]) == pytest.approx(
        polar(last["range_m"], last["bearing_deg"]), abs=0.1
    )


def test_without_heading_bearings_are_from_the_bow():
    (rows,) = under_way(has_heading=lambda time: False, lat_lon=(50, 0)).run()
    assert rows[0]["bearing_deg"] == pytest.approx(30.5, abs=0.5)
    assert (rows[-1]["relative_course_deg"], rows[-1]["cpa_m"]) == pytest.approx((180, 1000), abs=1)
    for key in ("north_m", "east_m", "lat", "lon", "course_deg", "speed_mps"):
        assert set(column(rows, key)) == {None}
    assert set(column(rows, "bearing_ref")) == {"relative"}


@pytest.mark.parametrize("sensor", ["has_fix", "has_heading"])
@pytest.mark.parametrize("start_s", [0, 30, 30.7, 31.4, 32.1])
def test_losing_and_gaining_a_sensor_gives_no_false_speed(sensor, start_s):
    (rows,) = under_way(**{sensor: lambda time: not start_s <= time < start_s + 40}).run()
    assert np.diff(column(rows, "time")) == pytest.approx(2.5, abs=0.02)
    assert None in column(rows[8:], "speed_mps")
    assert rows[-1]["speed_mps"] is not None
    assert known(rows, "speed_mps").max() < 0.5
    assert known(rows, "relative_speed_mps")[2:] == pytest.approx(10, abs=0.5)


def test_a_jump_in_the_fixes_moves_no_target():
    messages = [
        replace(each, north_m=each.north_m + 800)
        if isinstance(each, OwnShip) and each.time_s > EPOCH + 40
        else each
        for each in under_way().messages()
    ]
    (rows,) = track(messages, Tracker(TrackerSettings()))
    assert known(rows, "speed_mps").max() < 0.1


@pytest.mark.parametrize("gap_s", [0.7, 3, 6.2, 40])
def test_lost_video_keeps_the_tracks(gap_s):
    ships = [Ship(2000, bearing, 90, 8) for bearing in range(5, 360, 40)]
    tracks = Scene(ships, turns=40, has_video=lambda time: not 30 < time < 30 + gap_s).run()
    assert len(tracks) == len(ships)
    for rows in tracks:
        assert np.diff(column(rows, "time")).min() > 2
        assert known(rows, "speed_mps")[2:] == pytest.approx(8, abs=0.5)


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_after_a_break_in_time_tracks_start_again(step_s):
    times = [EPOCH + 2 * number + step_s * (number >= 10) for number in range(20)]
    scans = [scan(number, time, [500], [30]) for number, time in enumerate(times)]
    before, after = track(scans, Tracker(TrackerSettings()))
    assert (before[-1]["status"], before[-1]["range_m"]) == ("lost", 500)
    assert (after[-1]["status"], after[-1]["relative_speed_mps"]) == ("tracking", 0)


def test_a_silent_radar_loses_its_tracks():
    messages = [*Scene([Ship(900, 10)], turns=8).messages(), Tick(EPOCH + 100), Tick(EPOCH + 101)]
    (rows,) = track(messages, Tracker(TrackerSettings()))
    assert column(rows[-2:], "status") == ["tracking", "lost"]


def test_finish_settles_the_last_plot():
    (rows,) = Scene([Ship(900, 358)], turns=8).run()
    assert rows[-1]["time"] == pytest.approx(2.5 * (7 + 358 / 360), abs=0.001)


def test_a_plot_file_reports_every_track_at_the_time_of_each_scan():
    messages = []
    for number in range(24):
        time, seen = EPOCH + 1.7 * number, 0 if number == 19 else 3
        messages.append(OwnShip(time, 100, 50 + 3.4 * number, *[math.nan] * 4))
        messages.append(scan(number, time, [400, 500, 600][:seen], [0, 180, 359.9][:seen]))
    tracks = track(messages, Tracker(TrackerSettings()))
    assert len(tracks) == 3
    for rows in tracks:
        assert column(rows, "time") == pytest.approx(column(rows, "sent"), abs=0.001)
        assert column(rows[-8:], "time") == pytest.approx(1.7 * np.arange(16, 24), abs=0.001)
        assert (rows[-1]["course_deg"], rows[-1]["speed_mps"]) == pytest.approx((90, 2), abs=0.1)
    nearest = min((rows[-1] for rows in tracks), key=lambda row: row["range_m"])
    assert (nearest["north_m"], nearest["east_m"]) == pytest.approx((500, 128.2), abs=0.5)


def test_messages_pass_on_and_are_counted():
    tracker = Tracker(TrackerSettings())
    for message in [Tick(EPOCH), Command("x"), *Scene([Ship(900, 10), Ship(700, 99)], turns=8).messages()]:
        first, *added = tracker.process(message)
        assert first is message
        assert [type(each) for each in added] in ([], [Targets] * isinstance(message, Classified))
    assert tracker.counters() == {"plots": 16, "targets": 2, "plots_over_capacity": 0, "last_id": 2}


def test_at_capacity_the_nearest_are_tracked():
    tracker = Tracker(TrackerSettings(max_tracks=2))
    tracks = track(
        [scan(number, EPOCH + number, [900, 500, 700], [0, 90, 180]) for number in range(9)], tracker
    )
    assert sorted(rows[-1]["range_m"] for rows in tracks) == [500, 700]
    assert tracker.counters()["plots_over_capacity"] == 9


def test_a_stopped_antenna_loses_its_tracks():
    messages = list(Scene([Ship(900, 10)], turns=8).messages())
    last = messages[-1]
    messages += [
        replace(last, sweep=replace(last.sweep, time_s=last.sweep.time_s + step)) for step in range(70)
    ]
    (rows,) = track(messages, Tracker(TrackerSettings()))
    assert rows[-1]["status"] == "lost"


def test_an_antenna_that_jitters_back_has_missed_nothing():
    messages = list(Scene([Ship(900, 10)], turns=8).messages())
    last = messages[-1]
    messages.append(replace(last, sweep=replace(last.sweep, turns=last.sweep.turns - 0.002)))
    (rows,) = track(messages, Tracker(TrackerSettings()))
    assert not any(column(rows, "coasting"))


def test_a_change_of_compass_is_not_applied_again_when_the_clock_steps_back():
    later = [scan(number, EPOCH - 3600 + number, [500], [30]) for number in range(1, 9)]
    messages = [scan(0, EPOCH, [], []), HeadingStep(EPOCH, 10), *later]
    (rows,) = track(messages, Tracker(TrackerSettings()))
    assert rows[-1]["bearing_deg"] == pytest.approx(30)
