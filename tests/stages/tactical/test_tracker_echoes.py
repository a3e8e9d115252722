"""Echoes that merge, split, wander or change, and the operator's orders. All are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from structlog.testing import capture_logs

from pipeline.messages import Command
from stages.messages import Classified
from stages.settings import TrackerSettings
from stages.tactical.tracking.stage import Tracker
from tests.stages.tactical.scene import EPOCH, Scene, Ship, polar, scan, track
from tests.stages.tactical.test_tracker import column, error_m, known, under_way


def through(place, time, course_deg, speed_mps, **echo):
    start = place - polar(speed_mps, course_deg) * time
    return Ship(abs(start), np.angle(start, deg=True), course_deg, speed_mps, **echo)


def kept_their_numbers(scene):
    tracks = scene.run()
    owners = [
        {min(range(2), key=lambda index: error_m(row, scene.ships[index])) for row in (rows[3], rows[-1])}
        for rows in tracks
        if len(rows) > 10
    ]
    return sorted(map(sorted, owners)) == [[0], [1]] and all(rows[-1]["status"] != "lost" for rows in tracks)


@pytest.mark.parametrize(
    ("courses", "speeds"),
    [((80, 100), (6, 6)), ((90, 90), (4, 7.8)), ((0, 0), (0, 2))],
    ids=["crossing", "overtaking", "past_a_buoy"],
)
def test_boats_whose_echoes_merge_for_ten_scans_keep_their_numbers(courses, speeds):
    kept = []
    for seed in range(20):
        ships = [
            through(1000 + 0j, 75, *motion, depth_m=28, width_deg=3)
            for motion in zip(courses, speeds, strict=True)
        ]
        scene = Scene(ships, turns=55, sector_deg=90, noise=0.1, merging=True, seed=seed)
        plots = sum(len(each.plots) for each in scene.messages() if isinstance(each, Classified))
        assert len(list(scene.echoes())) - plots >= 9
        kept.append(kept_their_numbers(scene))
    assert np.mean(kept) >= 0.9


def test_a_ship_whose_echo_splits_is_one_target():
    def split(turn):
        return turn > 8 and turn % 5 < 3

    whole = Ship(2000, 30, 30, 5, depth_m=160, seen=lambda turn: not split(turn))
    parts = [replace(whole, range_m=2000 + offset, depth_m=50, seen=split) for offset in (-50, 50)]
    (rows,) = Scene([whole, *parts], turns=60, noise=0.03).run()
    assert known(rows[20:], "speed_mps") == pytest.approx(5, abs=1)


def test_two_boats_that_came_as_one_echo_become_two_targets():
    pair = Ship(1500, 30, 120, 4, depth_m=70, seen=lambda turn: turn < 10)
    boats = [replace(pair, range_m=1500 + off, depth_m=15, seen=lambda turn: turn >= 10) for off in (-20, 20)]
    tracks = Scene([pair, *boats], turns=45, noise=0.05).run()
    assert len(tracks) == 2
    assert all(min(error_m(rows[-1], boat) for rows in tracks) < 8 for boat in boats)


def test_two_boats_forty_metres_apart_are_two_targets():
    assert len(Scene([Ship(1500, 30, 120, 4), Ship(1540, 30, 120, 4)], noise=0.15).run()) == 2


@pytest.mark.parametrize(
    ("other", "is_ghost"),
    [
        (Ship(1600, 30, 200, 12, depth_m=60, width_deg=6), True),
        (Ship(1600, 30, 100, 6, depth_m=60, width_deg=6), False),
        (Ship(800, 75, 245, 6), True),
        (Ship(800, 75, 75, 3), False),
    ],
    ids=["multiple", "boat_behind", "side_lobe", "boat_beside"],
)
def test_a_weaker_echo_that_keeps_step_with_a_near_ship_is_her_ghost(other, is_ghost):
    def with_strength(message):
        if not isinstance(message, Classified):
            return message
        plots = message.plots
        return replace(message, plots=replace(plots, strength=plots.depth_m * plots.width_deg))

    scene = Scene([Ship(800, 30, 200, 6, depth_m=150, width_deg=20), other], turns=20, noise=0.02)
    tracks = track(map(with_strength, scene.messages()), Tracker(TrackerSettings()))
    assert sum(rows[-1]["status"] == "tracking" for rows in tracks) == 2 - is_ghost


def test_ashore_only_what_moves_is_a_target():
    def ashore(message):
        if not isinstance(message, Classified):
            return message
        return replace(message, plots=replace(message.plots, ashore=message.plots.range_m > 0))

    scene = Scene([Ship(900, 30), Ship(900, 200, 200, 4)], noise=0.1)
    (rows,) = track(map(ashore, scene.messages()), Tracker(TrackerSettings()))
    assert rows[-1]["speed_mps"] == pytest.approx(4, abs=0.3)


def test_a_near_boat_does_not_delay_a_far_ship_behind_her():
    _, far = Scene([Ship(100, 30), Ship(3500, 30, 200, 8, depth_m=360, width_deg=12)], turns=8).run()
    assert far[2]["status"] == "tracking"


@pytest.mark.parametrize("own_mps", [0, 8])
@pytest.mark.parametrize("seed", range(5))
def test_an_anchored_ship_with_a_wandering_echo_is_seldom_given_a_speed(seed, own_mps):
    # The bright spot roams along a 200 m hull: 30 m rms, and it takes 10 s to forget where it was.
    random, offsets = np.random.default_rng(seed), [0.0]
    for _ in range(400):
        offsets.append(0.9 * offsets[-1] + 30 * np.sqrt(1 - 0.9**2) * random.normal())

    class Anchored(Ship):
        def at(self, time):
            return super().at(time) + polar(np.interp(time, range(401), offsets), 70)

    ship = Anchored(3000, 40, depth_m=180, width_deg=4)
    (rows,) = Scene([ship], turns=120, sector_deg=120, own=Ship(0, 0, 0, own_mps), noise=0.02).run()
    assert len(known(rows, "speed_mps")) > 90
    assert np.mean(known(rows, "speed_mps") > 0) < 0.15


@pytest.mark.parametrize(("speed_mps", "depth_m"), [(1, 15), (1.5, 200), (5, 15), (5, 200)])
def test_a_vessel_that_gets_under_way_and_stops_is_seen_to(speed_mps, depth_m):
    class Leaving(Ship):
        def at(self, time):
            return polar(1500, 40) + polar(speed_mps, 220) * np.clip(time - 100, 0, 150)

    ship = Leaving(0, 0, depth_m=depth_m, width_deg=2 + depth_m / 50)
    (rows,) = Scene([ship], turns=130, sector_deg=120, noise=0.03).run()
    for start, end, speed in ((50, 100, 0), (175, 250, speed_mps), (310, 330, 0)):
        speeds = [row["speed_mps"] for row in rows if start < row["time"] < end]
        assert speeds == pytest.approx([speed] * len(speeds), abs=0.35)


def test_a_buoy_dead_ahead_has_no_cpa_to_spare():
    (rows,) = Scene([Ship(3000, 0)], turns=80, own=Ship(0, 0, 0, 8), noise=0.2).run()
    assert max(column(rows[20:], "cpa_m")) < 30
    assert rows[-1]["tcpa_s"] + rows[-1]["time"] == pytest.approx(375, abs=2)


def test_a_clean_big_ship_is_known_better_than_her_size_suggests():
    (rows,) = Scene([Ship(4000, 30, 200, 6, depth_m=300, width_deg=5)], turns=24, noise=0.01).run()
    assert rows[18]["speed_mps"] == pytest.approx(6, abs=0.3)


def test_a_change_of_range_keeps_numbers_and_positions():
    def coarsen(message):
        if not isinstance(message, Classified):
            return message
        cell_m = 3 if message.sweep.time_s < EPOCH + 41 else 24
        range_m = np.round(message.plots.range_m / cell_m) * cell_m
        plots = replace(message.plots, range_m=range_m, depth_m=0 * range_m + 4 * cell_m)
        return replace(message, sweep=replace(message.sweep, cell_m=cell_m), plots=plots)

    scene = Scene(
        [Ship(900 + 10 * index, 45 * index + 5, 100, 4 * (index % 2)) for index in range(8)], turns=40
    )
    tracks = track(map(coarsen, scene.messages()), Tracker(TrackerSettings()))
    assert len(tracks) == len(scene.ships)
    for rows in tracks:
        ship = min(scene.ships, key=lambda ship: error_m(rows[0], ship))
        assert max(error_m(row, ship) for row in rows) < 15
        assert known(rows, "speed_mps") == pytest.approx(ship.speed_mps, abs=1)


def test_length_settles_and_coasting_is_told():
    lengths = np.random.default_rng(0).normal(100, 15, 99)
    lengths[25] = 900
    ship = Ship(2000, 30, length_m=lengths.__getitem__, seen=lambda turn: turn != 20)
    (rows,) = Scene([ship], turns=40).run()
    assert column(rows[15:], "length_m") == pytest.approx([100] * len(rows[15:]), rel=0.12)
    assert [int(row["time"] // 2.5) for row in rows if row["coasting"]] == [20]


def ordered(scene, time_s, name, **arguments):
    messages = list(scene.messages())
    place = next(
        place
        for place, each in enumerate(messages)
        if isinstance(each, Classified) and each.sweep.time_s > EPOCH + time_s
    )
    messages.insert(place, Command(name, arguments))
    return track(messages, Tracker(TrackerSettings()))


def test_acquiring_a_tracked_echo_marks_its_track():
    first, second = ordered(
        Scene([Ship(2000, 30), Ship(2000, 90)]), 20, "acquire", range_m=2030, bearing_deg=90.5
    )
    assert not any(column(first, "manual"))
    assert column(second, "manual") == [row["sent"] > 20 for row in second]


@pytest.mark.parametrize("has_heading", [True, False])
def test_an_echo_that_seldom_shows_can_be_acquired(has_heading):
    ship = Ship(2000, 100, 10, 2, seen=lambda turn: turn % 5 == 0)
    scene = Scene([ship], turns=60, heading=lambda time: 70, has_heading=lambda time: has_heading)
    (rows,) = ordered(scene, 21, "acquire", range_m=1980, bearing_deg=99 if has_heading else 29)
    assert column(rows, "manual") == [row["sent"] > 21 for row in rows]
    assert (rows[-1]["status"], rows[-1]["relative_speed_mps"]) == ("tracking", pytest.approx(2, abs=0.2))


def test_acquiring_empty_water_ends_in_a_lost_target():
    (rows,) = ordered(Scene([]), 10, "acquire", range_m=900, bearing_deg=-10)
    assert column(rows, "status") == ["acquiring"] * 10 + ["lost"]
    assert (rows[-1]["range_m"], rows[-1]["bearing_deg"], rows[-1]["cpa_m"]) == (900, 350, None)


def test_a_cancelled_target_is_lost_and_stays_away_for_a_minute():
    before, after = ordered(under_way(), 20, "cancel", id=1)
    assert (before[-1]["status"], before[-1]["time"]) == ("lost", pytest.approx(20, abs=0.5))
    assert 80 <= after[0]["sent"] < 83


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("acquire", {}),
        ("acquire", {"range_m": "900", "bearing_deg": 3}),
        ("acquire", {"range_m": -5, "bearing_deg": 3}),
        ("acquire", {"range_m": 900, "bearing_deg": float("nan")}),
        ("cancel", {"id": 0}),
        ("cancel", {"id": 7}),
        ("cancel", {"id": True}),
        ("cancel", {"id": 10**400}),
        ("cancel", {"id": [1]}),
    ],
)
def test_a_bad_order_is_logged_and_ignored(name, arguments):
    scene = Scene([Ship(2000, 30)], turns=8)
    with capture_logs() as logs:
        assert ordered(scene, 10, name, **arguments) == scene.run()
    assert [(log["event"], log["command"]) for log in logs] == [("command ignored", name)]


def test_a_crowd_on_one_spot_and_a_far_plot_do_no_harm():
    ranges, bearings = np.r_[np.zeros(50), np.full(50, 500), 1e8], np.zeros(101)
    scans = [scan(number, EPOCH + number, ranges, bearings) for number in range(12)]
    tracks = track(scans, Tracker(TrackerSettings()))
    assert {round(rows[-1]["range_m"]) for rows in tracks} <= {0, 500, 10**8}
