import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Tick
from sapri.config import load_config
from stages.acquisition.capture.reader import Capture
from stages.acquisition.clock import SteadyClock
from stages.acquisition.router import Router
from stages.acquisition.sensors.nmea import NmeaReader, NmeaSensor
from stages.acquisition.sensors.readings import (
    HeadingReading,
    PositionReading,
    VariationReading,
    VelocityReading,
)
from stages.acquisition.stage import Acquisition
from stages.messages import Frame, OwnShip
from stages.navigation import DeadReckoning
from stages.settings import AcquisitionSettings
from tests.stages.acquisition import builders as build
from tests.stages.acquisition.test_nmea import KNOT, sentence
from tests.stages.acquisition.test_stage import Listed

EARTH = Geod(ellps="WGS84")
SITE = {"site_lat": 53.0, "site_lon": 5.0, "site_heading_deg": 296.0}


def acquire(messages, **settings):
    return Acquisition(Listed(messages), AcquisitionSettings(**settings))


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def spokes(time_s, heading_deg=math.nan, magnetic=False):
    time_s = np.array(time_s, float)
    video = np.tile(np.arange(4, dtype=np.uint8), (len(time_s), 1))
    return Frame(
        video, 255, 5.0, 10.0, time_s, time_s * 144 % 360, np.full(len(time_s), heading_deg), magnetic
    )


def in_order(*messages):
    return sorted(messages, key=lambda message: np.max(message.time_s))


def headings(messages, **settings):
    frames = only(Frame, acquire(in_order(*messages), **settings))
    assert not any(frame.magnetic for frame in frames)
    return build.spokes(frames).heading_deg


def turn(rate_hz):
    """Ten degrees a second, across north at 5 s, with a few milliseconds of jitter in arrival."""
    time_s = np.arange(0, 10, 1 / rate_hz)
    late_s = np.random.default_rng(0).uniform(0, 0.01, len(time_s))
    return [
        HeadingReading(t + late, "gyro", round(310 + 10 * t, 1) % 360)
        for t, late in zip(time_s, late_s, strict=True)
    ]


@pytest.mark.parametrize("rate_hz", [1, 10])
def test_a_buoy_stays_still_through_a_turn_across_north(rate_hz):
    time_s = np.arange(1.1, 10, 0.01)
    found = headings([*turn(rate_hz), *map(spokes, np.array_split(time_s, 200))])
    assert np.abs((found - 310 - 10 * time_s + 180) % 360 - 180).max() < 0.2


@given(st.lists(st.integers(0, 1500)), st.sampled_from([1, 45, 360]))
def test_headings_depend_on_neither_frames_nor_sectors(cuts, sector_deg):
    time_s = np.arange(1500) / 100
    frames = [spokes(time_s[a:b]) for a, b in pairwise([0, *sorted(cuts), 1500]) if a < b]
    np.testing.assert_equal(
        headings(turn(2) + frames, sector_deg=sector_deg), headings([*turn(2), spokes(time_s)])
    )


def test_a_turn_is_carried_on_briefly_and_then_withdrawn():
    readings = [HeadingReading(0, "a", 0), HeadingReading(1, "a", 10)]
    np.testing.assert_allclose(headings([*readings, spokes([2, 4, 4.9, 5.1])]), [20, 40, 40, np.nan])


def test_one_compass_is_kept_until_it_falls_silent_and_true_comes_first():
    readings = [VariationReading(0, "gps", 2)]
    readings += [HeadingReading(t, "flux", 50, magnetic=True) for t in range(30)]
    readings += [HeadingReading(t + 0.1, "a", 10) for t in [*range(2, 10), *range(16, 20)]]
    readings += [HeadingReading(t + 0.2, "b", 20) for t in range(2, 20)]
    assert headings([*readings, spokes([1.5, 2.5, 9.5, 12.5, 18.5, 25])]).tolist() == [52, 10, 10, 20, 20, 52]


@pytest.mark.parametrize(
    ("readings", "settings", "expected"),
    [
        ([VariationReading(0, "gps", 3)], {}, 2),
        ([VariationReading(0, "gps", 3)], {"variation_deg": -9}, 350),
        ([HeadingReading(0, "gyro", 77)], {}, 77),
        ([HeadingReading(0, "flux", 77, magnetic=True)], {}, np.nan),
    ],
)
def test_a_magnetic_frame_leaves_true_or_unknown(readings, settings, expected):
    np.testing.assert_allclose(headings([*readings, spokes([1], 359, magnetic=True)], **settings), [expected])


