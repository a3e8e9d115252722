"""The figures of a score, on made-up rows whose answers are known."""

import cmath
import itertools
import math
from collections import Counter

import numpy as np
import pytest

from sapri.reports.score import Score, score
from stages.geometry import earth
from stages.tactical.alarms.settings import AlarmSettings

START_S, TURN_S = 1_750_000_000.0, 2.5
TIMES = TURN_S * np.arange(100)


def states(start, velocity=0j, times=TIMES, own_velocity=0j, **more):
    """A steady run, seen from own ship. Places are north + i east."""
    for time_s in map(float, times):
        place = start + velocity * time_s
        offset = place - own_velocity * time_s
        yield {
            "time": START_S + time_s,
            "north_m": place.real,
            "east_m": place.imag,
            "range_m": abs(offset),
            "bearing_deg": math.degrees(cmath.phase(offset)) % 360,
            "course_deg": math.degrees(cmath.phase(velocity)) % 360,
            "speed_mps": abs(velocity),
        } | more


def vessel(mmsi, *run, **more):
    return list(states(*run, mmsi=mmsi, **more))


def track(number, *run, **more):
    return list(states(*run, **{"id": number, "status": "tracking", "dangerous": False} | more))


def without(rows, *keys):
    return [{key: value for key, value in row.items() if key not in keys} for row in rows]


def figures(targets, truth, *more):
    return score(targets, truth, *more).figures()


def test_a_perfect_track_scores_perfectly_though_the_truth_has_other_times_and_no_speeds():
    truth = without(vessel(1, 3000, 20j, np.arange(0, 250, 7)), "course_deg", "speed_mps")
    got = figures(track(7, 3000, 20j, TIMES + 1.1), truth)
    assert (got["held"], got["held_with_right_motion"], got["switches"]) == (1, 1, 0)
    assert (got["false_tracks_per_hour"], got["gospa_m"], got["class_right"]) == (0, 0, None)


def test_shares_switches_and_false_tracks_are_counted():
    truth = vessel(1, 3000, 5j) + vessel(2, -2000)
    targets = [
        *track(1, 3000, 5j, TIMES[:40]),
        *track(2, 3000, 5j, TIMES[50:], speed_mps=7.1),
        *track(3, -2000, 0j, TIMES[:20], status="acquiring"),
        *track(3, -2000, 0j, TIMES[20:], course_deg=None),
        *track(4, 1000j, 3, TIMES[:10]),
        *track(5, -2010, 0j, TIMES[50:]),  # a second track on one vessel
        *track(6, 4000j, has_track=False),
    ]
    got = figures(targets, truth)
    assert got["under_way"] == {"held": 0.9, "held_with_right_motion": 0.4, "vessel_scans": 100}
    assert got["at_rest"] == {"held": 0.8, "held_with_right_motion": 0.8, "vessel_scans": 100}
    assert (got["held"], got["switches"], got["unmatched_tracks_per_scan"]) == (0.85, 1, 0.6)
    assert got["false_tracks_per_hour"] == pytest.approx(2 * 3600 / TIMES[-1], abs=1e-3)
    assert got["false_tracks_under_way_per_hour"] == pytest.approx(3600 / TIMES[-1], abs=1e-3)


def test_a_vessel_known_only_from_ais_is_not_held():
    assert figures(track(1, 3000, has_track=False), vessel(1, 3000))["held"] == 0


@pytest.mark.parametrize("flag", [{"hidden": True}, {"in_view": False}])
def test_a_vessel_out_of_view_need_not_be_held_and_may_be(flag):
    truth = vessel(1, 3000) + vessel(2, 2000j, **flag) + vessel(3, -2000j, **flag)
    got = figures(track(1, 3000) + track(2, 2000j), truth)
    assert (got["held"], got["false_tracks"], got["gospa_m"], got["out_of_view"]["held"]) == (1, 0, 0, 0.5)


def test_a_gap_in_the_truth_is_out_of_view():
    truth = vessel(1, 3000, 5j, np.delete(TIMES, slice(10, 90)))
    assert figures(track(1, 3000, 5j), truth)["unmatched_tracks_per_scan"] == 0
    got = figures(track(1, 3000, 5j, TIMES[:10]) + track(2, 3000, 5j, TIMES[90:]), truth)
    assert (got["held"], got["switches"], got["vessel_scans"]) == (1, 0, 20)


def test_two_vessels_side_by_side_keep_their_tracks():
    targets = track(1, 3000, 0j, TIMES[:50]) + track(1, 3030, 0j, TIMES[50:])
    targets += track(2, 3040, 0j, TIMES[:50]) + track(2, 3010, 0j, TIMES[50:])
    assert figures(targets, vessel(1, 3000) + vessel(2, 3040))["switches"] == 0


def test_an_antenna_that_slows_down_loses_nothing():
    times = np.append(np.arange(0, 150, 1.25), TIMES[60:])
    assert figures(track(1, 3000, 5j, times), vessel(1, 3000, 5j))["held"] == 1


@pytest.mark.parametrize(
    ("range_m", "length_m", "error", "held"),
    [(200, 6, 25, 1), (200, 6, 70, 0), (5000, 300, 240, 1), (5000, 300, 260, 0), (5000, 0, 350j, 1)],
)
def test_the_gate_suits_the_range_and_the_vessel(range_m, length_m, error, held):
    assert figures(track(1, range_m + error), vessel(1, range_m, length_m=length_m))["held"] == held


