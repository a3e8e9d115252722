"""Labelled echoes from the simulator, through the chain's own stages."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from rich.console import Console
from rich.progress import track

from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.stage import Collector
from sapri.chain import echo_chain
from sapri.config import Config
from sapri.learning.classes import SIZE_LIMITS_M, SIZES
from sapri.simulator import FINE_RADAR, Radar, Scene, Simulation, Truth, Vessel, random_radar, random_scene
from sapri.training import Dataset
from stages.messages import MEASURES, NON_VESSEL, Features

BOAT_POINTS, OPEN_WATER_CONTRAST = 4.0, 3.0  # extent over a small echo's; peak over background
COMPANY_EVERY = 6  # vessels
MOST_PER_CAUSE = 6  # of each kind of non-vessel in a scene, so that a stormy one does not rule the rest


def sized_echoes(seed: int) -> Dataset:
    """Any radar, over any sea. A buoy's echo is a boat's there, so buoys are left out."""
    rng = np.random.default_rng(seed)
    radar = random_radar(rng)
    return _echoes(_with_company(random_scene(rng, radar), radar), radar, _size_of, seed, boat=SIZES[0])


def typed_echoes(seed: int) -> Dataset:
    """The fine radar. Each seed has its own hulls and sea state."""
    rng = np.random.default_rng(seed)
    scene = random_scene(rng, FINE_RADAR, vessels=120)
    sea_db = scene.weather.sea_db and 0.7 * scene.weather.sea_db  # a small cell holds less of the sea
    scene = replace(scene, weather=replace(scene.weather, sea_db=sea_db))
    return _echoes(scene, FINE_RADAR, lambda vessel: vessel.type, seed)


def gather(echoes_of: Callable[[int], Dataset], seeds: range) -> Dataset:
    with ProcessPoolExecutor() as pool:
        scenes = list(
            track(pool.map(echoes_of, seeds), "Simulating", len(seeds), console=Console(stderr=True))
        )
    columns = ("rows", "labels", "chips", "groups", "cell_m")
    joined = {name: np.concatenate([getattr(scene, name) for scene in scenes]) for name in columns}
    return Dataset(MEASURES, **joined)  # type: ignore[arg-type]


def _with_company(scene: Scene, radar: Radar) -> Scene:
    """Give some vessels twins so close that their echoes merge, or every merged echo would seem land."""
    rng, twins = scene.random("company"), []
    for vessel in scene.vessels[::COMPANY_EVERY]:
        place = complex(vessel.north_m, vessel.east_m)
        for _ in range(rng.integers(1, 3)):
            outward = rng.uniform(-1.5, 1.5) * (radar.pulse_m + vessel.length_m) / abs(place)
            other = place * (1 + outward + 1j * np.radians(radar.beam_deg) * rng.uniform(-1.5, 1.5))
            twins.append(replace(vessel, north_m=other.real, east_m=other.imag))
    return replace(scene, vessels=(*scene.vessels, *twins))


def _size_of(vessel: Vessel) -> str:
    return "" if vessel.type == "buoy" else SIZES[np.digitize(vessel.length_m, SIZE_LIMITS_M)]


def _echoes(
    scene: Scene, radar: Radar, class_of: Callable[[Vessel], str], seed: int, boat: str = ""
) -> Dataset:
    """Each vessel's main echo in one turn, and a few of all else.

    Clutter that looks like a boat gets the class `boat`, or is left out.
    """
    collector = Collector()
    nodes = echo_chain(partial(Simulation, scene, radar, 2), Config()).nodes
    run_in_process(Graph(*nodes, Node("collector", lambda: collector, ("features",))))
    batches = [message for message in collector.messages if isinstance(message, Features)]
    rows = np.concatenate([batch.measures for batch in batches])
    time_s, range_m, bearing_deg, land, clipped = (
        np.concatenate([getattr(batch.plots, name) for batch in batches])
        for name in ("time_s", "range_m", "bearing_deg", "land", "clipped")
    )
    causes = Truth(scene).under(radar, time_s, range_m, bearing_deg)
    labels = np.array([*map(class_of, scene.vessels), NON_VESSEL])[causes.vessel]

    measure = dict(zip(MEASURES, rows.T, strict=True))
    # Mostly the second turn, when the resolution is known; but a model must also serve in the first.
    in_turn = (time_s >= scene.start_s + radar.turn_s) == bool(seed % 4)
    # Whatever caused it, a compact echo on open water is what a boat gives, so it must not teach otherwise.
    compact = np.maximum(measure["log_depth_in_points"], measure["log_span_in_points"]) < np.log(BOAT_POINTS)
    boat_like = compact & (measure["log_contrast"] > np.log(OPEN_WATER_CONTRAST))

    by_size = np.argsort(-measure["log_area"])
    vessels = by_size[((causes.vessel >= 0) & in_turn)[by_size]]
    chosen = [vessels[np.unique(causes.vessel[vessels], return_index=True)[1]]]
    rng = scene.random("examples")
    for kind in ("land", "rain", "nothing"):
        chosen.append(
            rng.permutation(np.flatnonzero((causes.kind == kind) & in_turn & ~boat_like))[:MOST_PER_CAUSE]
        )
    stray = (causes.vessel < 0) & boat_like
    labels[stray] = boat
    chosen.append(rng.permutation(np.flatnonzero(stray & in_turn))[:MOST_PER_CAUSE])
    kept = np.concatenate(chosen)
    kept = kept[(~land & ~clipped & (labels != ""))[kept]]
    chips = np.concatenate([batch.chips for batch in batches])
    scenes, cell_m = np.full(len(rows), seed), np.full(len(rows), radar.cell_m)
    return Dataset(MEASURES, rows, labels, chips, scenes, cell_m=cell_m).take(kept)
