"""Sensors that are slow, and compasses that take over from each other."""

import numpy as np
import pytest
from structlog.testing import capture_logs

from pipeline.messages import Tick
from stages.acquisition.sensors.readings import HeadingReading, PositionReading
from stages.geometry import signed_deg
from stages.messages import Frame, HeadingStep, OwnShip
from tests.stages.acquisition.test_own_ship import acquire, headings, in_order, only, spokes


def compass(talker, times, degrees):
    return [HeadingReading(time, talker, degrees(time) % 360) for time in times]


def video(first_s, last_s, heading_deg=np.nan):
    return [spokes(time + np.arange(5) / 10 + 0.05, heading_deg) for time in np.arange(first_s, last_s, 0.5)]


@pytest.mark.parametrize("every_s", [5, 15])
def test_a_slow_compass_follows_a_steady_turn_and_is_withdrawn_once_it_stops(every_s):
    readings = compass("a", range(0, 61, every_s), lambda time: 300 + 2 * time)
    time_s = np.arange(every_s + 0.1, 60, 0.1)
    assert abs(signed_deg(headings([*readings, spokes(time_s)]) - 300 - 2 * time_s)).max() < 0.01
    late = headings([*readings, spokes([60 + 2 * every_s, 60 + 3 * every_s])])
    assert np.isnan(late).tolist() == [False, True]


@pytest.mark.parametrize(
    ("feed", "make"),
    [("heading", lambda t: HeadingReading(t, "a", 1)), ("position", lambda t: PositionReading(t, "a", 1, 1))],
)
def test_a_slow_sensor_is_not_called_stopped_once_its_rate_is_known(feed, make):
    source = acquire(in_order(*map(make, range(0, 151, 15)), *map(Tick, range(200))))
    warned_s, now_s = [], 0
    with capture_logs() as logs:
        for message in source:
            now_s = message.time_s
            warned_s += [now_s for log in logs if log["log_level"] == "warning"]
            logs.clear()
    assert [time_s for time_s in warned_s if time_s > 15] == [pytest.approx(150 + 2.5 * 15, abs=2)]
    assert source.counters()[f"{feed}_holds_s"] == pytest.approx(2.5 * 15, abs=1)


def test_two_slow_talkers_do_not_take_turns():
    readings = [PositionReading(t, "a", 1, 1) for t in range(0, 200, 14)]
    readings += [PositionReading(t, "b", 2, 2) for t in range(7, 200, 14)]
    assert {fix.lat for fix in only(OwnShip, acquire(in_order(*readings)))[2:]} == {1}


def steps_and_frames(*messages, **settings):
    out = list(acquire(in_order(*messages), **settings))
    return only(HeadingStep, out), out


def assert_the_step_explains_the_jump(step, out):
    frames = only(Frame, out)
    time_s, heading_deg = (
        np.concatenate([vars(f)[name] for f in frames]) for name in ("time_s", "heading_deg")
    )
    assert np.ptp(signed_deg(heading_deg + step.step_deg * (time_s <= step.time_s) - heading_deg[-1])) < 1e-6
    assert all(frame.time_s[-1] <= step.time_s for frame in only(Frame, out[: out.index(step)]))


@pytest.mark.parametrize("second_from_s", [0.3, 11.3], ids=["both spoke", "only afterwards"])
def test_another_compass_takes_over_with_a_step(second_from_s):
    first = compass("a", np.arange(0, 10, 0.5), lambda time: 358)
    second = compass("b", np.arange(second_from_s, 20, 0.5), lambda time: 3)
    (step,), out = steps_and_frames(*first, *second, *video(1, 20))
    assert step.step_deg == pytest.approx(5)
    assert_the_step_explains_the_jump(step, out)


def test_a_turn_in_the_silence_is_no_part_of_the_step():
    first = compass("a", np.arange(0, 10, 0.5), lambda time: 10)
    second = compass("b", np.arange(0.3, 20, 0.5), lambda time: 6 + 3 * max(time - 11, 0))
    (step,), _ = steps_and_frames(*first, *second)
    assert step.step_deg == pytest.approx(-4)


@pytest.mark.parametrize(("before", "after", "step_deg"), [(20, np.nan, 4), (np.nan, 20, -4)])
def test_the_heading_in_the_video_is_a_compass_too(before, after, step_deg):
    (step,), out = steps_and_frames(
        *compass("a", range(20), lambda time: 24), *video(1, 10, before), *video(10, 20, after)
    )
    assert step.step_deg == pytest.approx(step_deg)
    assert_the_step_explains_the_jump(step, out)


@pytest.mark.parametrize(
    ("second_deg", "second_from_s", "radar_deg", "settings"),
    [
        (10, 0.3, np.nan, {}),
        (15, 16, np.nan, {}),
        (15, 0.3, 40, {}),
        (15, 0.3, np.nan, {"azimuth_from_north": True}),
    ],
    ids=["they agree", "the heading was lost between", "the video has its own", "bearings need none"],
)
def test_there_is_no_step_if_no_bearing_jumps(second_deg, second_from_s, radar_deg, settings):
    first = compass("a", range(10), lambda time: 10)
    second = compass("b", np.arange(second_from_s, 20), lambda time: second_deg)
    radar = video(-1, 20, radar_deg)
    assert steps_and_frames(*first, *second, *radar, **settings)[0] == []
