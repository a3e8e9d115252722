"""Alarms, on simulated plots."""

import math

import pytest
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Command, Tick
from sapri.config import load_config
from stages.messages import Alarm
from stages.tactical.alarms.panel import LOG_BURST
from stages.tactical.alarms.settings import Zone
from tests.stages.tactical.scene import EPOCH, Scene, Ship, polar
from tests.stages.tactical.test_ais import Bridge, lat_lon, reports, stream, time_of

UNDER_WAY = Ship(0, 0, 0, 6)


def watch(ships, turns=16, own=Ship(0, 0), heading=0, **options):  # noqa: B008
    return Bridge(stream(Scene(ships, turns, own=own, heading=lambda time: heading)), **options)


def halves(messages, time):
    return ([each for each in messages if (time_of(each) >= EPOCH + time) == late] for late in (False, True))


def states(bridge, kind=None):
    return [state for _, state in bridge.changes(kind)]


def acknowledge(key):
    return [Command("acknowledge", {"key": key})]


class Weaver(Ship):
    """Runs in and out along its bearing, every 100 s."""

    def at(self, time):
        return polar(self.range_m + self.speed_mps * 16 * math.cos(math.tau * time / 100), self.bearing_deg)


@pytest.mark.parametrize(
    ("ship", "encounter"),
    [
        (Ship(5000, 2, 180, 6), "head_on"),
        (Ship(4000, 45, 270, 6), "crossing"),
        (Ship(1500, 5, 0, 2), "overtaking"),
        (Ship(1500, 175, 0, 10), "overtaken"),
        (Ship(2000, 0, label=lambda turn: 2), ""),
    ],
)
def test_a_collision_course_alarms_once_and_is_named(ship, encounter):
    bridge = watch([ship], own=UNDER_WAY)
    (row,) = bridge.at()
    assert (row["dangerous"], row["encounter"] or "") == (True, encounter)
    assert bridge.changes() == [(f"cpa.{row['id']}", "raised")]
    assert bridge.alarms[0].time_s < EPOCH + 30


@pytest.mark.parametrize(
    "ship",
    [Ship(6000, 45, 180, 6), Ship(11_000, 0, 180, 6), Ship(1000, 180, 180, 3), Ship(300, 90, 0, 6)],
    ids=["passes wide", "is far off", "opens", "keeps station"],
)
def test_others_do_not(ship):
    bridge = watch([ship], own=UNDER_WAY)
    assert bridge.alarms == []
    assert not bridge.at()[0]["dangerous"]


def test_a_buoy_ahead_alarms_however_long_it_has_been_there():
    bridge = watch([Ship(6720, 0)], 170, own=UNDER_WAY)
    (alarm,) = bridge.alarms
    assert alarm.time_s - EPOCH == pytest.approx(6720 / 6 - 720, abs=8)


def test_wandering_echoes_raise_nothing_while_own_ship_lies_still():
    ships = [Ship(150 + 20 * n, 30 * n) for n in range(12)]
    bridge = Bridge(stream(Scene(ships, 100, noise=0.2)))
    assert len(bridge.at()) == 12
    assert bridge.alarms == []


def test_a_cpa_at_the_limit_does_not_chatter():
    ship = Ship(math.hypot(3704, 4000), math.degrees(math.atan2(3704, 4000)), 180, 8)
    bridge = Bridge(stream(Scene([ship], 100, noise=0.1)))
    assert len({row["cpa_m"] < 3704 for row in bridge.rows[20:]}) == 2
    assert states(bridge) == ["raised"]


def test_an_alarm_clears_when_the_target_is_past():
    assert states(watch([Ship(500, 30, 180, 10)], 30)) == ["raised", "cleared"]


def test_acknowledging_one_silences_no_other():
    bridge = watch([Ship(2000, 0), Ship(1500, 0)], own=UNDER_WAY)
    first, second = (alarm.key for alarm in bridge.alarms)
    bridge.feed(2 * acknowledge(first) + acknowledge("cpa") + [Command("acknowledge")])
    assert bridge.changes()[2:] == [(first, "acknowledged")]
    assert {each.key: each.state for each in bridge.stages.snapshot() if isinstance(each, Alarm)} == {
        first: "acknowledged",
        second: "raised",
    }


