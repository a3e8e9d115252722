"""The simulator's ships, their motion and AIS, and the labels that it gives."""

from itertools import combinations

import numpy as np
import pytest

from sapri.simulator import (
    SHIP_TYPES,
    Land,
    Leg,
    Own,
    Radar,
    Scene,
    Shower,
    Truth,
    Vessel,
    Weather,
    demo_scene,
)
from sapri.simulator.demo import DEMO_LAP_S
from sapri.simulator.hulls import Hull

KNOT = 1852 / 3600


def hull(kind, seed):
    return Hull(Vessel(kind, 100, 0, 0, fading=False), np.random.default_rng(seed))


def test_a_vessel_changes_speed_and_then_stands_on():
    vessel = Vessel("tug", 30, 0, 100, 90, 2, (Leg(90, 6, 60, acceleration_mps2=0.1),))
    (state,) = Truth(Scene((vessel,), start_s=0)).at(100)
    assert (state.range_m, state.bearing_deg, state.speed_mps) == pytest.approx((100 + 160 + 360, 90, 6))


def test_a_mile_north_is_a_minute_of_latitude():
    fix = Truth(Scene(own=Own(0, 10), lat=45, lon=7, start_s=0)).own_ship(185.2)
    assert (fix.north_m, fix.lat, fix.lon) == pytest.approx((1852, 45 + 1 / 60, 7), abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "knots", "interval_s"),
    [
        ("bulk", 0, 180),
        ("bulk", 10, 10),
        ("bulk", 18, 6),
        ("bulk", 25, 2),
        ("yacht", 1, 180),
        ("yacht", 6, 30),
    ],
)
def test_ais_reports_come_at_the_standard_rates(kind, knots, interval_s):
    truth = Truth(Scene((Vessel(kind, 100, 0, 0, 0, knots * KNOT),), start_s=0))
    reports = truth.position_reports(0, 100.5) + truth.position_reports(100.5, 720)
    assert np.diff([report.time_s for report in reports]).tolist() == [interval_s] * (720 // interval_s - 1)


def test_a_turning_ship_reports_three_times_as_often_and_silent_ones_never():
    turning = Vessel("bulk", 100, 0, 0, 0, 5, (Leg(170, 5, 200),))
    silent = (Vessel("tug", 30, 0, 0, transmits=False), Vessel("buoy", 2, 0, 0))
    truth = Truth(Scene((turning, *silent), start_s=0))
    assert len(truth.position_reports(10, 110)) == 30
    assert {report.identity for report in truth.position_reports(0, 400)} == {truth.identities[0]}


def test_plots_are_labelled_by_what_lies_under_them():
    pair = (Vessel("tug", 30, 2995, 0), Vessel("tug", 30, 3020, 0))
    vessels = (Vessel("tanker", 300, 0, 1000, 90, 10), Vessel("buoy", 2, -1000, 0), *pair)
    weather = Weather(showers=(Shower(0, -2000, 500),))
    truth = Truth(Scene(vessels, land=(Land(-3000, 0, 500),), weather=weather, start_s=0))
    causes = truth.under(Radar(), [100] * 6, [2140, 1000, 3000, 2000, 1000, 2995], [90, 180, 180, 270, 90, 0])
    assert causes.kind.tolist() == ["vessel", "buoy", "land", "rain", "nothing", "vessel"]
    assert causes.vessel.tolist() == [0, 1, -1, -1, -1, 2]
    assert causes.mixed.tolist() == [False] * 5 + [True]


def test_types_differ_in_layout_more_than_individuals_do():
    def profile(kind, seed):
        ship = hull(kind, seed)
        shares = np.histogram(ship.points.real, 10, (-51, 51), weights=ship.cross_sections(np.exp(1j), 0))[0]
        return np.append(np.sqrt(shares / shares.sum()), np.log(ship.breadth_m))

    kinds = [kind for kind in SHIP_TYPES if kind != "buoy"]
    means = np.array([np.mean([profile(kind, seed) for seed in range(20)], axis=0) for kind in kinds])
    right = [
        kinds[np.linalg.norm(means - profile(kind, seed), axis=1).argmin()] == kind
        for kind in kinds
        for seed in range(20, 40)
    ]
    assert len(kinds) >= 8
    assert np.mean(right) > 0.9
    assert not np.allclose(profile("tug", 0), profile("tug", 1))


def test_a_ship_shadows_her_own_far_end():
    ship = hull("ferry", 0)
    aft = ship.points.real < -40
    assert ship.cross_sections(-1, 0)[aft].sum() > 3 * ship.cross_sections(1, 0)[aft].sum()


def test_the_demo_repeats_with_everyone_afloat_and_one_early_close_pass():
    truth = Truth(demo_scene())
    times = np.arange(0.0, DEMO_LAP_S, 2)
    paths = [truth.own_path, *truth.paths]
    tracks = np.array([path.at(times).place for path in paths])
    assert np.abs([path.at(times + 100 * DEMO_LAP_S).place for path in paths] - tracks).max() < 1
    assert all(np.abs(tracks - island.centre).min() > island.radius_m + 50 for island in truth.land)
    assert min(np.abs(one - other).min() for one, other in combinations(tracks, 2)) > 120
    ranges_m = np.abs(tracks[1:] - tracks[0])
    assert (ranges_m[:, times < 400].min(axis=1) < 400).sum() == 1
    assert (ranges_m < 6000).sum(axis=0).min() >= 10
