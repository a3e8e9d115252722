"""The tracker with default settings, on real recordings and on simulated video."""

import json
import runpy
from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from pipeline.in_process import run_in_process
from sapri.chain import radar_chain
from sapri.config import Config, OutputSettings
from sapri.models.examples import SIZE_LIMITS_M, SIZES
from sapri.simulator import DEMO_RADAR, Radar, Simulation, Truth, demo_scene, random_scene
from stages.acquisition.plot_files import PlotSource
from stages.messages import Targets
from stages.settings import TrackerSettings
from stages.tactical.outputs.rows import target_rows
from stages.tactical.tracking.stage import Tracker
from tests.sapri.command import read_lines, sapri


def by_id(rows):
    tracks = defaultdict(list)
    for row in rows:
        tracks[row["id"]].append(row)
    return list(tracks.values())


def test_real_plots(data, tmp_path):
    pairs = []
    for path in sorted((data / "plots").glob("*.plots.csv")):
        tracker, targets = Tracker(TrackerSettings()), tmp_path / path.name
        outputs = (output for message in PlotSource([path]) for output in tracker.process(message))
        rows = (row for output in outputs if isinstance(output, Targets) for row in target_rows(output))
        targets.write_text("".join(json.dumps(row) + "\n" for row in rows))
        pairs.append((targets, str(path).replace(".plots.", ".truth.")))
    score = runpy.run_path(str(data.parent / "tools" / "score_tracks.py"))["score"](pairs)
    assert score["coverage"] >= 0.9
    assert score["rms_m"] <= 8.3
    assert score["switches"] == 0
    assert score["other_tracks_per_scan"] <= 2.6


@pytest.mark.parametrize("name", ["4g-heading", "4g-ranges-km", "3g-trueheading", "halo-velocitytrack-away"])
def test_a_real_harbour_has_few_tracks_and_hardly_any_moves(data, tmp_path, name):
    sapri("replay", data / "radar" / f"{name}.pcap.gz", "--in-process", "--targets", tmp_path / "targets")
    rows = [row for row in read_lines(tmp_path / "targets") if row["has_track"]]
    assert 0 < len(by_id(row for row in rows if row["status"] == "tracking")) < 70
    assert np.mean([bool(row["speed_mps" if row["lat"] else "relative_speed_mps"]) for row in rows]) < 0.05


def traffic(scene, radar, turns, folder):
    """The plots, and each track with the index of the vessel under it, or -1."""
    config = Config(output=OutputSettings(plots=folder / "plots", targets=folder / "targets"))
    run_in_process(radar_chain(partial(Simulation, scene, radar, turns), config))
    truth = Truth(scene)

    def vessels(rows):
        columns = ([row[key] for row in rows] for key in ("time", "range_m", "bearing_deg"))
        return truth.under(radar, *map(np.array, columns)).vessel.tolist()

    plots = read_lines(folder / "plots")
    rows = [row for row in read_lines(folder / "targets") if row["status"] == "tracking" and row["has_track"]]
    for table in (plots, rows):
        for row, vessel in zip(table, vessels(table), strict=True):
            row["vessel"] = vessel
    tracks = [(Counter(row["vessel"] for row in each).most_common(1)[0][0], each) for each in by_id(rows)]
    return plots, tracks


def test_simulated_ships_move_and_land_and_rain_seldom_do(tmp_path):
    scene = demo_scene(seed=3)
    _, tracks = traffic(scene, DEMO_RADAR, 50, tmp_path)
    speeds = {vessel: rows[-1]["speed_mps"] for vessel, rows in tracks if vessel >= 0}
    assert speeds == pytest.approx(
        {index: each.speed_mps for index, each in enumerate(scene.vessels)}, abs=0.5
    )
    assert (
        sum(bool(row["speed_mps"]) for vessel, rows in tracks if vessel < 0 for row in rows) < 50
    )  # one a turn


def test_the_class_of_a_track_beats_that_of_a_plot_and_holds(tmp_path):
    """Over some hundred vessels: with ten, one of a borderline size would decide it."""
    right, changes = {"plots": [], "tracks": []}, []
    for seed, style in enumerate(("linear", "logarithmic", "thresholded") * 2):
        radar = Radar(spokes=1024, cells=512, cell_m=10, pulse_m=25, beam_deg=1.5, style=style)
        scene = random_scene(np.random.default_rng(seed), radar)
        plots, tracks = traffic(scene, radar, 16, tmp_path)
        sizes = {
            index: SIZES[np.digitize(vessel.length_m, SIZE_LIMITS_M)]
            for index, vessel in enumerate(scene.vessels)
            if vessel.type != "buoy"
        }
        tracks = [rows for vessel, rows in tracks if vessel in sizes]
        for kind, table in (("plots", plots), ("tracks", [row for rows in tracks for row in rows])):
            right[kind] += [row["class"] == sizes[row["vessel"]] for row in table if row["vessel"] in sizes]
        changes += [
            sum(one["class"] != other["class"] for one, other in pairwise(rows[4:])) for rows in tracks
        ]
    assert np.mean(right["tracks"]) > np.mean(right["plots"])
    assert max(changes) <= 1


def test_real_video_is_scored_against_ais(data, tmp_path):
    pairs = [(tmp_path / name, data / "solent" / f"{name}.truth.csv") for name in ("calshot", "spithead")]
    for targets, _ in pairs:
        sapri("replay", data / "solent" / f"{targets.name}.pcap.gz", "--in-process", "--targets", targets)
    score = runpy.run_path(str(data.parent / "tools" / "score_vessels.py"))["score"](pairs)
    assert score["moving_held"] >= 0.77
    assert score["moving_held_with_right_motion"] >= 0.6
    assert score["anchored_held"] >= 0.96
    assert score["anchored_given_speed"] <= 0.02
    assert score["switches"] <= 3
    assert score["inland_per_turn"] <= 1
    assert score["close_passes_warned"] == 1
