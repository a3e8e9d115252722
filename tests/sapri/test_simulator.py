"""The simulator's video, against statistics and geometry worked out here."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy import ndimage, stats

from sapri.simulator import (
    DEMO_RADAR,
    Land,
    Leg,
    Own,
    Radar,
    Scene,
    Shower,
    Simulation,
    Vessel,
    Weather,
    demo_scene,
    random_radar,
    random_scene,
    simulation,
)
from stages.messages import Frame

SMALL = Radar(spokes=1024, cells=256, cell_m=10, beam_deg=2, pulse_m=30, style="logarithmic")


def frames(scene, radar, turns=1):
    return [message for message in Simulation(scene, radar, turns) if isinstance(message, Frame)]


def video(scene, radar, turns=1):
    return np.vstack([frame.video for frame in frames(scene, radar, turns)])


def power(scene, radar, turns=1):
    """Over the noise, from logarithmic video, which spans -12 to 52 dB."""
    return 10 ** ((video(scene, radar, turns) * (64 / 255) - 12) / 10)


def reflector(north_m, east_m, rcs_m2=1000, **motion):
    return Vessel("buoy", 2, north_m, east_m, rcs_m2=rcs_m2, fading=False, **motion)


def test_noise_is_rayleigh():
    counts = np.bincount(video(Scene(), replace(SMALL, style="linear")).ravel())
    expected = stats.rayleigh(scale=255 / 16 / np.sqrt(2)).cdf(np.arange(len(counts)) + 0.5)
    assert np.abs(counts.cumsum() / counts.sum() - expected).max() < 0.004


@pytest.mark.parametrize("shape", [0.7, 2, 8])
def test_sea_clutter_has_the_moments_of_the_k_distribution(shape):
    weather = Weather(sea_db=25, sea_reach_m=1e6, sea_shape=shape, wind_from_deg=0)
    clutter = power(Scene(weather=weather), replace(SMALL, beam_deg=0.8, pulse_m=12), turns=4)
    clutter /= 10 ** (2.5 + 0.25 * np.cos(np.arange(4096) * 2 * np.pi / 1024))[:, None]
    assert clutter.mean() == pytest.approx(1, rel=0.02)
    assert np.mean(clutter**2) == pytest.approx(2 * (1 + 1 / shape), rel=0.05)
    assert np.mean(clutter**3) == pytest.approx(6 * (1 + 1 / shape) * (1 + 2 / shape), rel=0.15)


def test_sea_clutter_falls_with_the_cube_of_range():
    clutter = power(Scene(weather=Weather(sea_db=40, sea_reach_m=200)), SMALL, turns=4) - 1
    assert clutter[:, 90:110].mean() / clutter[:, 180:220].mean() == pytest.approx(8, rel=0.1)


@pytest.mark.parametrize(("beam_deg", "pulse_m"), [(1.5, 20), (5, 60)])
def test_a_point_echo_has_the_width_of_beam_and_pulse(beam_deg, pulse_m):
    radar = Radar(spokes=4096, cells=256, cell_m=2, beam_deg=beam_deg, pulse_m=pulse_m, style="logarithmic")
    echo = power(Scene((reflector(0, 401, 5000),)), radar)
    half = echo > echo.max() / 2
    assert half.any(axis=1).sum() * 360 / 4096 == pytest.approx(beam_deg, rel=0.08)
    assert half.any(axis=0).sum() * 2 == pytest.approx(pulse_m, abs=2)


def test_a_moving_echo_lies_at_its_true_place_while_own_ship_turns():
    own = Own(0, 10, (Leg(170, 10, 60, turn_deg_s=5),))
    scene = Scene((reflector(-900, 1200, course_deg=90, speed_mps=15),), own)
    for turn in range(3):
        blocks = frames(scene, SMALL, 3)[8 * turn : 8 * turn + 8]
        echo = 10 ** (np.vstack([frame.video for frame in blocks]) * (6.4 / 255))
        spoke, cell = ndimage.center_of_mass(echo * (echo > echo.max() / 100))
        time_s, angle_deg, heading_deg = (
            np.interp(spoke, np.arange(1024), np.concatenate([getattr(frame, name) for frame in blocks]))
            for name in ("time_s", "angle_deg", "heading_deg")
        )
        elapsed_s, rate = time_s - scene.start_s, np.radians(5)
        north_m = -900 - 10 / rate * np.sin(rate * elapsed_s)
        east_m = 1200 + 15 * elapsed_s - 10 / rate * (1 - np.cos(rate * elapsed_s))
        assert heading_deg == pytest.approx(5 * elapsed_s, abs=0.01)
        assert blocks[0].start_m + cell * 10 == pytest.approx(np.hypot(north_m, east_m), abs=1)
        assert angle_deg + heading_deg == pytest.approx(np.degrees(np.arctan2(east_m, north_m)), abs=0.05)


def test_an_echo_fades_from_turn_to_turn():
    steady = reflector(0, 1500)
    spreads = [
        np.log10(power(Scene((buoy,)), SMALL, 12).reshape(12, -1).max(axis=1)).std()
        for buoy in (steady, replace(steady, fading=True))
    ]
    assert spreads[0] < 0.03 < 0.1 < spreads[1]


def test_land_shows_and_casts_a_shadow():
    scene = Scene((reflector(0, 2000), reflector(0, -2000)), land=(Land(0, 1000, 400),))
    picture = power(scene, SMALL)
    assert picture[240:272, 60:90].mean() > 20
    assert picture[256, 199] < picture[768, 199] / 100
    assert [state.hidden for state in Simulation(scene, SMALL).truth.at(scene.start_s)] == [True, False]


def test_rain_raises_the_background_where_it_falls():
    picture = power(Scene(weather=Weather(showers=(Shower(0, 1500, 600, 15),))), SMALL)
    assert 12 < 10 * np.log10(picture[246:266, 140:160].mean()) < 18
    assert picture[512:].mean() == pytest.approx(1, rel=0.02)


def test_interference_hits_its_share_of_spokes():
    hit = power(Scene(weather=Weather(interference=0.1)), SMALL, 2).max(axis=1) > 16
    assert hit.mean() == pytest.approx(0.1, abs=0.02)


def test_thresholded_video_is_mostly_empty_with_saturated_echoes_and_graded_edges():
    radar = replace(SMALL, style="thresholded", bits=4, saturation=13, bang_cells=4)
    picture = video(Scene((Vessel("ferry", 120, 0, 1500),)), radar)
    assert (picture[:, :4] == 13).all()
    counts = np.bincount(picture[:, 4:].ravel())
    assert len(counts) == 14
    assert counts[0] > 0.99 * counts.sum()
    assert counts[13] > counts[1:13].sum() > 20


@pytest.mark.parametrize("blocks", [3, 50])
def test_block_edges_leave_no_trace(monkeypatch, blocks):
    scene, radar = demo_scene(), replace(SMALL, cell_m=25, pulse_m=75, style="thresholded")
    scene = replace(scene, weather=replace(scene.weather, interference=0))
    usual = video(scene, radar, 2).astype(int)
    monkeypatch.setattr(simulation, "BLOCKS_PER_TURN", blocks)
    assert np.abs(video(scene, radar, 2) - usual).max() <= 1


def test_the_seed_decides_the_bytes():
    first, again, other = (video(demo_scene(seed), DEMO_RADAR) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.mean(first != other) > 0.5


def test_messages_come_in_time_order_with_a_fix_each_second():
    source = Simulation(Scene(start_s=100), replace(SMALL, spokes=250), turns=2)
    assert source.counters()["progress"] == 0
    messages = list(source)
    assert (np.diff([np.max(message.time_s) for message in messages]) >= 0).all()
    assert [fix.time_s for fix in messages if not isinstance(fix, Frame)] == [100, 101, 102, 103, 104]
    angles = np.concatenate([frame.angle_deg for frame in messages if isinstance(frame, Frame)])
    assert angles == pytest.approx(np.arange(500) % 250 * 1.44)
    assert source.counters()["progress"] == 1


def test_a_simulation_without_turns_goes_on():
    source = Simulation(Scene(), replace(SMALL, spokes=64))
    assert len(list(islice(source, 500))) == 500
    assert "progress" not in source.counters()


@pytest.mark.parametrize("seed", range(12))
def test_random_scenes_show_their_vessels_where_the_truth_has_them(seed):
    rng = np.random.default_rng(seed)
    radar = random_radar(rng)
    source = Simulation(random_scene(rng, radar), radar, 1)
    picture = video(source.scene, radar)
    assert picture.shape == (radar.spokes, radar.cells)
    assert picture.dtype == np.uint8
    assert picture.max() <= radar.full_scale
    states = source.truth.at(source.scene.start_s)
    assert len(states) >= 5
    ranges_m, bearings_deg = np.array([(state.range_m, state.bearing_deg) for state in states]).T
    causes = source.truth.under(radar, np.full(len(states), source.scene.start_s), ranges_m, bearings_deg)
    assert causes.vessel.tolist() == list(range(len(states)))
    assert causes.mixed.mean() < 0.1
    spokes = ((bearings_deg - source.scene.own.course_deg) % 360 / 360 * radar.spokes).astype(int)
    assert np.median(picture[spokes, (ranges_m / radar.cell_m).astype(int)]) > np.percentile(picture, 70)
