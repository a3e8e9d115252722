"""The whole picture with default settings, against truth: real runs, planted boats and simulated scenes.

The report seeds follow SEED, which is new in each run. `python -m benchmarks.picture design` takes the design
seeds instead: tune on those alone.
"""

import json
import logging
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import structlog

from benchmarks.common import RADAR, SHARED, heading, row, sapri, tool
from pipeline.in_process import run_in_process
from sapri.chain import radar_chain
from sapri.config import Config, OutputSettings
from sapri.reports.score import Score, score
from sapri.simulator import WATERS, Simulation, ship_radar, truth_rows, water_scene, yacht_radar

DESIGN_SEEDS = 1000  # those below this
RADARS = {"yacht": yacht_radar, "ship": ship_radar}
SCENES_EACH, SCENE_S, PLANTINGS_EACH = 10, 300, 3
HARBOURS = "quantum2-solent-gain-sea-rain.pcapng.gz", "4g-heading.pcap.gz", "halo-velocitytrack-away.pcap.gz"
SOLENT = {
    "moving_held": "Ships under way held",
    "moving_held_with_right_motion": "Held, with the right motion",
    "anchored_held": "Ships at anchor held",
    "anchored_given_speed": "Given a speed",
    "switches": "Switches",
    "inland_per_turn": "Targets inland, a turn",
    "others_under_way_per_turn": "Other targets under way, a turn (some are real)",
    "close_passes_warned": "Close passes warned",
    "dangerous_ids": "Targets ever dangerous",
}
PLANTED = {
    "inshore_held": "Inshore",
    "anchored_held": "At anchor",
    "crossing_held": "Crossing",
    "faint_held": "Faint",
    "motion_right": "Right motion",
    "other_targets_per_turn": "Other targets a turn",
}


def main(design: bool = False) -> None:
    first = 0 if design else DESIGN_SEEDS + int(os.environ.get("SEED", 0))
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    heading("Solent, both runs", "Sapri")
    figures = _real("solent", "*[td].pcap.gz", "score_vessels")
    for key, name in SOLENT.items():
        row(name, figures[key])
    print()
    heading("Real plots", "Coverage", "RMS, m", "Switches", "Other tracks a scan")
    for folder, name in (("plots", "Five runs"), ("hard_plots", "Two hard runs")):
        row(name, *_real(folder, "*.plots.csv", "score_tracks").values())
    with ProcessPoolExecutor() as pool:
        print()
        heading("Planted boats held", *PLANTED.values())
        for capture in HARBOURS:
            runs = list(pool.map(partial(_planted, capture), range(first, first + PLANTINGS_EACH)))
            row(capture.split(".")[0], *(f"{mean(run[key] for run in runs):.2f}" for key in PLANTED))
        print()
        _scenes(pool, first)
    print(f"\nThe first seed was {first}.")


def _real(folder: str, pattern: str, scorer: str) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        pairs = []
        for path in sorted((SHARED / "data" / folder).glob(pattern)):
            sapri("replay", path, "--targets", Path(scratch, path.name + ".jsonl"))
            truth = path.with_name(path.name.split(".")[0] + ".truth.csv")
            pairs.append((Path(scratch, path.name + ".jsonl"), truth))
        return tool(scorer).score(pairs)


def _planted(capture: str, seed: int) -> dict[str, float]:
    planter = tool("plant_boats")
    with TemporaryDirectory() as scratch:
        video, targets, alarms = (f"{scratch}/{name}" for name in ("video.pcap", "targets", "alarms"))
        planter.plant(str(RADAR / capture), video, str(seed))
        sapri("replay", video, "--in-process", "--targets", targets, "--alarms", alarms)
        return planter.score(video, targets, alarms)


def _scenes(pool: ProcessPoolExecutor, first: int) -> None:
    held = "Held: under way", "At rest", "Under way, with the right motion"
    heading("Simulated", *held, "Switches", "False tracks an hour", "Late alarms", "False alarms")
    total = Score()
    for group, (water, radar) in enumerate(product(WATERS, RADARS)):
        seeds = range(first + group * SCENES_EACH, first + (group + 1) * SCENES_EACH)
        scored = sum(pool.map(partial(_scene, water, radar), seeds), Score())
        _scene_row(f"{water}, {radar}", scored)
        total += scored
    _scene_row("All", total)


def _scene(water: str, kind: str, seed: int) -> Score:
    radar = RADARS[kind](np.random.default_rng(seed))
    simulation = partial(Simulation, water_scene(water, radar, seed), radar, round(SCENE_S / radar.turn_s))
    with TemporaryDirectory() as scratch:
        targets = Path(scratch, "targets")
        run_in_process(radar_chain(simulation, Config(output=OutputSettings(targets=targets))))
        return score(map(json.loads, targets.read_text().splitlines()), truth_rows(simulation()))


def _scene_row(name: str, scored: Score) -> None:
    figures = scored.figures()
    moving, resting = figures["under_way"], figures["at_rest"]
    row(
        name,
        *(f"{share:.2f}" for share in (moving["held"], resting["held"], moving["held_with_right_motion"])),
        figures["switches"],
        f"{figures['false_tracks_per_hour']:.0f}",
        f"{figures['late_alarms']} of {figures['dangers']}",
        figures["false_alarms"],
    )


if __name__ == "__main__":
    main(design=sys.argv[1:] == ["design"])
