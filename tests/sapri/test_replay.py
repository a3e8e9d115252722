import csv
import json
import subprocess
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from stages.tactical.outputs.line_file import LineFile
from tests.sapri.command import SAPRI, read_lines, refusal, sapri, started

PLOT_KEYS = {"time", "range_m", "bearing_deg", "bearing_ref", "class", "confidence", "votes"}


@pytest.fixture(scope="module")
def halo(data):
    return data / "radar" / "halo_and_0183.pcap"


@pytest.fixture(scope="module")
def replayed(halo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("halo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_RUNTIME_DIR", str(folder))
        done = sapri("replay", halo, "--json", "--plots", "plots", "--targets", "targets", cwd=folder)
    return json.loads(done.stdout), folder / "plots", folder / "targets"


def vessels_with_a_plot(halo, plots, turned_deg=0):
    with halo.with_suffix(".vessels.csv").open() as file:
        vessels = np.array([(row["range_m"], row["bearing_deg"]) for row in csv.DictReader(file)], float)
    found = np.array([(plot["range_m"], plot["bearing_deg"] + turned_deg) for plot in plots])
    miss = vessels[:, None] - found
    return ((abs(miss[..., 0]) <= 150) & (abs((miss[..., 1] + 180) % 360 - 180) <= 2.5)).any(axis=1).sum()


def test_every_stage_has_its_own_process_and_nothing_is_dropped(replayed):
    summary, plots, _ = replayed
    assert len({stage["pid"] for stage in summary["stages"].values()}) == 8
    assert all(stage["busy_s"] > 0 for stage in summary["stages"].values())
    assert (summary["spokes"], summary["turns"], summary["dropped"]) == (6528, 2, 0)
    assert summary["data_s"] == pytest.approx(6.4, abs=0.2)
    assert summary["plots"] == len(read_lines(plots))
    assert sum(not plot["ashore"] for plot in read_lines(plots)) <= 1000


def test_plots_lie_on_the_vessels_that_ais_reports(halo, replayed):
    plots = read_lines(replayed[1])
    afloat = [plot for plot in plots if plot["class"] != "non_vessel"]
    assert vessels_with_a_plot(halo, plots) >= 20
    assert vessels_with_a_plot(halo, afloat) == vessels_with_a_plot(halo, plots)
    assert vessels_with_a_plot(halo, plots, turned_deg=90) <= 4


def test_each_plots_class_is_the_largest_sum_of_its_votes(replayed):
    for plot in read_lines(replayed[1]):
        assert plot.keys() >= PLOT_KEYS
        assert list(plot["votes"]) == ["mlp", "rbf", "cascade_correlation"]
        sums = sum(map(Counter, plot["votes"].values()), Counter())
        if not plot["land"] and plot["class"] != "unknown":
            assert sums[plot["class"]] == pytest.approx(max(sums.values()), abs=0.004)


def test_one_process_writes_the_same_files(halo, replayed, tmp_path):
    sapri("replay", halo, "--in-process", "--plots", tmp_path / "plots", "--targets", tmp_path / "targets")
    for path in replayed[1:]:
        assert path.stat().st_size
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("sector_deg", [1, 100, 360])
def test_plots_do_not_depend_on_the_sector_size(halo, replayed, tmp_path, sector_deg):
    (tmp_path / "sapri.toml").write_text(
        f"[acquisition]\nsector_deg = {sector_deg}\n[output]\nplots = 'plots'"
    )
    sapri("replay", halo, "--in-process", "--config", tmp_path / "sapri.toml")
    assert read_lines(tmp_path / "plots") == read_lines(replayed[1])


def test_two_replays_at_once_do_not_meet(halo, replayed, tmp_path):
    with (
        started("replay", halo, "--speed", 5, "--plots", tmp_path / "first") as first,
        started("replay", halo, "--speed", 5, "--plots", "-") as second,
    ):
        assert second.communicate()[0] == replayed[1].read_text()
        first.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert (tmp_path / "first").read_bytes() == replayed[1].read_bytes()


def test_a_text_file_is_not_taken_for_an_earlier_result(halo, tmp_path):
    (tmp_path / "NOTES").write_text("mine")
    assert "will not be overwritten" in refusal("replay", halo, "--plots", tmp_path / "NOTES")
    assert (tmp_path / "NOTES").read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"a poem\n" * 9, "not a")]
)
def test_a_bad_file_gets_one_line_and_costs_no_earlier_result(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.pcap").write_bytes(content)
    (tmp_path / "plots").write_text("{}")
    line = refusal("replay", tmp_path / "bad.pcap", "--plots", tmp_path / "plots")
    assert "bad.pcap" in line
    assert cause.lower() in line.lower()
    assert (tmp_path / "plots").read_text() == "{}"


def test_a_recording_is_never_overwritten(halo, tmp_path):
    (tmp_path / "first.pcap").write_bytes(head := halo.read_bytes()[:100])
    assert "first.pcap" in refusal("replay", "--plots", tmp_path / "first.pcap", halo)
    assert (tmp_path / "first.pcap").read_bytes() == head


def test_stdout_is_added_to_and_never_emptied(halo, replayed, tmp_path):
    (tmp_path / "all").write_text("earlier\n")
    with (tmp_path / "all").open("a") as file:
        subprocess.run(
            [SAPRI, "replay", halo, "--in-process", "--plots", "/dev/fd/1"], stdout=file, check=True
        )
    assert (tmp_path / "all").read_text() == "earlier\n" + replayed[1].read_text()


def test_a_file_that_another_run_writes_is_refused(halo, tmp_path):
    with closing(LineFile(tmp_path / "plots")):
        assert "another run" in sapri("replay", halo, "--plots", tmp_path / "plots", status=2).stderr


def test_an_output_that_cannot_be_written_is_refused(halo, tmp_path):
    assert "nowhere" in refusal("replay", halo, "--targets", tmp_path / "nowhere" / "targets")


def test_a_foreign_model_is_refused(halo):
    assert "not a Sapri model" in refusal("replay", halo, "--model", halo)
