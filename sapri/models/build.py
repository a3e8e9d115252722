"""Rebuilds the shipped model from the simulator: `python -m sapri.models.build`."""

from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.stage import Collector
from sapri.chain import echo_chain
from sapri.config import Config
from sapri.models import DEFAULT_MODEL
from sapri.simulator import Simulation, Truth, random_radar, random_scene
from sapri.training import classify, train_ensemble
from stages.messages import MEASURES, NON_VESSEL, Features, Integers, Singles
from stages.model import Model

SIZES, SIZE_LIMITS_M = ("small", "medium", "large"), (25.0, 100.0)
TRAINING_SEEDS, TEST_SEEDS = range(1200), range(100_000, 100_200)
MOST_PER_CAUSE = 6  # of each kind of non-vessel in a scene, so that a stormy one does not rule the rest


class Examples(NamedTuple):
    rows: Singles
    labels: NDArray[np.str_]
    scenes: Integers


def examples_from(seed: int) -> Examples:
    """One turn of a random radar over a random sea, through the chain's own stages."""
    rng = np.random.default_rng(seed)
    radar = random_radar(rng)
    scene = random_scene(rng, radar)
    collector = Collector()
    nodes = echo_chain(partial(Simulation, scene, radar, 1), Config()).nodes
    run_in_process(Graph(*nodes, Node("collector", lambda: collector, ("features",))))
    batches = [message for message in collector.messages if isinstance(message, Features)]
    rows = np.concatenate([batch.measures for batch in batches])
    time_s, range_m, bearing_deg, oversize, clipped = (
        np.concatenate([getattr(batch.plots, name) for batch in batches])
        for name in ("time_s", "range_m", "bearing_deg", "oversize", "clipped")
    )
    causes = Truth(scene).under(radar, time_s, range_m, bearing_deg)
    lengths_m = np.array([vessel.length_m for vessel in scene.vessels])[causes.vessel]
    is_vessel = causes.kind == "vessel"
    labels = np.where(is_vessel, np.array(SIZES)[np.digitize(lengths_m, SIZE_LIMITS_M)], NON_VESSEL)

    # A buoy's echo is a boat's echo. Teaching it as no vessel would teach the model to doubt boats.
    usable = ~causes.mixed & ~oversize & ~clipped
    by_size = np.argsort(-rows[:, MEASURES.index("log_area")])
    vessels = by_size[(usable & is_vessel)[by_size]]
    chosen = [vessels[np.unique(causes.vessel[vessels], return_index=True)[1]]]  # each one's main echo
    for kind in ("land", "rain", "nothing"):
        chosen.append(rng.permutation(np.flatnonzero(usable & (causes.kind == kind)))[:MOST_PER_CAUSE])
    kept = np.concatenate(chosen)
    return Examples(rows[kept], labels[kept], np.full(len(kept), seed))


def examples(seeds: range) -> Examples:
    with ProcessPoolExecutor() as pool:
        scenes: Iterable[Examples] = track(pool.map(examples_from, seeds), "Simulating", total=len(seeds))
        return Examples(*map(np.concatenate, zip(*scenes, strict=True)))


def print_confusion(model: Model, test: Examples) -> None:
    answers = np.array(model.classes)[classify(model, test.rows).label]
    names = (*SIZES, NON_VESSEL)
    print(f"{'truth':>12}{'echoes':>12}", *(f"{name:>11}" for name in names))
    for truth in names:
        given = answers[test.labels == truth]
        print(f"{truth:>12}{len(given):>12}", *(f"{np.mean(given == name):>11.0%}" for name in names))


def main() -> None:
    training = examples(TRAINING_SEEDS)
    print(f"Training on {len(training.rows):,} echoes")
    model = train_ensemble(training.rows, training.labels, measures=MEASURES, groups=training.scenes)
    model.save(DEFAULT_MODEL)
    print_confusion(model, examples(TEST_SEEDS))


if __name__ == "__main__":
    main()
