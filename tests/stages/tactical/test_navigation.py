import cmath
from math import nan, radians

import numpy as np
import pytest

from stages.messages import OwnShip
from stages.navigation import Arrivals, DeadReckoning


def after(*fixes):
    reckoning = DeadReckoning()
    for time_s, north_m, east_m, course_deg, speed_mps in fixes:
        reckoning.update(OwnShip(time_s, north_m, east_m, nan, nan, course_deg, speed_mps))
    return reckoning


def test_a_fix_is_carried_forward_until_it_is_stale():
    reckoning = after((100, 10, 20, 90, 15))
    assert reckoning.motion(102).position(102) == pytest.approx((10, 50), abs=0.01)
    assert reckoning.motion(111) is None


def test_without_course_and_speed_two_fixes_give_them():
    assert after((0, 0, 0, nan, nan)).motion(0) is None
    assert after((0, 0, 0, nan, nan), (2, 6, -8, nan, nan)).motion(3).position(3) == pytest.approx(
        (9, -12), abs=0.2
    )


def test_a_blank_course_at_rest_is_rest():
    assert after((0, 5, 6, nan, 0)).motion(4).position(4) == (5, 6)


def test_a_fix_without_a_position_is_ignored():
    assert after((0, 0, 0, 0, 2), (1, nan, nan, 0, 2)).motion(2).position(2) == pytest.approx(
        (4, 0), abs=0.01
    )


def bare_fixes(velocity, every_s, seed, seconds=300):
    """Rounded to 0.01 minute at latitude 45, from a receiver that wanders by 2 m."""
    random = np.random.default_rng(seed)
    start, wander = complex(*random.uniform(0, 20, 2)), 0j
    for time_s in range(seconds):
        wander = 0.98 * wander + 0.4 * complex(*random.normal(size=2))
        place = start + velocity * time_s + wander
        if time_s % every_s == 0:
            north_m, east_m = round(place.real / 18.5) * 18.5, round(place.imag / 13.1) * 13.1
            yield OwnShip(time_s, north_m, east_m, 45, 7, nan, nan)


@pytest.mark.parametrize("every_s", [1, 5, 15])
@pytest.mark.parametrize("speed_mps", [0, 0.5, 3, 10])
def test_coarse_and_slow_fixes_give_a_steady_course_and_speed(speed_mps, every_s):
    velocity, errors = cmath.rect(speed_mps, radians(50)), []
    for seed in range(100, 110):
        reckoning = DeadReckoning()
        for fix in bare_fixes(velocity, every_s, seed):
            reckoning.update(fix)
            if fix.time_s >= 45:
                own = reckoning.fix(fix.time_s + every_s)
                estimate = (
                    0 if np.isnan(own.course_deg) else cmath.rect(own.speed_mps, radians(own.course_deg))
                )
                errors.append(abs(estimate - velocity))
    assert np.sqrt(np.mean(np.square(errors))) < 0.6
    assert max(errors) < 1.5


def test_a_reported_course_and_speed_are_shown_as_they_came_and_a_first_guess_is_not():
    own = after((0, 0, 0, 10, 3), (1, 9, 9, 12, 3.5)).fix(2)
    assert (own.north_m, own.course_deg, own.speed_mps) == (9, 12, 3.5)
    assert np.isnan(after((0, 0, 0, nan, nan), (1, 18.5, 0, nan, nan)).fix(1).speed_mps)


@pytest.mark.parametrize(
    ("times", "holds_s"),
    [
        ([0], 4),
        ([0, 1], 4),
        ([0, 10], 25),
        ([0, 0.1, 10, 10.1], 24.75),
        ([0, 8, 8.5, 9, 9.5], 4),
        ([0, 30], 4),
    ],
    ids=["first", "quick", "slow", "slow in pairs", "quick after a pause", "back from silence"],
)
def test_a_reading_holds_by_its_sensors_rate(times, holds_s):
    arrivals = Arrivals(4)
    for time_s in times:
        arrivals.hear(time_s)
    assert arrivals.is_fresh(times[-1] + holds_s - 0.01)
    assert not arrivals.is_fresh(times[-1] + holds_s + 0.01)
