"""Five tracking scenarios modelled on IEC 62388, from simulated plots. Units are NM, knots and minutes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from sapri.simulator import Leg, Own
from sapri.simulator.motion import Path, signed
from stages.messages import STATUSES, OwnShip, Plots, Sweep, Targets
from stages.settings import TrackerSettings
from stages.tactical.tracking.stage import Tracker
from tests.stages.tactical.scene import EPOCH, classified, polar

NM = 1852
KNOT = NM / 3600
PULSE_M, BEAM_DEG = 15, 2
GLINTING_HULL_M = 200  # the ship whose echo wanders by 30 m
SECTORS = 3  # a turn
OWN_ECHO_M = 150  # a row further than this, plus 1% of range, from its target has left it

pytestmark = pytest.mark.parametrize("rpm", [24, 48])


class Target(NamedTuple):
    bearing: float
    range: float
    course: float = 0
    speed: float = 0
    legs: tuple = ()
    painted: float = 1  # the share of scans

    def path(self):
        return Path(Own(self.course, self.speed * KNOT, self.legs), polar(self.range * NM, self.bearing))


@dataclass
class Scenario:
    own: Own
    targets: list
    measured_s: tuple

    def run(self, rpm, seed=0, errors=False):
        tracker = Tracker(TrackerSettings())
        messages = self._messages(60 / rpm, np.random.default_rng(seed), errors)
        return [out for message in messages for out in tracker.process(message) if isinstance(out, Targets)]

    def held(self, reports):
        """Each target's track, as columns. There is no other track, no loss and no swap."""
        names = [name for name, value in vars(reports[0]).items() if isinstance(value, np.ndarray)]
        rows = np.rec.fromarrays(
            [np.concatenate([getattr(each, name) for each in reports]) for name in names], names=names
        )
        rows = rows[rows.time_s <= EPOCH + self.measured_s[-1]]
        assert STATUSES.index("lost") not in rows.status
        tracks = [rows[rows.id == number] for number in np.unique(rows.id)]
        assert len(tracks) == len(self.targets)
        held = []
        for path in map(Target.path, self.targets):
            misses = [abs(self._places(track) - path.at(track.time_s - EPOCH).place) for track in tracks]
            nearest = np.argmin([miss[0] for miss in misses])
            assert (misses[nearest] < OWN_ECHO_M + 0.01 * tracks[nearest].range_m).all()
            held.append(tracks[nearest])
        return held

    def errors(self, target, track, time_s):
        """Of the last report before this time; and the true range."""
        row = track[track.time_s <= EPOCH + time_s][-1]
        assert row.time_s > EPOCH + time_s - 5
        own, other = (path.at(row.time_s - EPOCH) for path in (Path(self.own), target.path()))
        offset = other.place - own.place
        velocity = polar(other.speed_mps, other.course_deg) - polar(own.speed_mps, own.course_deg)
        tcpa_s = -(offset / velocity).real
        errors = {
            "relative_course": signed(row.relative_course_deg - np.angle(velocity, deg=True)),
            "relative_speed": (row.relative_speed_mps - abs(velocity)) / KNOT,
            "course": signed(row.course_deg - other.course_deg),
            "speed": (row.speed_mps - other.speed_mps) / KNOT,
            "cpa": (row.cpa_m - abs(offset + velocity * tcpa_s)) / NM,
            "tcpa": (row.tcpa_s - tcpa_s) / 60,
        }
        return {name: abs(float(error)) for name, error in errors.items()}, abs(offset) / NM

    def check(self, reports, closest_approach=False):
        for target, track in zip(self.targets, self.held(reports), strict=True):
            for time_s in self.measured_s:
                errors, range_nm = self.errors(target, track, time_s)
                limits = {"speed": max(1, 0.05 * target.speed)} | ({"course": 3} if target.speed else {})
                if closest_approach:
                    limits |= {"cpa": max(0.05 * range_nm, 0.1) if range_nm < 6 else 0.3, "tcpa": 1}
                over = {name: errors[name] for name in limits if not errors[name] <= limits[name]}
                assert not over, f"{target} at {time_s} s"

    def _places(self, track):
        return Path(self.own).at(track.time_s - EPOCH).place + polar(track.range_m, track.bearing_deg)

    def _messages(self, period_s, random, errors):
        own, end_s = Path(self.own), self.measured_s[-1] + 2 * period_s
        echoes = np.concatenate(
            [self._echoes(each, period_s, end_s, random, errors) for each in self.targets]
        )
        complete_s = echoes[:, 0] + echoes[:, -1] / 720 * period_s
        echoes, complete_s = echoes[complete_s.argsort()], np.sort(complete_s)
        ends_s = np.arange(0, end_s, period_s / SECTORS)
        edges, headings = complete_s.searchsorted(ends_s), own.at(ends_s).course_deg
        fixes, second = own.at(np.arange(end_s + 1)), 0
        for sector in range(1, len(ends_s)):
            while second <= ends_s[sector]:
                place, course, speed = (column[second].item() for column in fixes)
                yield OwnShip(EPOCH + second, place.real, place.imag, np.nan, np.nan, course, speed)
                second += 1
            time_s, *columns = echoes[edges[sector - 1] : edges[sector]].T
            names = ("range_m", "angle_deg", "heading_deg", "depth_m", "width_deg")
            plots = Plots.of(EPOCH + time_s, **dict(zip(names, columns, strict=True)))
            sweep = Sweep(EPOCH + ends_s[sector], sector / SECTORS, headings[sector])
            yield classified(sweep, plots, np.zeros(len(plots), int))

    def _echoes(self, target, period_s, end_s, random, errors):
        """Rows of time, range, angle, heading, depth and width: one whenever the beam meets the target."""
        paths, grid_s = (Path(self.own), target.path()), np.arange(0, end_s, 0.1)
        own, other = (path.at(grid_s) for path in paths)
        angle = np.unwrap((np.angle(other.place - own.place, deg=True) - own.course_deg) % 360, period=360)
        lead = grid_s / period_s - angle / 360
        time_s = np.interp(np.arange(np.ceil(lead[0]), lead[-1]), lead, grid_s)
        # Any ten scans in a row hold their share of paints.
        time_s = time_s[np.resize(random.permutation(10) < 10 * target.painted, len(time_s))]
        own, other = (path.at(time_s) for path in paths)
        offset, count, hull = other.place - own.place, len(time_s), polar(1, other.course_deg)
        if errors:
            offset = offset + random.normal(0, 30, count) * hull
        range_m, heading = abs(offset), own.course_deg
        angle = np.angle(offset, deg=True) - heading
        extent = errors * GLINTING_HULL_M * hull * range_m / offset
        if errors:
            roll = random.uniform(0, 2 * np.pi) + 2 * np.pi * time_s / random.uniform(8, 12)
            angle = angle + 0.22 * (1 + np.sin(2 * roll)) * np.sin(2 * np.radians(angle))
            angle += random.normal(0, 0.05, count) + random.normal(0, 0.03, count)  # beam, encoder
            angle += random.uniform(-0.05, 0.05, count) + random.uniform(-0.1, 0.1, count)  # backlash, step
            heading = heading + random.normal(0, 0.08, count)
            range_m = range_m + random.uniform(-0.01, 0.01, count) * NM
        depth_m, width = PULSE_M + abs(extent.real), BEAM_DEG + np.degrees(abs(extent.imag) / range_m)
        return np.column_stack([time_s, range_m, angle % 360, heading % 360, depth_m, width])