def test_re_entry_alarms_again():
    early, late = halves(stream(Scene([Weaver(1000, 90, 0, 5)], 70)), 50)
    bridge = Bridge(early, cpa_m=0, zones=(Zone("near", 0, 1000),))
    bridge.feed(acknowledge(bridge.alarms[0].key) + late)
    assert states(bridge) == ["raised", "acknowledged", "cleared", "raised"]
    assert bridge.alarms[0].time_s - EPOCH == pytest.approx(25, abs=5)


@pytest.mark.parametrize(
    ("sector", "inside"),
    [
        ({"from_deg": 340, "to_deg": 20}, [80, 100]),
        ({"from_deg": -20, "to_deg": 20}, [80, 100]),
        ({"from_deg": -120, "to_deg": -60}, [10, 350]),
        ({"from_deg": 20, "to_deg": 340}, [10, 200, 350]),
        ({"from_deg": -20, "to_deg": 20, "reference": "north"}, [10, 350]),
        ({}, [10, 80, 100, 200, 350]),
        ({"from_deg": -180, "to_deg": 180}, [10, 80, 100, 200, 350]),
    ],
)
def test_a_sector_fires_on_first_detection_inside(sector, inside):
    ships = [Ship(1000, bearing) for bearing in (10, 80, 100, 200, 350)] + [Ship(300, 90), Ship(2000, 90)]
    bridge = watch(ships, 10, heading=90, zones=(Zone("guard", 500, 1500, **sector),))
    bearings = {row["id"]: round(row["bearing_deg"]) for row in bridge.at()}
    assert sorted(bearings[alarm.target] for alarm in bridge.alarms) == inside


@pytest.mark.parametrize("home", [(43, 7), (70, 179.99)])
def test_a_polygon_fires_on_entry(home):
    corners = tuple(lat_lon(corner, home) for corner in (1000 - 900j, 1000 + 900j, 1200 + 900j, 1200 - 900j))
    messages = stream(Scene([Ship(700, 0, 0, 10), Ship(1100, 180)], 28), home=home)
    bridge = Bridge(messages, zones=(Zone("farm", polygon=corners),))
    assert states(bridge) == ["raised", "cleared"]
    assert bridge.alarms[0].time_s - EPOCH == pytest.approx(32, abs=3)


def test_zones_are_set_and_removed_by_command():
    early, late = halves(stream(Scene([Ship(1000, 0)], 16)), 25)
    bridge = Bridge(early)
    wrong = [{}, {"name": "a", "outer_m": "far"}, {"name": "a", "outer_m": math.nan}, {"name": 3, "size": 1}]
    wrong += [{"name": "a", "polygon": [[1, 2], [3], [4, 5]]}, {"name": "a b", "outer_m": 2000}]
    with capture_logs() as lines:
        bridge.feed(Command("zone", arguments) for arguments in wrong)
    assert [line["event"][:24] for line in lines] == ["refused the command zone"] * len(wrong)
    bridge.feed([Command("zone", {"name": "near", "outer_m": 2000}), *late])
    bridge.feed([Command("remove_zone", {"name": "near"})])
    key = f"zone.near.{bridge.at()[0]['id']}"
    assert bridge.changes() == [(key, "raised"), (key, "cleared")]


def test_a_zone_that_is_inside_out_is_refused_by_name(tmp_path):
    (path := tmp_path / "c.toml").write_text('[[alarms.zones]]\nname = "bow"\ninner_m = 900\nouter_m = 500')
    with pytest.raises(InputError, match=r"zone bow: inner_m \(900\) must be below outer_m \(500\)"):
        load_config(path)


def test_only_a_dangerous_target_alarms_when_lost_and_gives_its_last_position():
    ships = [Ship(3000, 0, 180, 8, seen=lambda turn: turn < 14), Ship(3000, 90, seen=lambda turn: turn < 14)]
    bridge = watch(ships, 50)
    cpa, cleared, lost = bridge.alarms
    assert (cleared.key, cleared.state, lost.kind, lost.target) == (
        cpa.key,
        "cleared",
        "lost_target",
        cpa.target,
    )
    last = [row for row in bridge.rows if row["id"] == cpa.target][-1]
    assert f"000T, {last['lat']:.4f}N 7.0000E" in lost.text
    bridge.feed(acknowledge(lost.key))
    assert not any(isinstance(each, Alarm) for each in bridge.stages.snapshot())


