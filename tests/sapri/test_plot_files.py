import csv
import json

import numpy as np
import pytest

from pipeline.errors import InputError
from stages.acquisition.plot_files import read_scans
from tests.sapri.command import read_lines, sapri

CLEAN = "time,own_north_m,own_east_m,range_m,bearing_deg\n1.5,0,2.25,100.5,10\n1.5,0,2.25,200,20.5\n4,1,2,,\n"
SCANS = [[(1.5, 100.5, 10, 0, 2.25), (1.5, 200, 20.5, 0, 2.25)], [(4, np.nan, np.nan, 1, 2)]]


def scans_of(tmp_path, content):
    (tmp_path / "plots.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_scans(tmp_path / "plots.csv"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "Harbour trial, day 2\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(",", " , ").replace("range_m", "Range (m)"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",,\n", ""),
        CLEAN + "6.5,1,2,30",
        CLEAN.replace("100.5", '"100,5"'),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    np.testing.assert_equal(scans_of(tmp_path, text), SCANS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("200", "far"), "line 3, column range_m: 'far' is not a plain number"),
        (CLEAN.replace("200", '"1,200"'), "line 3, column range_m: .* decimal mark"),
        (CLEAN.replace("200", "-200"), "line 3, column range_m"),
        (CLEAN.replace("20.5", ""), "line 3, column bearing_deg: the value is missing"),
        (CLEAN.replace(".", ","), "line 2: more values than columns"),
        (CLEAN + "3,1,2,5,5\n", "line 5, column time: earlier"),
        (CLEAN.replace("range_m", "range_nm"), "column range_m"),
        (CLEAN.split("\n")[0], "no scans"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("1.5,", "1620204791746,"), "must be in seconds"),
    ],
    ids=range(10),
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"plots\.csv.*{cause}"):
        scans_of(tmp_path, content)


def test_real_plots_are_tracked_in_the_files_own_frame_and_times(data, tmp_path):
    done = sapri(
        "replay", data / "plots" / "scenario2.plots.csv", "--targets", tmp_path / "targets", "--json"
    )
    assert json.loads(done.stdout)["data_s"] > 60
    targets = [row for row in read_lines(tmp_path / "targets") if row["status"] == "tracking"]
    with (data / "plots" / "scenario2.truth.csv").open() as file:
        truth = [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
    covered = [
        any(
            abs(row["time"] - vessel["time"]) < 0.01
            and np.hypot(row["north_m"] - vessel["north_m"], row["east_m"] - vessel["east_m"]) < 30
            for row in targets
        )
        for vessel in truth
    ]
    assert np.mean(covered) > 0.8
