"""Collision alarms on exact targets, without a tracker."""

import cmath
import math

import numpy as np
import pytest

from stages.messages import AT_REST, TRACKING, UNDECIDED, UNDER_WAY, Alarm, OwnShip, Targets
from stages.tactical.alarms.approach import Approach
from stages.tactical.alarms.settings import AlarmSettings
from stages.tactical.alarms.stage import Alarms
from stages.tactical.outputs.numbering import Numbers
from stages.tactical.outputs.rows import by_danger, target_rows
from tests.stages.tactical.scene import EPOCH


def steady(velocity):
    return lambda time: velocity * time


def sheering(amplitude_m, period_s, phase):
    return lambda time: 1j * amplitude_m * math.sin(math.tau * time / period_s + phase)


def fix(own, time):
    place, velocity = own(time), own(time + 0.5) - own(time - 0.5)
    course_deg = math.degrees(cmath.phase(velocity)) % 360
    return OwnShip(EPOCH + time, place.real, place.imag, 43, 7, course_deg, abs(velocity)), velocity


def watch(
    places, own, seconds=60, velocity=0j, motion=AT_REST, error=lambda time: 0.05, limits=None, **known
):
    """The alarms, and the last rows. A vector is north + i east."""
    stage, alarms = Alarms(limits or AlarmSettings(), 100), []
    for time in range(0, seconds, 2):
        message, own_velocity = fix(own, time)
        offset, ones = np.array(places) + velocity * time - own(time), np.ones(len(places))
        said = {UNDER_WAY: velocity, AT_REST: 0, UNDECIDED: math.nan}[motion] - own_velocity * ones
        rates = (velocity - own_velocity) * abs(offset) / offset
        targets = Targets.of(
            ones * message.time_s,
            id=np.arange(len(places)) + 1,
            status=np.full(len(places), TRACKING),
            motion=np.full(len(places), motion),
            has_track=ones > 0,
            true_bearing=True,
            range_m=abs(offset),
            bearing_deg=np.angle(offset, deg=True) % 360,
            relative_course_deg=np.angle(said, deg=True) % 360,
            relative_speed_mps=abs(said),
            range_rate_mps=rates.real,
            cross_rate_mps=rates.imag,
            range_error_m=5 * ones,
            cross_error_m=10 * ones,
            range_rate_error_mps=error(time) * ones,
            cross_rate_error_mps=error(time) * ones,
            **known,
        )
        stage.process(message)
        judged, *changes = stage.process(targets)
        alarms += [each for each in changes if isinstance(each, Alarm)]
    return [(each.target, each.state) for each in alarms], target_rows(judged)


@pytest.mark.parametrize(
    ("velocity", "cpa_m", "tcpa_s"), [(-6 + 0.5j, 300, 720), (-6 + 3j, 1300, 720), (-5 - 1j, 2000, 600)]
)
def test_the_probability_is_that_of_random_draws(velocity, cpa_m, tcpa_s):
    draws = np.random.default_rng(1).normal(size=(4, 100_000))
    places = 3000 + 15 * draws[0] + 40j * draws[1]
    velocities = velocity + 0.2 * draws[2] + 0.4j * draws[3]
    times = -(places / velocities).real
    share = np.mean((abs(places + velocities * times) < cpa_m) & (times < tcpa_s))
    assert 0.1 < share < 0.9
    approach = Approach(3000, velocity, 15 + 40j, 0.2 + 0.4j)
    assert approach.probability(cpa_m, tcpa_s) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("motion", [AT_REST, UNDECIDED])
def test_of_the_buoys_in_a_channel_only_the_one_in_the_path_alarms(motion):
    buoys = [north + side for north in range(300, 3000, 300) for side in (-90j, 90j)]
    assert watch([1500 + 20j, *buoys], steady(3), 300, motion=motion)[0] == [(1, "raised")]


def test_the_near_limit_counts_from_half_the_length_and_can_be_set():
    places, lengths = [1500 + 150j, 1500 - 150j], np.array([250, math.nan])
    assert watch(places, steady(3), length_m=lengths)[0] == [(1, "raised")]
    assert len(watch(places, steady(3), limits=AlarmSettings(at_rest_cpa_m=200))[0]) == 2
    assert watch([1500], steady(3), limits=AlarmSettings(cpa_m=0))[0] == []


@pytest.mark.parametrize("phase", [0, 1.5, 3, 4.5])
@pytest.mark.parametrize(("amplitude_m", "period_s"), [(25, 90), (25, 200), (30, 140)])
def test_a_ship_that_swings_at_anchor_raises_none(amplitude_m, period_s, phase):
    neighbours = [130j, -150j, 20 + 300j, 100]
    assert watch(neighbours, sheering(amplitude_m, period_s, phase), 600)[0] == []


@pytest.mark.parametrize(("range_m", "speed_mps", "by_s"), [(40, 1, 26), (100, 0.7, 200), (400, 0.7, 300)])
def test_a_slow_ship_is_warned_of_what_lies_ahead(range_m, speed_mps, by_s):
    alarms, _ = watch([range_m], steady(speed_mps), min(by_s, int(0.65 * range_m / speed_mps)))
    assert alarms == [(1, "raised")]


@pytest.mark.parametrize("label", ["large", "non_vessel"])
@pytest.mark.parametrize("motion", [AT_REST, UNDECIDED, UNDER_WAY])
@pytest.mark.parametrize("own", [steady(0), sheering(10, 200, 0)], ids=["still", "swinging"])
def test_a_ship_that_creeps_at_own_ship_alarms_whatever_she_is_called(own, motion, label):
    assert watch([400], own, velocity=-0.8, motion=motion, label=(label,))[0] == [(1, "raised")]


def test_a_velocity_that_is_mostly_error_raises_none():
    assert watch([400], steady(0), velocity=-0.8, motion=UNDECIDED, error=lambda time: 0.8)[0] == []


def test_growing_doubt_ends_no_alarm():
    ship = {"velocity": -5, "motion": UNDER_WAY, "limits": AlarmSettings(cpa_m=200)}
    assert watch([3000], steady(0), error=lambda time: time / 10, **ship)[0] == [(1, "raised")]


def test_targets_rank_by_how_near_how_soon_and_how_sure():
    ship = {"velocity": -6, "motion": UNDER_WAY}
    _, rows = watch([300 + 3330j, 4000 + 260j, 2000 + 260j, 9000], steady(0), 10, **ship)
    assert [row["dangerous"] for row in rows] == [True, True, True, False]
    assert [row["id"] for row in sorted(rows, key=by_danger)] == [3, 2, 1, 4]
    assert [row["id"] for _, row in Numbers(2).assign(rows)] == [3, 2]
    _, (unsure,) = watch([4000 + 260j], steady(0), 10, error=lambda time: 1.5, **ship)
    assert unsure["risk"] < 0.8 * rows[1]["risk"]
