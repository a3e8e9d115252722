"""The tracker's parts, against closed forms and Stone Soup, and for consistency. All data is simulated."""

from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pytest
from scipy import stats

from stages.tactical.tracking import association, existence, imm, kalman, scatter
from stages.tactical.tracking.clutter import Stray, Strays
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import Plot
from tests.stages.tactical.scene import Scene, Ship, polar

P, STEP_S, NONE = Parameters(), 2.5, (0.0, 0.0, 0.0)
MEASURED = np.kron([[1, 0, 1]], np.eye(2))  # the place plus the wander


def matrix(covariance):
    north, both, east = covariance
    return np.array([[north, both], [both, east]])


def record(kind):
    return np.zeros(1, kind.dtype)[0]


def correct(mean, covariance, place, noise):
    expected, spread = kalman.expected(mean, covariance)
    information = kalman.inverse(kalman.summed(spread, noise, 1.0))
    kalman.update(mean, covariance, kalman.times(information, place - expected), information)


def model(acceleration, wander, kept):
    transition = np.kron([[1, STEP_S, 0], [0, 1, 0], [0, 0, kept]], np.eye(2))
    moments = [[STEP_S**3 / 3, STEP_S**2 / 2, 0], [STEP_S**2 / 2, STEP_S, 0], [0, 0, 0]]
    noise = np.kron(moments, matrix(acceleration)) + np.kron(np.diag([0, 0, 1 - kept**2]), matrix(wander))
    return transition, noise


def test_a_step_of_the_filter_is_that_of_the_textbook():
    random = np.random.default_rng(0)
    mean, root = random.normal(0, 9, 6), random.normal(0, 3, (6, 6))
    covariance, acceleration, wander, noise = (
        root @ root.T,
        (0.3, 0.1, 0.2),
        (40.0, -9.0, 20.0),
        (25.0, 7.0, 9.0),
    )
    transition, process = model(acceleration, wander, 0.8)
    ahead, spread = transition @ mean, transition @ covariance @ transition.T + process
    gain = spread @ MEASURED.T @ np.linalg.inv(MEASURED @ spread @ MEASURED.T + matrix(noise))
    kalman.predict(mean, covariance, STEP_S, acceleration, wander, 0.8)
    correct(mean, covariance, 4 - 7j, noise)
    np.testing.assert_allclose(mean, ahead + gain @ ([4, -7] - MEASURED @ ahead))
    np.testing.assert_allclose(covariance, spread - gain @ MEASURED @ spread)


def test_without_wander_the_filter_is_stone_soups():
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition import linear
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.types.detection import Detection
    from stonesoup.types.hypothesis import SingleHypothesis
    from stonesoup.types.state import GaussianState
    from stonesoup.updater.kalman import KalmanUpdater

    noise, time, order = (25.0, 7.0, 9.0), datetime.fromisoformat("2000-01-01"), [0, 2, 1, 3]
    predictor = KalmanPredictor(
        linear.CombinedLinearGaussianTransitionModel([linear.ConstantVelocity(0.2)] * 2)
    )
    updater = KalmanUpdater(LinearGaussian(4, (0, 2), matrix(noise)))
    mean, covariance = np.zeros(6), np.diag([25.0, 25, 50, 50, 0, 0])
    theirs = GaussianState(mean[order], covariance[order][:, order], time)
    for place in np.random.default_rng(0).normal([10, -5], 4, (20, 2)).cumsum(axis=0):
        time += timedelta(seconds=STEP_S)
        theirs = updater.update(
            SingleHypothesis(predictor.predict(theirs, time), Detection(place, timestamp=time))
        )
        kalman.predict(mean, covariance, STEP_S, (0.2, 0.0, 0.2), NONE, 0.0)
        correct(mean, covariance, complex(*place), noise)
    np.testing.assert_allclose(mean[order], np.ravel(theirs.mean))
    np.testing.assert_allclose(covariance[order][:, order], theirs.covar)


def test_the_filters_errors_fit_its_covariance():
    random, runs = np.random.default_rng(0), 300
    acceleration, wander, noise = (0.05, 0.0, 0.05), (100.0, 30.0, 50.0), (25.0, 7.0, 9.0)
    (transition, process), total = model(acceleration, wander, 0.8), 0
    for _ in range(runs):
        mean, covariance, true = np.zeros(6), 25 * np.eye(6), random.normal(0, 5, 6)
        errors = random.multivariate_normal([0, 0], matrix(noise), 20)
        for push, error in zip(random.multivariate_normal(np.zeros(6), process, 20), errors, strict=True):
            true = transition @ true + push
            kalman.predict(mean, covariance, STEP_S, acceleration, wander, 0.8)
            correct(mean, covariance, complex(*MEASURED @ true + error), noise)
        total += (mean - true) @ np.linalg.solve(covariance, mean - true)
    assert 0.005 < stats.chi2.cdf(total, 6 * runs) < 0.995