def test_a_missing_variation_is_named_once():
    with capture_logs() as logs:
        list(acquire([HeadingReading(t, "flux", 5, magnetic=True) for t in range(20)]))
    assert ["variation_deg" in log["event"] for log in logs] == [True]


def test_without_sensors_or_corrections_nothing_is_copied():
    frame = spokes([0, 0.1], 30)
    (sector,) = acquire([frame])
    assert all(
        np.shares_memory(vars(sector)[name], vars(frame)[name])
        for name in ("video", "angle_deg", "heading_deg")
    )


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (-17, 179.99), (70, 20)])
def test_thirty_knots_are_dead_reckoned_anywhere_on_earth(lat, lon):
    speed, messages = 30 * KNOT, []
    for time_s in range(600):
        messages += [VelocityReading(time_s, "gps", 60, speed), PositionReading(time_s, "gps", lat, lon)]
        lon, lat, _ = EARTH.fwd(lon, lat, 60, speed)
    reckoning = DeadReckoning()
    for fix in acquire(messages):
        reckoning.update(fix)
    run_m = 599.9 * speed
    assert reckoning.motion(599.9).position(599.9) == pytest.approx((run_m / 2, run_m * 0.75**0.5), abs=0.1)


def test_one_receiver_is_kept_with_its_own_velocity_until_it_falls_silent():
    readings = [PositionReading(t, "a", 1, 1) for t in [*range(5), *range(15, 20)]]
    readings += [PositionReading(t + 0.5, "b", 2, 2) for t in range(20)]
    readings += [VelocityReading(t + 0.1, "b", 0, 2) for t in range(20)]
    readings += [VelocityReading(t + 0.2, "a", 0, 1) for t in range(5)]
    fixes = list(acquire(in_order(*readings)))
    assert [(fix.lat, fix.speed_mps) for fix in fixes[1:]] == [(1, 1)] * 4 + [(2, 2)] * 11


@pytest.mark.parametrize("heading", [HeadingReading(0, "gyro", 90), spokes([0], 90)])
def test_the_fix_is_the_radar_antennas(heading):
    messages = acquire(
        [heading, PositionReading(1, "gps", 70, 180)], antenna_forward_m=40, antenna_starboard_m=30
    )
    (fix,) = only(OwnShip, messages)
    assert EARTH.inv(180, 70, fix.lon, fix.lat)[::2] == pytest.approx((126.87, 50), abs=0.01)


def test_a_real_log_gives_one_fix_a_second_with_that_seconds_speed(data):
    reader, messages, speeds, time_s = NmeaReader("log"), [], [], 0
    for line in (data / "nmea" / "gps.log").read_bytes().splitlines():
        time_s = math.floor(time_s) + 1 if b"GGA" in line else time_s + 0.1
        messages += reader.feed(line, time_s)
        speeds += [float(line.split(b",")[7]) * KNOT] if b"RMC" in line else []
    fixes = list(acquire(messages))
    assert [fix.speed_mps for fix in fixes[1:]] == pytest.approx(speeds[1:])


# The 3G's own heading follows the boat's HDM (1 degree), not its HDT (6.1 to 6.3).
@pytest.mark.parametrize(("name", "offset_deg"), [("halo_and_0183.pcap", 0), ("3g-trueheading.pcap.gz", 4.5)])
def test_the_sentences_in_a_capture_follow_the_heading_in_its_video(data, name, offset_deg):
    router = Router(sensors=[NmeaSensor()])
    messages = [each for batch in Capture(data / "radar" / name) for each in router.feed(batch)]
    blind = [
        replace(each, heading_deg=each.heading_deg * np.nan) if isinstance(each, Frame) else each
        for each in messages
    ]
    error = build.spokes(acquire(blind)).heading_deg - build.spokes(acquire(messages)).heading_deg
    assert np.isfinite(error).mean() > 0.5
    assert np.nanmax(np.abs(error - offset_deg)) < 0.5


@pytest.mark.parametrize(
    ("feed", "make"),
    [
        ("heading", lambda t: HeadingReading(t, "a", 1)),
        ("position", lambda t: PositionReading(t, "a", 1, 1)),
        ("video", lambda t: spokes([t])),
    ],
)
def test_a_lost_feed_warns_once_and_recovers(feed, make):
    source = acquire(in_order(*map(make, [0, 1, 2, 40, 41]), *(Tick(t / 4) for t in range(173))))
    with capture_logs() as logs:
        list(source)
    told = [(log["log_level"], log["event"]) for log in logs if "talker" not in log]
    assert told == [("warning", f"{feed} has stopped"), ("info", f"{feed} is back")]
    assert {name: age for name, age in source.counters().items() if "age" in name} == {f"{feed}_age_s": 2}


