"""How often the harvest names the right vessel, and how well it aligns: `python -m benchmarks.harvest`."""

import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from pipeline.in_process import run_in_process
from sapri.chain import radar_chain, up_to
from sapri.config import Config
from sapri.harvest.alignment import alignment
from sapri.harvest.settings import HarvestSettings
from sapri.harvest.store import read_store
from sapri.simulator import Radar, Simulation, Truth, random_scene, traffic_scene

RADARS = {
    "open array": Radar(1024, 512, cell_m=10, beam_deg=1.2, pulse_m=20),
    "radome": Radar(512, 512, cell_m=8, beam_deg=4, pulse_m=40, bits=4, style="thresholded"),
}
ERRORS = ((0, 0), (2, 0), (-6, 60))
FIRST_SEED, TURNS = 100, 12


def harvest_of(scene, radar, turns, store, config=Config()):  # noqa: B008
    config = replace(config, harvest=HarvestSettings(store))
    run_in_process(up_to(radar_chain(partial(Simulation, scene, radar, turns), config), "harvester"))
    return read_store(store)


def judge(harvest, scene, radar):
    """For each echo: whether the vessel that it names lies under it, and whether another does too."""
    range_m, bearing_deg = (
        harvest.range_m - radar.range_error_m,
        harvest.bearing_deg - radar.bearing_error_deg,
    )
    truth = Truth(scene)
    under = truth.under(radar, harvest.time_s, range_m, bearing_deg)
    mmsi = np.array([each.mmsi for each in truth.identities] + [0])
    return mmsi[under.vessel] == harvest.mmsi, under.mixed


def open_water(seed, radar):
    return traffic_scene(seed, radar, silent=1 / 3, wrong_type=0.05)


def crowded(seed, radar):
    """Three fleets that take no heed of each other, among land, rain and sea clutter."""
    scene = open_water(seed, radar)
    others = [each for n in (1000, 2000) for each in open_water(seed + n, radar).vessels]
    around = random_scene(np.random.default_rng(seed), radar, vessels=1)
    return replace(scene, vessels=(*scene.vessels, *others), land=around.land, weather=around.weather)


def main():
    for (name, aligned), waters in product(RADARS.items(), (open_water, crowded)):
        verdicts, misses, passes = [], [], 0
        for seed, (error_deg, error_m) in enumerate(ERRORS, FIRST_SEED):
            radar = replace(aligned, bearing_error_deg=error_deg, range_error_m=error_m)
            scene = waters(seed, radar)
            with tempfile.TemporaryDirectory() as folder:
                harvest = harvest_of(scene, radar, TURNS, Path(folder, "harvest.db"))
            verdicts.append(judge(harvest, scene, radar))
            passes += TURNS * sum(each.transmits for each in Truth(scene).identities)
            if found := alignment(harvest):
                misses.append((found.bearing_deg.value + error_deg, found.range_m.value + error_m))
        right, mixed = np.concatenate(verdicts, axis=1)
        miss_deg, miss_m = np.abs(misses).max(axis=0)
        print(
            f"{name}, {waters.__name__}: {len(right)} echoes ({len(right) / passes:.0%} of passes),",
            f"{right.mean():.1%} right, {mixed.mean():.1%} beside another;",
            f"{len(misses)} of {len(ERRORS)} aligned, at worst to {miss_deg:.2f} deg and {miss_m:.1f} m",
            flush=True,
        )


if __name__ == "__main__":
    main()
