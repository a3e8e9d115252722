"""The tracker's speed on simulated plots, beside Stone Soup."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

import numpy as np
from stonesoup.dataassociator.tree import DetectionKDTreeGNN2D
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater

from benchmarks.common import heading, race, row
from stages.messages import Classified, Floats, Plots, Sweep, Targets
from stages.settings import TrackerSettings
from stages.tactical.tracking.stage import Tracker

PERIOD_S, SECTORS = 2.5, 8
SETTLING_TURNS, TIMED_TURNS = 10, 15
NOISE_M = 5.0
AREA_PER_SHIP_M2 = 1e6


def main() -> None:
    counts = 100, 200, 2000
    *ours, theirs = race(*map(_sapri, counts[1:]), _stone_soup(200), rounds=TIMED_TURNS)
    ours = race(_sapri(counts[0]), rounds=TIMED_TURNS) + ours  # alone, with warm caches
    heading("Simulated tracks", "A turn, ms", "A sector, µs", "Cost against 200")
    for count, time_s in zip(counts, ours, strict=True):
        row(count, f"{time_s * 1e3:.2f}", f"{time_s / SECTORS * 1e6:.0f}", f"{time_s / ours[1]:.1f}")
    row("200, Stone Soup", f"{theirs * 1e3:.0f}", "", f"{theirs / ours[1]:.0f}")


def _turns(count: int) -> Iterator[Floats]:
    """Each turn's plots, as north and east, of ships spread evenly over a ring."""
    random = np.random.default_rng(0)
    radius = np.sqrt(random.uniform(1, 1 + count, count) * AREA_PER_SHIP_M2 / np.pi)
    places = radius * np.exp(2j * np.pi * random.random(count))
    velocities = random.uniform(0, 10, count) * np.exp(2j * np.pi * random.random(count))
    for turn in range(SETTLING_TURNS + TIMED_TURNS):
        now = places + velocities * turn * PERIOD_S
        yield np.column_stack([now.real, now.imag]) + random.normal(0, NOISE_M, (count, 2))


def _sectors(turn: int, places: Floats) -> list[Classified]:
    share = np.arctan2(places[:, 1], places[:, 0]) / (2 * np.pi) % 1
    sectors = []
    for sector in range(SECTORS):
        chosen, end = (share * SECTORS).astype(int) == sector, turn + (sector + 1) / SECTORS
        ones = np.ones(chosen.sum())
        plots = Plots.of(
            (turn + share[chosen]) * PERIOD_S,
            range_m=np.hypot(*places[chosen].T),
            angle_deg=share[chosen] * 360,
            heading_deg=0 * ones,
            depth_m=25 * ones,
            width_deg=1.2 * ones,
        )
        votes, label = np.empty((0, len(ones), 1), np.float32), np.zeros(len(ones), np.int64)
        sectors.append(
            Classified(Sweep(end * PERIOD_S, end, 0), plots, ("ship",), (), (), votes, label, ones)
        )
    return sectors


def _sapri(count: int) -> Callable[[], int]:
    """A function that tracks the next turn, from plots to targets."""
    tracker = Tracker(TrackerSettings())
    turns = iter([_sectors(turn, places) for turn, places in enumerate(_turns(count))])

    def step() -> int:
        outputs = [output for sector in next(turns) for output in tracker.process(sector)]
        return sum(len(output.id) for output in outputs if isinstance(output, Targets))

    return _settled(step, count)


def _stone_soup(count: int) -> Callable[[], int]:
    """One Kalman filter and global assignment. Its tracks are given, so it starts and ends none."""
    model = LinearGaussian(4, (0, 2), NOISE_M**2 * np.eye(2))
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(0.05)] * 2))
    updater = KalmanUpdater(model)
    hypothesiser = DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=4)
    associator = DetectionKDTreeGNN2D(hypothesiser, predictor, updater, max_distance=100)
    start, plots = datetime.fromisoformat("2000-01-01"), list(_turns(count))
    covariance = np.diag([NOISE_M**2, 50, NOISE_M**2, 50])
    tracks = {Track([GaussianState([north, 0, east, 0], covariance, start)]) for north, east in plots[0]}
    times = [start + timedelta(seconds=turn * PERIOD_S) for turn in range(len(plots))]
    scans = iter(
        [
            (time, {Detection(place, timestamp=time, measurement_model=model) for place in places})
            for time, places in zip(times, plots, strict=True)
        ]
    )

    def step() -> int:
        time, detections = next(scans)
        pairs = associator.associate(tracks, detections, time)
        for track, hypothesis in pairs.items():
            track.append(updater.update(hypothesis) if hypothesis else hypothesis.prediction)
        return sum(map(bool, pairs.values()))

    return _settled(step, count)


def _settled(step: Callable[[], int], count: int) -> Callable[[], int]:
    held = [step() for _ in range(SETTLING_TURNS)][-1]
    if abs(held - count) > 0.05 * count:
        raise SystemExit(f"a tracker holds {held} of {count} ships, so its time would mean nothing")
    return step
