"""What makes simulated video as hard as real video, and the scenes that use it."""

from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pynmea2
import pytest
import shapely

from sapri.simulator import (
    WATERS,
    Coast,
    Own,
    Scene,
    Shower,
    Simulation,
    Truth,
    Weather,
    ship_radar,
    site_scene,
    truth_rows,
    water_scene,
    yacht_radar,
)
from sapri.simulator.sentences import sentences
from tests.sapri.test_simulator import SMALL, frames, power, reflector, video

THRESHOLDED = replace(SMALL, style="thresholded")


def test_a_saturated_echo_widens_as_a_gaussian_beam_says():
    for rcs_m2 in (1e2, 1e5):
        lit = video(Scene((reflector(0, 2555, rcs_m2),)), THRESHOLDED)[200:312, 255] > 0
        over_db = SMALL.snr_db + 10 * np.log10(rcs_m2 / 10) - THRESHOLDED.span_db[0]
        assert lit.sum() * 360 / 1024 == pytest.approx(2 * np.sqrt(over_db / 3), rel=0.15)


def test_side_lobes_ring_a_strong_echo_and_fall_away_from_it():
    scene = Scene((reflector(0, 605, 1e6),))  # 77 dB over the noise
    ring = power(scene, replace(SMALL, side_lobe_db=-40))
    near, opposite = ring[270:300, 60].mean(), ring[600:900, 60].mean()
    assert 25 < 10 * np.log10(near) < 40
    assert 3 < opposite < near / 20
    assert ring[:, 80:].mean() < 1.1
    assert power(scene, SMALL)[280:, 60].mean() < 1.2


def test_multiples_lie_at_twice_and_three_times_the_range_and_move_with_the_ship():
    scene = Scene((reflector(0, 400, 3e4, course_deg=90, speed_mps=20),))
    turns = power(scene, replace(SMALL, own_rcs_m2=5e5), 2).reshape(2, 1024, 256)
    for beam, range_m in zip(turns[:, 254:259].mean(axis=1), (412.5, 462.5), strict=True):
        for trips in (2, 3):
            cell = int(trips * range_m / 10)
            assert np.argmax(beam[cell - 15 : cell + 15]) == pytest.approx(15, abs=1)
            assert beam[cell] > 10
    assert power(scene, SMALL)[254:259, 60:].mean() < 1.2


def test_sea_spikes_last_a_turn_or_two():
    def persistence(spikes):
        weather = Weather(sea_db=15, sea_reach_m=500, sea_shape=20, sea_spikes=spikes)
        lit = video(Scene(weather=weather), THRESHOLDED, 12).reshape(12, 1024, 256)[:, :, 30:] > 0
        return [(lit[lag:] & lit[:-lag]).sum() / lit[lag:].sum() for lag in (1, 4)]

    next_turn, later = persistence(60)
    assert next_turn > 3 * later
    assert next_turn > 3 * persistence(0)[0]


def test_a_shower_drifts():
    scene = Scene(weather=Weather(showers=(Shower(0, 1000, 300, 20, 90, 100),)), start_s=0)
    beam = power(scene, SMALL, 5)[4 * 1024 + 250 : 4 * 1024 + 262].mean(axis=0)
    assert np.average(np.arange(256) * 10, weights=beam - 1) == pytest.approx(2060, abs=80)
    assert Truth(scene).under(SMALL, [0, 10, 10], [1000, 1000, 2000], [90] * 3).kind.tolist() == [
        *("rain", "nothing", "rain")
    ]


def test_a_coast_shows_in_patches_that_last_and_its_hills_hide_what_is_behind():
    boats = reflector(0, 2405), reflector(0, -2405)
    scene = Scene(boats, coast=Coast(shapely.box(-1500, 800, 1500, 2200), hills_m=60))
    turns = video(scene, THRESHOLDED, 2).reshape(2, 1024, 256) > 0
    land = turns[:, 200:312, 80:220]
    assert turns[0, 246:266, 80:84].mean() > 0.8
    assert 0.1 < land.mean() < 0.7
    assert 0.7 < (land[0] & land[1]).sum() / land[0].sum() < 0.97
    assert not turns[:, 200:312, :70].any()
    assert turns[0, [256, 768], 240].tolist() == [False, True]
    assert [state.hidden for state in Truth(scene).at(scene.start_s)] == [True, False]