def test_the_reported_errors_fit_the_true_ones():
    ships = [Ship(1500 + 150 * index, 18 * index + 5, 77 * index, 6, depth_m=40) for index in range(20)]
    ratios = []
    for rows in Scene(ships, turns=40, noise=0.15).run():
        ship = min(
            ships,
            key=lambda ship, row=rows[0]: abs(
                ship.at(row["time"]) - polar(row["range_m"], row["bearing_deg"])
            ),
        )
        ratios += [(row["range_m"] - abs(ship.at(row["time"]))) / row["range_error_m"] for row in rows[10:]]
    assert 0.5 < np.std(ratios) < 1.2


@pytest.mark.parametrize(
    ("mode", "path"),
    [
        (imm.REST, lambda time: 0j),
        (imm.STEADY, lambda time: 6j * time),
        (imm.TURNING, lambda time: polar(100, 6 * time) - 100),
    ],
)
def test_the_mode_that_moves_the_target_is_the_likeliest(mode, path):
    estimate, pairs, noise = np.zeros(1, imm.Imm.dtype), np.zeros(1, association.PAIR), (4.0, 0.0, 4.0)
    measurement = pairs[0]["measurement"]
    imm.start(estimate[0], 0.0, 0j, noise, NONE, P)
    for time in STEP_S * np.arange(1, 20):
        imm.predict(estimate[0], time, 10.0, NONE, P, estimate.copy()[0])
        measurement["place"], measurement["noise"], measurement["probability"] = path(time), noise, 1
        imm.weigh(estimate[0], measurement)
        imm.update(estimate[0], pairs)
    assert estimate[0]["probability"][mode] > 0.7
    assert estimate[0]["place"] == pytest.approx(path(time), abs=2)


@pytest.mark.parametrize("odds", [0, 0.5, 40])
def test_existence_follows_the_formula_of_integrated_pda(odds):
    """Musicki, Evans and Stankovic 1994. `odds` is the plot's likelihood over the density of clutter."""
    state = record(existence.Existence)
    state["visible"] = before = 0.6
    expected = existence.detection(state, P)
    weight = expected * odds / (1 - expected)
    delta = P.detection * (1 - odds)
    after = (1 - delta) * before / (1 - delta * before)
    assert existence.update(state, weight / (1 + weight), P) == pytest.approx(after)


def marginals(weights):
    """By listing every joint event: each track takes one plot or none, and no plot is taken twice."""
    tracks, plots = weights.shape
    padded, sums = np.c_[weights, np.ones(tracks)], np.zeros((tracks, plots + 1))
    for event in product(range(plots + 1), repeat=tracks):
        if all(event.count(plot) <= 1 for plot in range(plots)):
            sums[range(tracks), event] += padded[range(tracks), event].prod()
    return sums[:, :-1] / sums.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("weights", "within"),
    [
        ([[30, 2, 0], [0, 9, 0], [0, 4, 0.5]], 0.003),  # with no loop, belief propagation is exact
        ([[30, 2, 0.1], [1, 9, 3], [0.2, 4, 0.5]], 0.07),
    ],
)
def test_association_gives_the_marginals_of_the_joint_events(weights, within):
    weights, pairs = np.array(weights), np.zeros(9, association.PAIR)
    pairs["weight"], pairs["plot"] = weights.ravel(), np.tile(range(3), 3)
    association.associate(pairs, np.arange(0, 10, 3), 3)
    assert pairs["probability"].reshape(3, 3) == pytest.approx(marginals(weights), abs=within)


@pytest.mark.parametrize("error_m", [1, 30])
def test_scatter_is_learned_from_a_guess_that_is_far_out(error_m):
    random, line, learned, guess = (
        np.random.default_rng(0),
        record(scatter.Line),
        record(scatter.Scatter),
        25 + 25j,
    )
    line["last_s"] = np.nan
    for time in STEP_S * np.arange(300):
        place = 7j * time + complex(*random.normal(0, [error_m, 5]))
        scatter.learn(learned, scatter.miss(line, place, time), guess, 1.0, 100.0)
    variance = scatter.variance(learned, guess)
    assert np.sqrt([variance.real, variance.imag]) == pytest.approx([error_m, 5], rel=0.2)


def test_the_density_of_clutter_is_that_of_the_strays_as_strong():
    random, strays = np.random.default_rng(0), Strays()
    for _ in range(8):
        turn = np.ones(400, Stray.dtype)
        turn["offset"] = random.uniform(-1000, 1000, (400, 2)) @ [1, 1j]
        turn["range_m"] = abs(turn["offset"])
        strays.add(turn)
        strays.next_turn()
    plots = np.zeros(41, Plot.dtype)
    plots["range_m"], plots["direction"], plots["strength"] = (
        700,
        polar(1, 9 * np.arange(41)),
        [1] * 40 + [10],
    )
    strays.weigh(plots)
    assert plots["clutter"][:40].mean() == pytest.approx(400 / 2000**2, rel=0.2)
    assert plots["clutter"][40] < 1e-7
