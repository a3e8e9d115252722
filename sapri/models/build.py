"""Rebuilds the shipped model from the simulator: `python -m sapri.models.build`."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from rich.progress import track

from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.stage import Collector
from sapri.chain import echo_chain
from sapri.config import Config
from sapri.models import DEFAULT_MODEL
from sapri.simulator import Simulation, Truth, random_radar, random_scene
from sapri.training import Dataset, classify, train_ensemble
from stages.messages import MEASURES, NON_VESSEL, UNKNOWN, Features
from stages.model import Model

SIZES, SIZE_LIMITS_M = ("small", "medium", "large"), (25.0, 100.0)
TRAINING_SEEDS, TEST_SEEDS = range(1200), range(100_000, 100_200)
MOST_PER_CAUSE = 6  # of each kind of non-vessel in a scene, so that a stormy one does not rule the rest


def examples_from(seed: int) -> Dataset:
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
    chips = np.concatenate([batch.chips for batch in batches])
    scenes, cell_m = np.full(len(rows), seed), np.full(len(rows), batches[-1].sweep.cell_m)
    return Dataset(MEASURES, rows, labels, chips, scenes, cell_m=cell_m).take(kept)


def examples(seeds: range) -> Dataset:
    with ProcessPoolExecutor() as pool:
        scenes = list(track(pool.map(examples_from, seeds), "Simulating", total=len(seeds)))
    columns = ("rows", "labels", "chips", "groups", "cell_m")
    joined = {name: np.concatenate([getattr(scene, name) for scene in scenes]) for name in columns}
    return Dataset(MEASURES, **joined)


def print_confusion(model: Model, test: Dataset) -> None:
    answers = np.array([*model.classes, UNKNOWN])[classify(model, test).label]
    names = (*SIZES, NON_VESSEL, UNKNOWN)
    print(f"{'truth':>12}{'echoes':>12}", *(f"{name:>11}" for name in names))
    for truth in names[:-1]:
        given = answers[test.labels == truth]
        print(f"{truth:>12}{len(given):>12}", *(f"{np.mean(given == name):>11.0%}" for name in names))


def main() -> None:
    training = examples(TRAINING_SEEDS)
    print(f"Training on {len(training.rows):,} echoes")
    model = train_ensemble(training)
    model.save(DEFAULT_MODEL)
    print_confusion(model, examples(TEST_SEEDS))


if __name__ == "__main__":
    main()
