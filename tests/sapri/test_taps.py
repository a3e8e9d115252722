import json
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import sapri as package
from pipeline.edges import Outlet
from pipeline.messages import End
from pipeline.run_directory import new_run_directory
from sapri.cli import app
from sapri.describe import as_data, as_line
from sapri.taps import file as tap_file
from sapri.taps.file import SavedTap, saving
from sapri.taps.live import watch
from sapri.taps.stream import Gap, Losses
from tests.sapri.command import sapri, started
from tests.stored.make import HERE, TURNS

RECORDING, MODEL, STORED = HERE / "recording-1.mcap", HERE / "model-1.npz", HERE / "tap-1.mcap"


def call(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def tap(stage, *options, source=RECORDING):
    return call("tap", stage, "--input", source, "--model", MODEL, *options)


def data(source, stage="tactical"):
    return [as_data(message) for message in package.replay(source, stage, model=MODEL)]


def inspected(path):
    return json.loads(call("inspect", path, "--json").stdout)


@pytest.mark.parametrize("stage", ["acquisition", "segmentation", "features", "combiner"])
def test_a_saved_tap_gives_the_plots_and_targets_of_its_run(stage, tmp_path):
    assert "missed nothing" in tap(stage, "--save", tmp_path / "tap").stderr
    original = data(RECORDING)
    assert any(message.get("targets") for message in original)
    assert data(tmp_path / "tap") == original


def test_a_tap_that_waited_saves_a_whole_run_which_replays_in_processes(tmp_path):
    saved, first, second = tmp_path / "tap", tmp_path / "first", tmp_path / "second"
    with started("tap", "segmentation", "--wait", "--save", saved) as watcher:
        assert "Waiting" in watcher.stderr.readline()
        sapri("replay", RECORDING, "--model", MODEL, "--speed", 20, "--targets", first)
        assert "missed nothing" in watcher.communicate()[1]
    sapri("replay", saved, "--targets", second)
    assert first.read_text() == second.read_text() != ""


def test_the_stored_tap_still_plays():
    messages = list(package.replay(STORED, model=MODEL))
    last = {
        key: speed
        for each in messages
        if isinstance(each, package.Targets)
        for key, speed in zip(each.id[each.has_track], each.speed_mps[each.has_track], strict=True)
    }
    assert sorted(last.values()) == pytest.approx([3, 4], abs=1)  # the simulated ships' speeds
    assert (inspected(STORED)["stage"], inspected(STORED)["model"]) == ("features", MODEL.name)


@pytest.mark.parametrize(
    "stage", ["acquisition", "segmentation", "features", "classifier_perceptron", "combiner", "tactical"]
)
def test_each_stage_draws_a_picture_a_turn(stage, tmp_path):
    tap(stage, "--png", tmp_path, "--turns", 2)
    first, second = (np.asarray(Image.open(path))[100:] for path in sorted(tmp_path.iterdir()))
    assert (first != second).any()


def test_seconds_are_those_of_the_data():
    lines = map(json.loads, tap("acquisition", "--json", "--seconds", 5).stdout.splitlines())
    times_s = np.concatenate([line["time_s"] for line in lines if line["type"] == "Frame"])
    assert 4.3 < np.ptp(times_s) <= 5


def test_json_has_an_object_for_each_plot_and_keeps_an_alarms_kind():
    plots = [plot for message in data(RECORDING, "combiner") for plot in message.get("plots", ())]
    assert len(plots) >= 2 * (TURNS - 1)
    assert {"range_m", "bearing_deg", "class"} < plots[0].keys()
    assert plots[0]["votes"].keys() == {"gaussian_bayes", "perceptron"}
    alarm = as_data(package.Alarm(1.0, "cpa.1", "cpa", "raised", "close"))
    assert (alarm["type"], alarm["kind"]) == ("Alarm", "cpa")


def test_shore_and_heading_steps_are_saved_and_described(tmp_path):
    range_m = np.full(360, np.inf)
    range_m[[44, 45]] = 900, 800
    with saving(tmp_path / "tap", SavedTap(STORED).origin) as writer:
        for message in (package.Shore(1.0, True, range_m), package.HeadingStep(2.0, -5.0)):
            writer.add(message, 0.0)
    shore, step = package.replay(tmp_path / "tap", model=MODEL)
    assert as_line(shore).endswith("land in 2 degrees of bearing, nearest 800 m at 045T")
    assert as_data(shore)["range_m"][43:46] == [None, 900, 800]
    assert as_data(step) == {"type": "HeadingStep", "time_s": 2, "step_deg": -5}


def test_a_tap_without_the_newer_columns_has_them_unknown():
    plots = [plot for message in data(STORED, "features") for plot in message.get("plots", ())]
    assert {(plot["ashore"], plot["strength"], plot["clutter"]) for plot in plots} == {(False, None, None)}
    last = [row for message in data(STORED) for row in message.get("targets", ()) if row["has_track"]][-1]
    assert last["motion"] == "under_way"
    assert 0 < last["range_error_m"] < 50


def test_a_reader_that_leaves_ends_the_tap_quietly():
    with started("tap", "features", "--input", STORED, "--json") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_live_tap_counts_what_it_did_not_see():
    with new_run_directory(["tactical"]) as directory:
        outlet, losses = Outlet(directory, "tactical", [], live=False), Losses()
        stream = watch(directory, "tactical")
        for _ in range(5):
            outlet.send(package.Tick(0.0))
        for message in stream:
            losses.take(message)
            if isinstance(message, package.Tick):
                outlet.sent += 3
                outlet.send(End())
            elif not losses.late:
                outlet.send(package.Tick(0.0))
        outlet._tap.close()
    assert losses.late >= 5
    assert (losses.missed, losses.ended) == (3, True)


def test_a_killed_tap_opens_and_its_gaps_are_told_and_inherited(tmp_path, monkeypatch):
    monkeypatch.setattr(tap_file, "FLUSH_EVERY_S", 0)
    path, killed = tmp_path / "tap", tmp_path / "killed"
    with saving(path, SavedTap(STORED).origin) as writer:
        for message in (Gap(missed=7), *islice(package.replay(STORED, "features"), 20)):
            writer.add(message, 0.0)
        killed.write_bytes(path.read_bytes())
        with pytest.raises(package.InputError, match="another tap"):
            tap("features", "--save", path)
    report = inspected(killed)
    assert (sum(report["messages"].values()), report["missed"], report["cut"]) == (20, 7, True)
    assert "too slow to see 7" in call("replay", killed, "--in-process", "--model", MODEL).stderr
    assert "too slow to see 7" in tap("combiner", "--save", path, source=killed).stderr
    assert inspected(path)["missed"] == 7


@pytest.mark.parametrize("original", [RECORDING, MODEL, STORED])
def test_neither_another_kind_of_file_nor_the_input_is_overwritten(original, tmp_path):
    (path := tmp_path / "file").write_bytes(original.read_bytes())
    with pytest.raises(package.InputError, match="will not be overwritten"):
        tap("combiner", "--save", path, source=path if original == STORED else STORED)
    assert path.read_bytes() == original.read_bytes()


def test_a_tap_feeds_only_later_stages_and_votes_feed_none(tmp_path):
    with pytest.raises(package.InputError, match="only the stages after it"):
        package.replay(STORED, "segmentation", model=MODEL)
    tap("classifier_perceptron", "--save", tmp_path / "votes")
    assert data(tmp_path / "votes", "classifier_perceptron") == data(RECORDING, "classifier_perceptron")
    with pytest.raises(package.InputError, match="votes without their plots"):
        call("replay", tmp_path / "votes")


def test_a_later_version_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tap_file, "VERSION", 99)
    tap("features", "--save", tmp_path / "tap", "--count", 1)
    with pytest.raises(package.InputError, match="version 99"):
        package.replay(tmp_path / "tap")


def test_a_replay_runs_only_as_far_as_it_is_read(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "stages.features.stage.FeatureExtractor.process", lambda _, each: [seen.append(each) or each]
    )
    messages = package.replay(RECORDING, "features", model=MODEL)
    first = next(messages)
    messages.close()
    assert seen == [first]


def test_the_package_is_light_and_has_all_its_names():
    subprocess.run([sys.executable, "-c", "import sapri, sys; assert 'numpy' not in sys.modules"], check=True)
    assert all(getattr(package, name) for name in package.__all__)
