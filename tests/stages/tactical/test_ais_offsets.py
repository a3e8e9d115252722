"""The radar's misalignment, found and taken out as the chain runs."""

from dataclasses import replace
from os import getpid

import numpy as np
import pytest

from pipeline.graph import RunReport, StageReport
from sapri.cli.status import _lines
from sapri.health import Health
from stages.messages import Classified, HeadingStep
from stages.tactical.ais.offsets import BEARING, LEAST_ODDS, RANGE, Estimator, Looks
from tests.stages.tactical.scene import EPOCH, Scene, Ship, polar
from tests.stages.tactical.test_ais import EARTH, MMSI, Bridge, lat_lon, reports, stream

OWN = Ship(0, 0, 20, 10)
FLEET = [Ship(2500 + 500 * n, 40 + 65 * n, 80 * n, 3 + n) for n in range(5)]
BUOY, SILENT = Ship(3000, 300), Ship(5000, 330, 110, 7)


def misaligned(ships, said, error_deg, error_m=0, turns=36, first_s=0):
    """`error_deg` is a function of time, and `said` are the ships as AIS gives them."""
    ais = [reports(ship, range(first_s, 200, 5), MMSI + n, length_m=30) for n, ship in enumerate(said)]
    for message in stream(Scene(ships, turns, own=OWN), *ais):
        if isinstance(message, Classified):
            plots, sweep, off_deg = message.plots, message.sweep, error_deg(message.sweep.time_s - EPOCH)
            plots = replace(plots, heading_deg=plots.heading_deg + off_deg, range_m=plots.range_m + error_m)
            message = replace(message, plots=plots, sweep=replace(sweep, heading_deg=off_deg))
        yield message


def row_of(bridge, ship):
    return min(
        bridge.at(), key=lambda row: abs(complex(row["north_m"], row["east_m"]) - ship.at(row["time"]))
    )


@pytest.mark.parametrize(("error_deg", "error_m"), [(3, 0), (-10, 80)])
def test_an_error_is_found_from_a_cold_start_and_taken_out_of_every_column(error_deg, error_m):
    bridge = Bridge(misaligned([*FLEET, BUOY, SILENT], FLEET, lambda time: error_deg, error_m, 48))
    assert [row_of(bridge, ship)["mmsi"] for ship in FLEET] == [MMSI + n for n in range(5)]
    assert {row["ais"] for row in bridge.at() if row["mmsi"]} == {"matched"}
    assert (row_of(bridge, BUOY)["motion"], row_of(bridge, BUOY)["speed_mps"]) == ("at_rest", 0)
    row = row_of(bridge, SILENT)
    place, velocity = SILENT.at(row["time"]), polar(7, 110)
    offset, relative = place - OWN.at(row["time"]), velocity - polar(10, 20)
    assert abs(polar(row["range_m"], row["bearing_deg"]) - offset) < 20
    assert abs(complex(row["north_m"], row["east_m"]) - place) < 20
    assert EARTH.inv(row["lon"], row["lat"], *lat_lon(place)[::-1])[2] < 20
    assert abs(polar(row["speed_mps"], row["course_deg"]) - velocity) < 0.2
    assert abs(polar(row["relative_speed_mps"], row["relative_course_deg"]) - relative) < 0.2
    assert row["cpa_m"] == pytest.approx(abs((offset / relative).imag * relative), abs=40)


def test_the_first_estimate_is_no_manoeuvre_and_raises_no_alarm():
    bridge = Bridge(misaligned([*FLEET, SILENT], FLEET, lambda time: 6, first_s=50), cpa_m=300)
    rows = [row for row in bridge.rows if row["id"] == row_of(bridge, SILENT)["id"] and row["time"] > 35]
    assert np.diff([row["bearing_deg"] for row in rows]).min() < -5
    assert np.ptp([row["relative_speed_mps"] for row in rows]) < 0.2
    assert np.ptp([row["cpa_m"] for row in rows]) < 50
    assert bridge.alarms == []


