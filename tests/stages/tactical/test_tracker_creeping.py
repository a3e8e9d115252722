"""Large ships that move less in a turn than their echoes wander. All are simulated."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.stages.tactical.scene import Scene, Ship, polar
from tests.stages.tactical.test_ais import Bridge, stream

KNOT = 1852 / 3600


def creeping(length_m, legs, seconds, roams=False, seed=1):
    """Each leg is its start, course and knots. Her plots scatter, or follow a spot that roams her hull."""
    times, velocity = np.arange(seconds + 10), np.zeros(seconds + 10, complex)
    for start, course_deg, knots in legs:
        velocity[start:] = polar(knots * KNOT, course_deg)
    places = polar(1400, 10) + velocity.cumsum()
    if roams:  # by 15% of her length, and it takes 10 s to forget where it was
        steps = np.random.default_rng(seed).normal(0, 0.15 * length_m, len(times))
        places += polar(lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], steps), 205)

    class Creeping(Ship):
        def at(self, time):
            return np.interp(time, times, places)

    ship = Creeping(0, 0, depth_m=length_m, width_deg=2 + length_m / 42)
    return Scene([ship], seconds / 2.5, sector_deg=120, noise=0.02 if roams else 0.1, seed=seed)


def velocities(scene, since_s):
    (rows,) = scene.run()
    return np.array([polar(row["speed_mps"], row["course_deg"]) for row in rows if row["time"] > since_s])


@pytest.mark.parametrize("start_s", [0, 150], ids=["from_the_first", "from_rest"])
@pytest.mark.parametrize(
    ("length_m", "knots", "within_s"),
    [(50, 1, 100), (250, 1, 240), (250, 2, 140), (400, 1, 380), (400, 2, 220), (400, 5, 110)],
)
def test_a_ship_that_creeps_is_under_way(length_m, knots, within_s, start_s):
    seen_s = start_s + within_s
    found = velocities(creeping(length_m, [(start_s, 190, knots)], seen_s + 100), seen_s)
    assert found.all()
    assert abs(found.mean() - polar(knots * KNOT, 190)) < 0.3 * knots * KNOT


@pytest.mark.parametrize("roams", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_her_alarm_is_raised_and_stands(seed, roams):
    bridge = Bridge(stream(creeping(250, [(0, 190, 2)], 450, roams, seed)), tcpa_s=3000)
    assert [state for _, state in bridge.changes("cpa")] == ["raised"] or roams
    assert np.mean([row["dangerous"] for row in bridge.rows[96:]]) > 0.8


@pytest.mark.parametrize(("course_deg", "knots"), [(190, 0), (280, 2), (10, 2), (190, 4)])
def test_her_old_course_is_forgotten(course_deg, knots):
    found = velocities(creeping(250, [(0, 190, 2), (300, course_deg, knots)], 550), 450)
    assert abs(found.mean() - polar(knots * KNOT, course_deg)) <= 0.25 * knots * KNOT


@pytest.mark.parametrize("seed", range(3))
def test_a_ship_that_slows_to_a_creep_stays_under_way(seed):
    assert velocities(creeping(250, [(0, 190, 5), (300, 190, 2)], 500, seed=seed), 100).all()


@pytest.mark.parametrize("roams", [False, True])
@pytest.mark.parametrize("length_m", [50, 250, 400])
def test_an_anchored_ship_does_not_creep(length_m, roams):
    speeds = abs(velocities(creeping(length_m, [], 600, roams), 100))
    assert np.mean(speeds > 1) <= 0.15 if roams else not speeds.any()