def test_a_dangerous_ais_vessel_that_falls_silent_alarms():
    bridge = Bridge(stream(Scene([], 30), reports(Ship(3000, 0, 180, 8), [0], name="ALBA")))
    assert [alarm.kind for alarm in bridge.alarms] == ["cpa", "cpa", "lost_target"]
    assert bridge.alarms[-1].text.startswith("ALBA lost at 1.3")


@pytest.mark.parametrize(
    ("sensor", "switch"), [("video", "has_video"), ("heading", "has_heading"), ("position", "has_fix")]
)
def test_a_silent_sensor_alarms_and_recovers(sensor, switch):
    key = f"lost_sensor.{sensor}"
    bridge = Bridge(stream(Scene([], 24, **{switch: lambda time: not 10 < time < 40})))
    assert bridge.changes() == [(key, "raised"), (key, "cleared")]
    assert [alarm.time_s - EPOCH for alarm in bridge.alarms] == pytest.approx([21, 42], abs=1.5)
    never = stream(Scene([], 8, **{switch: lambda time: False}))
    assert Bridge(never).alarms == []
    assert Bridge(never, live=True).changes() == [(key, "raised")]


@pytest.mark.parametrize("gap_s", [8, 25])
@pytest.mark.parametrize("silent", [["video"], ["heading"], ["video", "heading", "fix"]], ids="+".join)
def test_a_vessel_keeps_its_one_alarm_through_a_break(silent, gap_s):
    ship = Ship(4000, 0, 180, 8)
    scene = Scene([ship], 36, **{f"has_{name}": lambda time: not 30 < time < 30 + gap_s for name in silent})
    bridge = Bridge(stream(scene, reports(ship, range(0, 90, 5))), zones=(Zone("near", 0, 5000),))
    assert states(bridge, "cpa") == states(bridge, "zone") == ["raised"]
    assert bridge.changes("lost_target") == []


def test_a_boat_beside_a_vessel_with_only_ais_gets_an_alarm_of_her_own():
    vessel, boat = Ship(4000, 0), Ship(4200, 0, seen=lambda turn: turn > 3)
    scene, ais = Scene([boat], 16), reports(vessel, range(0, 40, 5), length_m=10)
    bridge = Bridge(stream(scene, ais), zones=(Zone("near", 0, 5000),))
    assert len(bridge.at()) == 2
    assert states(bridge, "zone") == ["raised", "raised"]


def test_ticks_alone_tell_that_nothing_came():
    bridge = Bridge((Tick(EPOCH + second) for second in range(15)), live=True)
    assert [key for key, _ in bridge.changes()] == ["lost_sensor.video", "lost_sensor.position"]


def test_a_warning_comes_before_the_tracker_is_full():
    def arrivals(count):
        return [Ship(1000 + 200 * n, 37 * n, seen=lambda turn, n=n: turn >= n) for n in range(count)]

    assert watch(arrivals(10), 30, max_tracks=20).alarms == []
    bridge = watch(arrivals(19), 30, max_tracks=20)
    assert bridge.changes() == [("capacity", "raised")]
    assert len(bridge.at()) == 19


def test_every_change_is_a_message_and_the_log_is_bounded():
    ships = [Ship(1000 + 100 * n, 37 * n) for n in range(60)]
    with capture_logs() as lines:
        bridge = watch(ships, 10, zones=(Zone("all", 0, 9000),))
    assert len(bridge.alarms) == 60
    assert LOG_BURST <= len(lines) < 30


def test_a_big_ship_that_creeps_closer_alarms():
    ship = Ship(700, 10, 190, 1.5, depth_m=250, width_deg=8)
    assert "raised" in states(Bridge(stream(Scene([ship], 140, noise=0.1, sector_deg=120))), "cpa")


def test_radar_does_not_cancel_the_alarm_of_a_creeping_ship_with_ais():
    ship = Ship(600, 10, 190, 1.2, depth_m=250, width_deg=8)
    bridge = Bridge(stream(Scene([ship], 60, noise=0.1), reports(ship, range(0, 150, 10))))
    assert states(bridge, "cpa") == ["raised"]


def test_a_long_neighbour_that_closes_is_not_taken_for_own_ship():
    ship = Ship(300, 10, 190, 1.2)
    bridge = Bridge(stream(Scene([], 40), reports(ship, range(0, 100, 10), length_m=300)))
    assert states(bridge, "cpa") == ["raised"]


def test_a_buoy_close_ahead_alarms_in_time():
    assert "raised" in states(watch([Ship(40, 0)], turns=10, own=Ship(0, 0, 0, 1)), "cpa")
