"""Recordings through the chain and the commands."""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from pipeline.in_process import run_in_process
from pipeline.remote import Tap
from pipeline.run_directory import running as runs
from sapri.cli import app, running
from sapri.recording.source import RecordingSource
from stages.messages import AisReport, Frame, OwnShip
from stages.model import Model
from tests.sapri.command import SAPRI, read_lines, started
from tests.sapri.test_live import wait_for_line
from tests.stages.acquisition.builders import navico_payload, navico_spoke
from tests.stages.acquisition.test_live import free_address, send
from tests.stored.make import SCENE

STORED = Path(__file__).parents[1] / "stored"
RECORDING, MODEL = STORED / "recording-1.mcap", STORED / "model-1.npz"
# Each would show if a replay applied it twice, or not at all.
SETTINGS = """
acquisition = { bearing_correction_deg = 7, range_correction_m = 30, sector_deg = 20 }
tracker.confirm_plots = 3
recorder.directory = "recordings"
"""


def sapri(*arguments):
    """In this process, which saves a start for each command."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done


def outputs(folder, name):
    return "--plots", folder / f"{name}.plots", "--targets", folder / f"{name}.targets"


def assert_replay_is_the_same(folder, *options):
    paths = sorted((folder / "recordings").iterdir())
    done = sapri("replay", *paths, "--in-process", *outputs(folder, "again"), *options)
    assert "record" not in done.stderr
    assert sorted((folder / "recordings").iterdir()) == paths
    for kind in ("plots", "targets"):
        assert read_lines(folder / f"again.{kind}") == read_lines(folder / f"first.{kind}") != []


def test_the_demos_recording_gives_the_same_plots_and_targets(tmp_path, monkeypatch):
    # In one process, no stage can fall behind and drop video.
    monkeypatch.setattr(running, "run_in_processes", lambda graph, *_, **__: run_in_process(graph))
    config = tmp_path / "sapri.toml"
    config.write_text(SETTINGS)
    sapri(
        "demo",
        "--turns",
        3,
        "--speed",
        1000,
        "--model",
        MODEL,
        "--config",
        config,
        *outputs(tmp_path, "first"),
    )
    assert_replay_is_the_same(tmp_path, "--config", config)


def run_on_loopback(folder, halfway=lambda: None):
    """Returns the closing report."""
    picture = np.zeros((512, 1024), np.uint8)
    for n in range(4):
        picture[30 + 110 * n : 34 + 110 * n, 200 + 100 * n : 208 + 100 * n] = 15
    spokes = [navico_spoke(8 * n, row, range_m=3000) for n, row in enumerate(picture)] * 4
    payloads = [navico_payload(spokes[n : n + 32]) for n in range(0, len(spokes), 32)]
    address, config = free_address(), folder / "sapri.toml"
    folder.mkdir()
    config.write_text(f"{SETTINGS}recognition.model = '{MODEL}'\n[input]\nradar = '{address}'\nsensors = []")
    with started("run", config, *outputs(folder, "first"), "--json") as process:
        wait_for_line(process, "listening")
        send((time.sleep(0.015) or payload for payload in payloads[:32]), address)
        halfway()
        send((time.sleep(0.015) or payload for payload in payloads[32:]), address)
        process.terminate()
        summary, logs = process.communicate()
    assert process.returncode == 0, logs
    return json.loads(summary)


def keeps_up(folder):
    """On a busy machine a run may drop video, or go on without a vote."""
    dropped = run_on_loopback(folder)["dropped"]
    return not dropped and all(len(plot["votes"]) == 2 for plot in read_lines(folder / "first.plots"))


def test_a_live_runs_recording_gives_the_same_plots_and_targets(tmp_path):
    folder = next(filter(keeps_up, (tmp_path / str(attempt) for attempt in range(5))))
    assert_replay_is_the_same(folder)


def test_a_killed_classifier_costs_no_target_update(tmp_path):
    def kill_a_classifier():
        with Tap(runs()[0], "tactical") as tap:
            next(message for message in tap if (folder / "first.plots").stat().st_size)
        processes = psutil.Process().children(recursive=True)
        next(each for each in processes if each.cmdline()[-1:] == ["classifier_perceptron"]).kill()

    folder = tmp_path / "run"
    run_on_loopback(folder, kill_a_classifier)
    assert any(len(plot["votes"]) == 1 for plot in read_lines(folder / "first.plots"))
    sapri("replay", *(folder / "recordings").iterdir(), "--in-process", *outputs(folder, "again"))
    first, again = (
        [(row["time"], row["id"], row["range_m"]) for row in read_lines(folder / f"{name}.targets")]
        for name in ("first", "again")
    )
    assert first == again != []


@pytest.mark.peer
def test_a_really_full_disk_stops_only_the_recording(tmp_path):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "sapri.toml").write_text('recorder.directory = "recordings"')
    script = (
        'mount -t tmpfs -o size=1m none recordings && "$0" demo --turns 3 --speed 99'
        " --config sapri.toml --json && cp recordings/* cut.mcap"
    )
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, SAPRI], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("No space left on device") == 1
    assert json.loads(done.stdout)["spokes"] == 3 * 4096
    assert "cut short" in sapri("inspect", tmp_path / "cut.mcap").stderr


def test_the_stored_recording_and_model_still_open_and_find_the_simulated_ships(tmp_path):
    kinds = Counter(type(message) for message in RecordingSource([RECORDING]))
    assert [kinds[Frame], kinds[OwnShip], kinds[AisReport], kinds.total()] == [32, 20, 4, 58]
    done = sapri("replay", RECORDING, "--in-process", "--model", MODEL, *outputs(tmp_path, "out"))
    assert "another model" not in done.stderr
    classes = Model.load(MODEL).classes
    assert all(plot["class"] in (*classes, "unknown") for plot in read_lines(tmp_path / "out.plots"))
    last = {row["id"]: row for row in read_lines(tmp_path / "out.targets") if row["has_track"]}
    courses = sorted(row["course_deg"] for row in last.values())
    assert courses == pytest.approx([vessel.course_deg for vessel in SCENE.vessels], abs=15)


def test_a_cut_recording_under_any_name_plays_with_warnings(tmp_path):
    cut = tmp_path / "incident.pcap"
    cut.write_bytes(RECORDING.read_bytes()[:12000])
    played = sapri("replay", cut, "--in-process", "--from", 5, "--json")
    shown = sapri("inspect", cut, "--from", "2025-06-15T15:06:45Z", "--json")
    assert played.stderr.count("cut short") == shown.stderr.count("cut short") == 1
    assert "another model" in played.stderr
    report = json.loads(shown.stdout)
    assert 0 < json.loads(played.stdout)["spokes"] == report["spokes"] < 1536
    assert "2025-06-15T15:06:44.9" < report["start"] <= "2025-06-15T15:06:45.000Z"
    assert report["model"] == MODEL.name