def test_offsets_are_those_of_the_tracks():
    places = 2000, 3000j, -5000
    turned = [place * cmath.rect(1 + 20 / abs(place), math.radians(-2)) for place in places]
    truth = [row for number, place in enumerate(places) for row in vessel(number, place)]
    got = figures([row for number, place in enumerate(turned) for row in track(number, place)], truth)
    assert got["bearing_offset_deg"] == pytest.approx(-2, abs=0.02)
    assert got["range_offset_m"] == pytest.approx(20, abs=2.5)


def gospa_by_definition(ones, others, cut_off=200):
    """Equation 1 of Rahmathullah et al., with p = 2 and alpha = 2."""
    few, many = sorted((ones, others), key=len)
    least = min(
        sum(min(abs(one - other), cut_off) ** 2 for one, other in zip(few, chosen, strict=True))
        for chosen in itertools.permutations(many, len(few))
    )
    return math.sqrt(least + cut_off**2 / 2 * (len(many) - len(few)))


@pytest.mark.parametrize("seed", range(20))
def test_gospa_is_as_defined(seed):
    rng = np.random.default_rng(seed)
    ones, others = ((3000 + rng.uniform(0, 450, (rng.integers(1, 7), 2)) @ [1, 1j]).tolist() for _ in "12")
    targets = [row for number, place in enumerate(ones) for row in track(number, place, 0j, [0])]
    truth = [row for number, place in enumerate(others) for row in vessel(number, place, 0j, [0])]
    assert figures(targets, truth)["gospa_m"] == pytest.approx(gospa_by_definition(ones, others), abs=0.06)


def on_the_earth(rows, lat, lon):
    for row in rows:
        place = complex(row["north_m"], row["east_m"])
        at_lon, at_lat, _ = earth().fwd(lon, lat, math.degrees(cmath.phase(place)), abs(place))
        yield row | {"lat": at_lat, "lon": at_lon, "north_m": 0, "east_m": 0}


def test_latitudes_come_before_metres_and_cross_the_date_line():
    targets = on_the_earth(track(1, 3000 - 500j, 5j) + track(2, 3000 + 900j), 70, 180)
    truth = on_the_earth(without(vessel(1, 3000 - 500j, 5j), "speed_mps"), 70, 180)
    got = figures(targets, truth)
    assert (got["held_with_right_motion"], got["false_tracks"]) == (1, 1)


@pytest.mark.parametrize("unknown", [(), ("range_m", "bearing_deg", "course_deg", "speed_mps")])
@pytest.mark.parametrize(("warned_s", "late", "missed"), [(100, 0, 0), (160, 1, 0), (999, 1, 1)])
def test_an_alarm_is_timely_late_or_missed(warned_s, late, missed, unknown):
    """Own ship runs at a buoy, which is within nine tenths of the TCPA limit from 120 s."""
    rows = track(1, 3000 + 30j, own_velocity=10)
    targets = [row | {"dangerous": row["time"] >= START_S + warned_s} for row in rows]
    truth = without(vessel(1, 3000 + 30j, own_velocity=10), *unknown)
    got = figures(targets, truth, AlarmSettings(cpa_m=500, tcpa_s=200))
    assert (got["dangers"], got["late_alarms"], got["missed_alarms"]) == (1, late, missed)
    assert got["false_alarms"] == 0


def test_an_alarm_is_false_on_a_safe_vessel_or_on_none():
    runs = (3000 + 1000j, -10), (3000 + 520j, -10), (-3000, 10)  # safe, at the limit, and not there
    targets = [row for number, run in enumerate(runs) for row in track(number, *run, dangerous=True)]
    got = figures(targets, vessel(0, *runs[0]) + vessel(1, *runs[1]), AlarmSettings(cpa_m=500))
    assert (got["dangers"], got["false_alarms"], got["false_alarms_on_vessels"]) == (0, 2, 1)


@pytest.mark.parametrize(
    ("truth", "given", "true", "right"),
    [
        ({"type": "tanker", "length_m": 200}, "large", "large", 1),
        ({"type": "tanker", "length_m": 200}, "medium", "large", 0),
        ({"length_m": 90}, "large", "medium", 1),
        ({"length_m": 90}, "unknown", "medium", 0),
        ({"type": "tanker", "length_m": 200}, "ferry", "tanker", 0),
        ({"type": "cargo"}, "container", "cargo", 1),
        ({"type": "buoy", "length_m": 3}, "small", "non_vessel", 0),
        ({"class": "kayak", "length_m": 3}, "small", "kayak", 0),
    ],
)
def test_the_true_class_is_of_the_kind_that_the_model_gives(truth, given, true, right):
    got = figures(track(1, 3000, **{"class": given}), vessel(1, 3000, **truth))
    assert (got["class_confusion"], got["class_right"]) == ({true: {given: 100}}, right)


def test_what_is_unknown_is_none():
    got = figures(track(1, 3000), [])
    assert (got["held"], got["switches"], got["class_right"], got["false_tracks"]) == (None, None, None, 1)
    got = figures([], without(vessel(1, 3000), "range_m"))
    assert (got["held"], got["late_alarms"], got["bearing_offset_deg"]) == (0, None, None)
    assert figures([], [], None, (0, 3600))["false_tracks_per_hour"] == 0
    assert Score().figures()["false_tracks_per_hour"] is None


def test_scores_add_up():
    truth = vessel(1, 3000, length_m=10)
    scores = [score(track(1, place, **{"class": "small"}), truth) for place in (3000, 3000, 0)]
    total = sum(scores, Score())
    assert (total.all.held, total.all.in_view, total.false_tracks) == (200, 300, 1)
    assert total.classes == Counter({("small", "small"): 200})
    assert total.figures()["gospa_m"] == pytest.approx(200 / math.sqrt(3), abs=0.06)