def test_a_coast_stays_in_place_however_far_own_ship_sails():
    scene = Scene(own=Own(0, 200), coast=Coast(shapely.box(5000, -300, 5400, 300)))
    ahead = video(scene, THRESHOLDED, 9)[8 * 1024 : 8 * 1024 + 20].any(axis=0)
    assert np.argmax(ahead) * 10 == pytest.approx(5000 - 200 * 20, abs=50)


def test_the_compass_wanders_alike_in_frames_and_sentences():
    scene = Scene(own=Own(100, compass_wander_deg=1), start_s=0)
    error_deg = Truth(scene).compass_deg(np.arange(3600.0)) - 100
    assert error_deg.std() == pytest.approx(1, abs=0.1)
    assert 2 < np.abs(error_deg).max() < 2.5
    assert np.abs(np.diff(error_deg)).max() < 0.6
    lines = islice(sentences(Truth(scene)), 60)
    said = [(time_s, float(pynmea2.parse(line.decode()).heading)) for time_s, line in lines if b"HDT" in line]
    for frame in frames(scene, SMALL, 2):
        assert frame.heading_deg == pytest.approx(np.interp(frame.time_s, *np.transpose(said)), abs=0.01)
        assert frame.heading_deg[0] == pytest.approx(
            100 + np.interp(frame.time_s[0], range(3600), error_deg), abs=0.05
        )


def test_in_view_follows_reach_land_strength_sea_and_rain():
    cases = [
        (reflector(2000, 0, 30), True),
        (reflector(2000, 300, 1), False),  # too weak
        (reflector(2700, 0), False),  # out of range
        (reflector(0, 40, 1e6), False),  # in the main bang
        (reflector(0, 2000), False),  # behind land
        (reflector(0, -2000, 1e5), False),  # in rain that saturates the video
        (reflector(-150, 0, 10), False),  # in the sea clutter
        (reflector(-150, 50, 1000), True),
    ]
    vessels, expected = zip(*cases, strict=True)
    weather = Weather(sea_db=25, sea_reach_m=150, showers=(Shower(0, -2000, 400, 20),))
    scene = Scene(vessels, weather=weather, coast=Coast(shapely.box(-200, 900, 200, 1200)))
    simulation = Simulation(scene, replace(THRESHOLDED, bang_cells=5), 1)
    assert simulation.in_view(scene.start_s) == list(expected)
    rows = sorted(truth_rows(simulation), key=lambda row: row["mmsi"])
    assert [row["in_view"] for row in rows] == list(expected)


def test_the_truth_of_an_endless_simulation_goes_on_in_order():
    times = [row["time"] for row in islice(truth_rows(Simulation(Scene((reflector(0, 900),)), SMALL)), 150)]
    assert np.diff(times) == pytest.approx(2.5)


@pytest.mark.parametrize("make_radar", [yacht_radar, ship_radar])
@pytest.mark.parametrize("water", [*WATERS, "site"])
def test_nobody_grounds_or_collides_and_those_in_view_show(water, make_radar):
    for seed in range(3):
        radar = make_radar(np.random.default_rng(seed))
        scene = site_scene(radar, seed) if water == "site" else water_scene(water, radar, seed)
        truth = Truth(scene)
        tracks = [path.at(np.arange(0, 300, 0.5)).place for path in (truth.own_path, *truth.paths)]
        ships = list(zip(tracks, [30, *(vessel.length_m / 2 for vessel in scene.vessels)], strict=True))
        assert len(ships) > 6
        assert all(np.abs(one - two).min() > a + b for (one, a), (two, b) in combinations(ships, 2))
        assert (scene.coast is None) == (water == "open_sea") or water == "rain"
        for track, half_m in ships if scene.coast else ():
            assert not shapely.dwithin(scene.coast.land, shapely.points(track.real, track.imag), half_m).any()

    picture = video(scene, radar)
    rows = [row for row in truth_rows(Simulation(scene, radar, 1)) if row["in_view"]]
    spokes = [int((row["time"] - scene.start_s) / radar.turn_s * radar.spokes) for row in rows]
    assert np.mean(picture[spokes, [int(row["range_m"] / radar.cell_m) for row in rows]] > 0) > 0.85
