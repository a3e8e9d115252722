from math import nan

import pytest

from stages.messages import OwnShip
from stages.navigation import DeadReckoning


def after(*fixes):
    reckoning = DeadReckoning()
    for time_s, north_m, east_m, course_deg, speed_mps in fixes:
        reckoning.update(OwnShip(time_s, north_m, east_m, nan, nan, course_deg, speed_mps))
    return reckoning


def test_a_fix_is_carried_forward_until_it_is_stale():
    reckoning = after((100, 10, 20, 90, 15))
    assert reckoning.motion(102).position(102) == pytest.approx((10, 50))
    assert reckoning.motion(111) is None


def test_without_course_and_speed_two_fixes_give_them():
    assert after((0, 0, 0, nan, nan)).motion(0) is None
    assert after((0, 0, 0, nan, nan), (2, 6, -8, nan, nan)).motion(3).position(3) == pytest.approx((9, -12))


def test_a_blank_course_at_rest_is_rest():
    assert after((0, 5, 6, nan, 0)).motion(4).position(4) == (5, 6)


def test_a_fix_without_a_position_is_ignored():
    assert after((0, 0, 0, 0, 2), (1, nan, nan, 0, 2)).motion(2).position(2) == pytest.approx((4, 0))
