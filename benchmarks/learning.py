"""Harvests simulated traffic, trains on it, and names the silent vessels of new traffic."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import heading, row, sapri
from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.logs import configure_logs
from pipeline.stage import Collector
from sapri.chain import radar_chain, up_to
from sapri.config import Config, RecognitionSettings
from sapri.harvest.settings import HarvestSettings
from sapri.harvest.store import merge
from sapri.learning.classes import CODES, SIZES, sizes_of, types_of
from sapri.models import DEFAULT_MODEL, TYPES_MODEL
from sapri.simulator import SHIP_TYPES, Radar, Simulation, Truth, traffic_scene
from stages.messages import NON_VESSEL, STATUSES, UNKNOWN, Targets

RADARS = {
    "harbour radar": Radar(2048, 1024, 2.5, 30, beam_deg=0.45, pulse_m=4, style="logarithmic", snr_db=18),
    "ship's radar": Radar(2048, 768, 7.5, 24, beam_deg=1.2, pulse_m=15, style="logarithmic", snr_db=18),
}
HARVEST_SEEDS, TEST_SEEDS = range(1000, 1030), range(2000, 2016)  # the design saw only seeds below 1000
HARVEST_TURNS, TEST_TURNS, VESSELS = 8, 16, 70
PLAIN = {name: str(types_of(np.array([kind.ais_code]))[0]) for name, kind in SHIP_TYPES.items()}


def scene_of(seed: int, radar: Radar):
    return traffic_scene(seed, radar, VESSELS, silent=1 / 3, wrong_type=0.05)


def harvest(radar: Radar, folder: Path, seed: int, model: Path = DEFAULT_MODEL) -> Path:
    store = folder / f"{seed}.db"
    source = partial(Simulation, scene_of(seed, radar), radar, HARVEST_TURNS)
    config = Config(harvest=HarvestSettings(store), recognition=RecognitionSettings(model))
    run_in_process(up_to(radar_chain(source, config), "harvester"))
    return store


def tracks(radar: Radar, model: Path, seed: int) -> list[tuple]:
    """For each silent vessel and buoy: its type and length, and its longest track's last class and length."""
    scene, collector = scene_of(seed, radar), Collector()
    config = replace(Config(), recognition=RecognitionSettings(model))
    nodes = radar_chain(partial(Simulation, scene, radar, TEST_TURNS), config).nodes
    run_in_process(Graph(*nodes, Node("collector", lambda: collector, ("tactical",))))
    truth, seen, last = Truth(scene), [Counter() for _ in range(len(scene.vessels) + 1)], {}
    for targets in (each for each in collector.messages if isinstance(each, Targets)):
        under = truth.under(radar, targets.time_s, targets.range_m, targets.bearing_deg).vessel
        for at in np.flatnonzero(targets.has_track & (targets.status == STATUSES.index("tracking"))):
            seen[under[at]][targets.id[at]] += 1
            last[under[at], targets.id[at]] = targets.label[at], targets.length_m[at]
    return [
        (vessel.type, vessel.length_m, *last[at, seen[at].most_common(1)[0][0]])
        for at, vessel in enumerate(scene.vessels)
        if seen[at] and not truth.identities[at].transmits
    ]


def figures(found: list[tuple]) -> Iterator[str]:
    kind, length_m, label, said_m = map(np.array, zip(*found, strict=True))
    ship = kind != "buoy"
    plain, said = (np.array([PLAIN.get(name, name) for name in names]) for names in (kind, label))
    said_size = np.where(np.isin(label, (*SIZES, UNKNOWN, NON_VESSEL)), label, sizes_of(said_m))
    yield str(ship.sum())
    yield "-" if not np.isin(said, list(PLAIN.values())).any() else f"{np.mean((said == plain)[ship]):.1%}"
    yield f"{np.mean((label == UNKNOWN)[ship]):.1%}"
    yield f"{np.mean((said_size == sizes_of(length_m))[ship]):.1%}"
    yield f"{np.nanmean(abs(said_m / length_m - 1)[ship]):.1%}"
    yield f"{np.sum(np.isin(said[~ship], list(CODES)))} of {np.sum(~ship)}"


def main() -> None:
    configure_logs(level="error")  # crowded scenes raise alarms
    heading(
        "Radar",
        "Model",
        "Tracks",
        "Type right",
        "Unknown",
        "Size right",
        "Length error",
        "Buoys given a type",
    )
    for name, radar in RADARS.items():
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
            store, learned = Path(folder, "harvest.db"), Path(folder, "learned.npz")
            for part in pool.map(partial(harvest, radar, Path(folder)), HARVEST_SEEDS):
                merge(store, part)
            vessels = sum(sapri("train", store, "-o", learned)["vessels"].values())
            models = {
                f"learned from {vessels} vessels": learned,
                "types": TYPES_MODEL,
                "sizes": DEFAULT_MODEL,
            }
            for title, model in models.items():
                scenes = pool.map(partial(tracks, radar, model), TEST_SEEDS)
                row(name, title, *figures([each for scene in scenes for each in scene]))


if __name__ == "__main__":
    main()
