"""The shore alarm, on exact ranges to round islands."""

import cmath
import math

import numpy as np
import pytest

from stages.messages import Alarm, Shore
from stages.tactical.alarms.settings import AlarmSettings
from stages.tactical.alarms.stage import Alarms
from tests.stages.tactical.scene import EPOCH, polar
from tests.stages.tactical.test_collision import fix, sheering, steady

SIGHTS = polar(1, np.arange(360) + 0.5)


def ranges_to(offset, radius_m):
    seen = offset / SIGHTS
    hit = (seen.real > 0) & (abs(seen.imag) < radius_m)
    return np.where(hit, seen.real - np.sqrt(abs(radius_m**2 - seen.imag**2)), np.inf)


def sail(own, centre, radius_m=500, seconds=400, spoil=None, has_fix=lambda time: True, true=True, **limits):
    """The time and state of each change of the alarm. A vector is north + i east."""
    stage, changes = Alarms(AlarmSettings(**limits), 100), []
    for time in range(seconds):
        messages = [fix(own, time)[0]] if has_fix(time) else []
        if time % 2:
            range_m = ranges_to(centre - own(time), radius_m)
            messages.append(Shore(EPOCH + time, true, spoil(range_m, time) if spoil else range_m))
        alarms = [out for each in messages for out in stage.process(each) if isinstance(out, Alarm)]
        changes += [(time, alarm.state) for alarm in alarms if alarm.kind == "shore"]
    return changes


def weaving(velocity, degrees):
    """Her course swings this far each way, every 30 s."""
    return lambda time: velocity * (time + 1j * math.radians(degrees) * 4.8 * math.sin(time / 4.8))


@pytest.mark.parametrize("course_deg", [0, 359.5, 135])
def test_heading_onto_it_raises_one_alarm_at_the_time_limit(course_deg):
    ahead = polar(1, course_deg)
    ((time, state),) = sail(steady(5 * ahead), 4600 * ahead)
    assert state == "raised"
    assert 0 < time - (4100 / 5 - 720) < 15


def test_the_text_says_where_and_when():
    stage = Alarms(AlarmSettings(), 100)
    for time in range(5):
        stage.process(fix(steady(5j), time)[0])
        _, *alarms = stage.process(Shore(EPOCH + time, True, np.full(360, 1852.0)))
    assert [(each.key, each.text) for each in alarms] == [
        ("shore", "shore ahead at 1.00 NM 090T, in 6.2 min")
    ]


def test_it_clears_when_she_turns_away_and_returns_when_she_turns_back():
    def own(time):
        return 5 * min(time, 100) + 5j * np.clip(time - 100, 0, 60) + 5 * max(time - 160, 0)

    assert [state for _, state in sail(own, 3000, 1000)] == ["raised", "cleared", "raised"]


@pytest.mark.parametrize(
    ("own", "centre"),
    [
        (steady(5), 1000 + 600j),
        (weaving(5, 4), 1000 + 650j),
        (steady(5), -600),
        (steady(0), 510),
        (sheering(25, 120, 0), 560j),
        (sheering(25, 120, 4), 560j),
    ],
    ids=["past an island", "weaving past it", "away", "alongside or fixed", "at anchor", "at anchor, later"],
)
def test_nothing_else_does(own, centre):
    assert sail(own, centre) == []


@pytest.mark.parametrize("seed", range(5))
def test_piers_and_moored_boats_raise_none(seed):
    random = np.random.default_rng(seed)

    def spoil(range_m, time):
        range_m[random.random(360) < 0.1] = 800  # single degrees
        range_m[:] = 900 if time % 60 < 6 else range_m  # and a wide patch, for three turns
        return range_m

    assert sail(steady(5), 1000 + 2000j, spoil=spoil) == []


@pytest.mark.parametrize("seed", range(5))
def test_land_that_comes_and_goes_does_not_make_it_flap(seed):
    random = np.random.default_rng(seed)

    def spoil(range_m, time):
        return np.where((random.random(360) < 0.2) | (time % 60 > 48), np.inf, range_m)

    assert [state for _, state in sail(weaving(5, 4), 3000 + 450j, spoil=spoil)] == ["raised"]


def test_a_lost_fix_does_not_clear_it():
    assert [state for _, state in sail(steady(5), 3000, has_fix=lambda time: time < 60)] == ["raised"]


def test_without_a_heading_it_looks_over_the_bow():
    east = steady(cmath.rect(5, math.pi / 2))
    assert len(sail(east, 3000j, spoil=lambda range_m, time: np.roll(range_m, -90), true=False)) == 1


def test_it_is_off_with_the_collision_alarms():
    assert sail(steady(5), 3000, cpa_m=0) == []
