"""Own ship's sensors and the shore, through the whole chain."""

import math
from functools import partial

import pytest

import sapri
from sapri.display.picture import Picture
from sapri.simulator import Land, Own, Radar, Scene, Simulation
from stages.settings import SegmentationSettings
from stages.tactical.outputs.rows import target_rows
from tests.sapri.test_scenario_video import through_the_chain

RADAR = Radar(spokes=720, cells=256, cell_m=15)


def only(kind, messages):
    return [each for each in messages if isinstance(each, kind)]


@pytest.mark.parametrize(
    ("own", "states"), [(Own(0, 5), ["raised"]), (Own(40, 5), []), (Own(), [])], ids=["onto", "past", "still"]
)
def test_an_island_raises_one_shore_alarm_and_only_if_she_heads_onto_it(own, states):
    scene = Scene(own=own, land=(Land(2200, 0, 700),), seed=3)
    messages = through_the_chain(partial(Simulation, scene, RADAR, 60))
    assert only(sapri.Shore, messages)[-1].range_m.min() < 2200
    assert [(alarm.kind, alarm.state) for alarm in only(sapri.Alarm, messages)] == [
        ("shore", s) for s in states
    ]


@pytest.mark.parametrize(
    ("name", "cpa_m", "echoes"),
    [("heading-gaps", 3704, 1), ("coarse-fix-no-speed", 400, 2), ("compass-takeover", 400, 2)],
)
def test_a_poor_sensor_costs_no_alarm_and_no_track(data, tmp_path, name, cpa_m, echoes):
    (config := tmp_path / "sapri.toml").write_text(f"alarms.cpa_m = {cpa_m}")
    messages = list(sapri.replay(data / "faults" / f"{name}.pcap.gz", config=config))
    (alarm,) = only(sapri.Alarm, messages)
    assert alarm.kind == "cpa"
    assert alarm.time_s - only(sapri.OwnShip, messages)[0].time_s < 60
    assert len({row["id"] for each in only(sapri.Targets, messages) for row in target_rows(each)}) == echoes


def test_a_boat_in_a_shower_raises_the_only_alarm_in_time(data):
    messages = list(sapri.replay(data / "faults" / "boat-in-shower.pcap.gz"))
    (alarm,) = only(sapri.Alarm, messages)
    assert alarm.kind == "cpa"
    assert alarm.time_s - only(sapri.OwnShip, messages)[0].time_s < 188 - 60


def test_a_tanker_in_company_alarms_in_time_and_to_the_end(data):
    messages = list(sapri.replay(data / "faults" / "tanker-in-company.pcap.gz"))
    first, *later = only(sapri.Alarm, messages)
    assert first.time_s - only(sapri.OwnShip, messages)[0].time_s < 60
    assert first.key not in {alarm.key for alarm in later}


def test_swinging_at_anchor_raises_nothing(data):
    messages = list(sapri.replay(data / "faults" / "swinging-at-anchor.pcap.gz"))
    assert len({row["id"] for each in only(sapri.Targets, messages) for row in target_rows(each)}) == 4
    assert only(sapri.Alarm, messages) == []


def test_the_display_shows_the_course_and_speed_that_slow_fixes_lack():
    picture = Picture(SegmentationSettings())
    fixes = [sapri.OwnShip(time, -3 * time, 0, 43, 7, math.nan, math.nan) for time in range(0, 61, 15)]
    for message in (*fixes, sapri.Tick(74)):
        list(picture.take("acquisition", message))
    own = picture.state({})["own"]
    assert (own["course_deg"], own["speed_mps"]) == pytest.approx((180, 3), abs=0.05)
    list(picture.take("acquisition", sapri.Tick(100)))
    assert picture.state({})["own"] is None