def test_a_stale_velocity_is_withdrawn():
    (fix,) = acquire([VelocityReading(0, "a", 10, 5), PositionReading(9, "a", 1, 1)])
    assert math.isnan(fix.speed_mps)


@pytest.mark.parametrize(("step_s", "steadied"), [(3600, True), (-3600, True), (-3600, False)])
def test_a_step_of_the_clock_and_midnight_disturb_nothing(step_s, steadied):
    time_s = np.array([9000.0 + n + (step_s if n >= 10 else 0) for n in range(20)])
    reader, messages = NmeaReader("test"), []
    for n, now_s in enumerate(SteadyClock().steady(time_s) if steadied else time_s):
        utc = f"2359{55 + n}" if n < 5 else f"0000{n - 5:02}"
        lines = sentence("HEHDT,7,T") + sentence(f"GPRMC,{utc},A,0100.0,N,00100.0,E,0,0,010120,,")
        messages += [*reader.feed(lines, now_s), spokes([now_s + 0.5])]
    with capture_logs() as logs:
        messages = list(acquire(messages))
    assert len(only(OwnShip, messages)) == 20
    assert (build.spokes(messages).heading_deg == 7).all()
    assert not [log for log in logs if log["log_level"] == "warning"]


@pytest.mark.parametrize(("correction_m", "start_m", "cells"), [(7, 12, [0, 1, 2, 3]), (-17, 8, [2, 3])])
def test_corrections(correction_m, start_m, cells):
    (frame,) = acquire([spokes([0])], range_correction_m=correction_m, bearing_correction_deg=-2)
    assert (frame.start_m, frame.video[0].tolist(), frame.angle_deg[0]) == (start_m, cells, 358)
    assert not list(acquire([spokes([0])], range_correction_m=-40))


@pytest.mark.parametrize(
    ("readings", "expected"), [([], (144, 0)), ([HeadingReading(0, "a", 150)], (354, 150))]
)
def test_an_azimuth_from_north_stays_the_true_bearing(readings, expected):
    (frame,) = acquire([*readings, spokes([1])], azimuth_from_north=True)
    assert (frame.angle_deg[0], frame.heading_deg[0]) == expected


def test_a_fixed_site_has_a_fresh_fix_for_every_sector_whatever_the_sensors_say():
    reckoning = DeadReckoning()
    strays = [PositionReading(0, "gps", 1, 1), HeadingReading(0, "gyro", 1)]
    messages = list(acquire([*strays, spokes(np.arange(3000) / 100)], **SITE))
    for message in messages:
        if isinstance(message, OwnShip):
            reckoning.update(message)
        else:
            assert reckoning.motion(message.time_s[-1])[1:] == (0, 0, 0, 0, 53, 5)
    assert (build.spokes(messages).heading_deg == 296).all()


def test_ready_made_fixes_pass_and_are_not_mixed_with_others():
    fix = OwnShip(0, 7, 8, 1, 1, 0, 0)
    assert list(acquire([fix, PositionReading(1, "gps", 2, 2)])) == [fix]


@pytest.mark.parametrize("missing", SITE)
def test_half_a_site_is_refused_by_name(tmp_path, missing):
    path = tmp_path / "site.toml"
    path.write_text("".join(f"acquisition.{key} = {SITE[key]}\n" for key in SITE if key != missing))
    with pytest.raises(InputError, match=f"site.toml.*needs {missing}$"):
        load_config(path)


def test_video_without_a_range_does_not_count_as_video():
    source = acquire([replace(spokes([time_s]), cell_m=math.nan) for time_s in range(9)])
    with capture_logs() as logs:
        assert list(source) == []
    assert "video_age_s" not in source.counters()
    assert ["no range" in line["event"] for line in logs] == [True]


def test_after_a_restart_fixes_go_on_in_the_same_plane():
    before, after = (acquire([PositionReading(n, "GP", 53 + n / 1e4, 5.0)]) for n in (0, 1))
    list(before)
    after.inherit(before.snapshot())
    assert only(OwnShip, after)[0].north_m == pytest.approx(11.13, abs=0.01)