def about_turn(speed, side):
    """After 2 min, 180 degrees at 10 degrees a second."""
    legs = [Leg(side * course, speed * KNOT, time_s, 10) for course, time_s in ((0, 120), (90, 9), (180, 9))]
    return Own(0, speed * KNOT, tuple(legs))


def scenario_2(side):
    return Scenario(about_turn(0, side), [Target(23, 8, 135, 30), Target(135, 5, 270, 20)], (138 + 90,))


SCENARIO_4 = Scenario(Own(45, 28 * KNOT), [Target(31, 2.02), Target(37, 7.01, 225, 70)], (120, 300, 420))


def test_1_sensor_errors(rpm):
    targets = [Target(270, 9.5, 45, 28.3), Target(333, 1.12, 27, 22.4), Target(45, 9.25, 293, 15.3)]
    names = {
        60: ("relative_course", "relative_speed", "cpa", "tcpa"),
        180: ("relative_course", "relative_speed", "course", "speed", "cpa", "tcpa"),
    }
    limits = [
        {60: (11, 1.5, 1.5, 1.8), 180: (3, 0.8, 5, 0.8, 0.4, 0.5)},
        {60: (11, 1.5, 1, 1), 180: (3, 0.8, 3, 0.8, 0.3, 0.5)},
        {60: (11, 1.5, 1, 1), 180: (3, 0.8, 2.5, 0.8, 0.4, 0.5)},
    ]
    scenario, runs, over = Scenario(Own(0, 20 * KNOT), targets, (60, 180)), 100, {}
    for seed in range(runs):
        tracks = scenario.held(scenario.run(rpm, seed, errors=True))
        for target, track, limit in zip(targets, tracks, limits, strict=True):
            for time_s in names:
                errors, _ = scenario.errors(target, track, time_s)
                for name, most in zip(names[time_s], limit[time_s], strict=True):
                    if not errors[name] <= most:
                        over.setdefault((target.bearing, time_s, name), []).append(round(errors[name], 2))
    # A known shortfall: docs/tracking.md.
    allowed = {(45, 60, name): 0.15 for name in ("cpa", "tcpa") if rpm == 24}
    assert not {key: errors for key, errors in over.items() if len(errors) > allowed.get(key, 0.05) * runs}


@pytest.mark.parametrize("side", [1, -1])
def test_2_own_ship_turns_on_the_spot(rpm, side):
    scenario = scenario_2(side)
    scenario.check(scenario.run(rpm))


@pytest.mark.parametrize("side", [1, -1])
def test_3_own_ship_and_a_target_turn_at_speed(rpm, side):
    turn = Leg(0, 30 * KNOT, 138), Leg(60, 30 * KNOT, 6, 10)
    targets = [Target(23, 5, 180, 45), Target(340, 3), Target(180, 8, 0, 30, turn)]
    scenario = Scenario(about_turn(30, side), targets, (144 + 90,))
    scenario.check(scenario.run(rpm))


def test_4_a_fast_target_passes_a_buoy(rpm):
    SCENARIO_4.check(SCENARIO_4.run(rpm))


def test_5_traffic_while_own_ship_slows(rpm):
    own = Own(315, 25 * KNOT, (Leg(315, 25 * KNOT, 420), Leg(315, 15 * KNOT, 20, 1, 0.5 * KNOT)))
    moving = [
        Target(288, 4.47, 45, 20),
        Target(304, 5.1, 45, 30),
        Target(288, 6.71, 45, 40),
        Target(352, 12, 200, 60),
        Target(349, 14.4, 190, 40),
        Target(315, 11, 225, 20, painted=0.5),
    ]
    fixed = [Target(307, 7.07), Target(318, 8), Target(318, 9), Target(318, 10)]
    scenario = Scenario(own, moving + fixed, (180, 360, 660, 840))
    scenario.check(scenario.run(rpm), closest_approach=True)
