import json
import resource
from dataclasses import replace

import numpy as np
import pytest

from pipeline.errors import InputError, RunError
from pipeline.stage import Series
from stages.messages import Plots, Sweep
from stages.settings import TrackerSettings
from stages.tactical.outputs.json_lines import JsonLines
from stages.tactical.outputs.rows import plot_rows
from stages.tactical.tracking.stage import Tracker
from tests.stages.tactical.scene import Scene, Ship, classified

PLOTS = Plots(
    *np.array([[5, 6], [100.126, 200], [349.9999, 20], [10, np.nan], [8, np.nan], [2, np.nan]]),
    *np.zeros((2, 2), bool),
    length_m=np.array([12.34, np.nan]),
    doppler=np.array([-1, 0]),
    fixed=np.array([True, False]),
    ashore=np.array([False, True]),
    strength=np.full(2, np.nan),
    clutter=np.full(2, np.nan),
)
MESSAGE = classified(Sweep(6, 1, 10), PLOTS, np.array([1, -1]))


def test_a_restarted_writer_keeps_what_the_file_held(tmp_path):
    (tmp_path / "plots").write_text("{}\n")
    writer = JsonLines(tmp_path / "plots", None)
    writer.resume({})
    writer.process(MESSAGE)
    writer.finish()
    assert len((tmp_path / "plots").read_text().splitlines()) == 3


def test_plot_rows():
    first, second = plot_rows(MESSAGE)
    assert first == {
        "time": 5,
        "range_m": 100.13,
        "bearing_deg": 0,
        "bearing_ref": "true",
        "depth_m": 8,
        "width_deg": 2,
        "length_m": 12.3,
        "doppler": "receding",
        "land": False,
        "fixed": True,
        "class": "large",
        "confidence": 0.8,
        "votes": {"mlp": {"small": 0.1, "large": 0.8, "non_vessel": 0.1}},
    }
    assert (second["bearing_deg"], second["bearing_ref"], second["class"]) == (20, "relative", "unknown")
    assert second["confidence"] is second["depth_m"] is second["doppler"] is None


def test_plots_without_voters():
    rows = plot_rows(replace(MESSAGE, members=(), votes=MESSAGE.votes[:0]))
    assert [row["votes"] for row in rows] == [{}, {}]


def test_files_are_replaced_and_readable_before_the_end(tmp_path):
    paths = tmp_path / "plots", tmp_path / "targets"
    paths[0].write_text("old\n")
    chain = Series(Tracker(TrackerSettings()), JsonLines(*paths))
    for message in Scene([Ship(900, 10)], turns=6).messages():
        assert message in chain.process(message)
    plots, targets = ([json.loads(line) for line in path.read_text().splitlines()] for path in paths)
    chain.finish()
    assert len(plots) == 6
    assert targets[-1]["time"] == plots[-1]["time"]
    fixed = "time id status range_m bearing_deg north_m east_m lat lon course_deg speed_mps cpa_m tcpa_s"
    assert set(targets[-1]) >= {*fixed.split(), "class", "confidence", "mmsi"}
    assert targets[-1]["lat"] is targets[-1]["mmsi"] is None


def test_a_live_run_adds_to_its_files_even_after_a_cut_line(tmp_path):
    (tmp_path / "plots").write_text('{"time": 1}\n{"ti')
    sink = JsonLines(tmp_path / "plots", None, live=True)
    sink.process(MESSAGE)
    sink.finish()
    old, _, *new = (tmp_path / "plots").read_text().splitlines()
    assert [json.loads(line) for line in (old, *new)] == [{"time": 1}, *plot_rows(MESSAGE)]


def test_a_bad_path_is_named_and_costs_no_file(tmp_path):
    plots = tmp_path / "plots"
    plots.write_text("old\n")
    with pytest.raises(InputError, match="absent/targets: cannot write: No such file"):
        JsonLines(plots, tmp_path / "absent/targets")
    assert plots.read_text() == "old\n"


def test_a_failed_write_is_named_and_leaves_whole_lines(tmp_path):
    path = tmp_path / "plots"
    sink = JsonLines(path, None)
    sink.process(MESSAGE)
    whole = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) + 20, limits[1]))
    try:
        with pytest.raises(RunError, match="plots: cannot write"):
            sink.process(MESSAGE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == whole