@pytest.mark.parametrize("honest", [0, 1, 4])
@pytest.mark.parametrize("lie", [{"bearing_deg": 333}, {"bearing_deg": 331.2}, {"range_m": 5120}])
def test_one_who_lies_does_not_move_the_picture(honest, lie):
    said = [*FLEET[:honest], replace(SILENT, **lie)]
    bridge = Bridge(misaligned([*FLEET[:honest], SILENT, BUOY], said, lambda time: 0, turns=20))
    row = row_of(bridge, BUOY)
    assert abs(complex(row["north_m"], row["east_m"]) - BUOY.at(0)) < 10


def test_another_compass_moves_no_corrected_target():
    messages = list(misaligned([*FLEET, BUOY], FLEET, lambda time: 3 + 5 * (time > 60.1)))
    last = max(
        n for n, each in enumerate(messages) if isinstance(each, Classified) and each.sweep.heading_deg == 3
    )
    messages.insert(last + 1, HeadingStep(EPOCH + 60, 5))
    bridge = Bridge(messages)
    rows = [row for row in bridge.rows if row["id"] == row_of(bridge, BUOY)["id"] and row["time"] > 50]
    assert max(abs(complex(row["north_m"], row["east_m"]) - BUOY.at(0)) for row in rows) < 30
    assert all(row["has_track"] for row in bridge.rows if row["time"] > 50)


def test_the_status_gives_the_offsets():
    def status(counters):
        stages = {"acquisition": StageReport(getpid()), "tactical": StageReport(getpid(), counters=counters)}
        return Health().status(RunReport(stages=stages, started=True))

    found = status(Bridge(misaligned(FLEET, FLEET, lambda time: 3, turns=16)).stages.counters())
    assert found["offsets"]["bearing_deg"] == pytest.approx(-3, abs=0.1)
    assert list(_lines(found))[-1] == "Offsets: bearings -3.0 deg, ranges +0 m +0.0%, by 5 AIS vessels"
    assert set(status({})["offsets"].values()) == {None}
    assert "not measured" in list(_lines(status({})))[-1]


def looks(random, vessels, strays, hers=True):
    """Each vessel's echo, 4 degrees and 50 m off, among others."""
    range_m = np.repeat(random.uniform(1000, 6000, vessels), 1 + strays)
    stray = random.uniform(-300, 300, len(range_m)) + 1j * range_m * random.uniform(-0.2, 0.2, len(range_m))
    own = 50 + 1j * np.radians(4) * range_m + random.normal(size=(len(range_m), 2)) @ [20, 30j]
    error = np.where(hers & (np.arange(len(range_m)) % (1 + strays) == 0), own, stray)
    mmsi, ones = np.repeat(np.arange(vessels), 1 + strays), np.ones(len(range_m))
    return Looks(mmsi, range_m, np.nan * ones, error, (400 + 900j) * ones, ones)


def estimate(*batches):
    estimator = Estimator()
    for batch in batches:
        estimator.add(0, batch)
    return estimator.estimate()


def test_the_errors_fit_the_covariance_among_stray_echoes():
    random = np.random.default_rng(1)
    found = [estimate(looks(random, 12, 2)) for _ in range(100)]
    for row, truth in ((BEARING, -4), (RANGE, -50)):
        sigmas = [(each.mean[row] - truth) / each.covariance[row, row] ** 0.5 for each in found]
        assert 0.6 < np.sqrt(np.mean(np.square(sigmas))) < 1.2


def test_stray_echoes_alone_give_no_estimate():
    random = np.random.default_rng(2)
    assert sum(estimate(looks(random, 12, 4, hers=False)) is not None for _ in range(100)) <= 100 / LEAST_ODDS


def test_looking_again_at_the_same_error_adds_no_certainty():
    batch = looks(np.random.default_rng(3), 8, 0)
    np.testing.assert_allclose(estimate(*[batch] * 10).covariance, estimate(batch).covariance, atol=1e-9)
