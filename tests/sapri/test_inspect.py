import csv
import gzip
import json

import numpy as np
import pytest
from PIL import Image

from pipeline.in_process import run_in_process
from sapri.chain import radar_chain
from sapri.config import Config
from sapri.inputs import playlist
from sapri.inspection import inspect
from sapri.pictures import SIDE, plan_view
from stages.messages import Frame
from tests.sapri.command import refusal, sapri


@pytest.fixture(scope="module")
def expected(data):
    with (data / "radar" / "expected.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_every_capture_holds_what_other_decoders_found(data, expected):
    for row in expected:
        (stream,) = inspect(data / "radar" / row["file"])["streams"]
        found = [str(stream[key]) for key in ("stream", "spokes", "sample_sum", "turns")]
        assert found == [row[key] for key in ("stream", "spokes", "sample_sum", "full_revs")], row["file"]


def test_every_capture_replays(data, expected):
    for row in expected:
        stages = run_in_process(radar_chain(playlist([data / "radar" / row["file"]]).open, Config())).stages
        assert stages["acquisition"].counters["spokes"] == int(row["spokes"])
        assert stages["tactical"].counters["plots"] > 0, row["file"]


def test_the_command_reports_and_draws(data, tmp_path):
    capture = data / "radar" / "halo_and_0183.pcap"
    (stream,) = json.loads(sapri("inspect", capture, "--json", "--png", tmp_path / "a.png").stdout)["streams"]
    assert (stream["format"], stream["ranges_m"], stream["doppler"]) == ("navico", [25465], True)
    assert stream["ais_vessels"] > 100
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.size == (SIDE, SIDE)
    assert "6,528 spokes" in sapri("inspect", capture).stdout
    assert "no turn 9" in refusal("inspect", capture, "--png", tmp_path / "a.png", "--turn", 9)


def test_the_busiest_of_two_streams_plays_unless_the_other_is_chosen(data, tmp_path):
    (small, large) = (
        data / "radar" / name for name in ("e120-mfd.pcapng", "quantum2-solent-gain-sea-rain.pcapng.gz")
    )
    (tmp_path / "both").write_bytes(small.read_bytes() + gzip.decompress(large.read_bytes()))
    assert {stream["spokes"] for stream in inspect(tmp_path / "both")["streams"]} == {11745, 27656}
    done = sapri("replay", tmp_path / "both", "--in-process", "--json")
    assert "busiest" in done.stderr
    assert json.loads(done.stdout)["spokes"] == 27656
    done = sapri("replay", tmp_path / "both", "--in-process", "--json", "--stream", "224.29.69.231:2566")
    assert json.loads(done.stdout)["spokes"] == 11745


@pytest.mark.parametrize(("north_up", "row", "column"), [(False, 0.5, 0.75), (True, 0.75, 0.5)])
def test_an_echo_is_drawn_where_it_lies(north_up, row, column):
    video, angle_deg = np.zeros((720, 100), np.uint8), np.arange(720) / 2
    video[178:183, 49:51] = 255  # abeam to starboard, with the bow to the east
    frame = Frame(video, 255.0, 5.0, 10.0, angle_deg, angle_deg, np.full(720, 90.0))
    bright = np.argwhere(plan_view([frame], 1000, north_up)[..., 0] > 0.9)
    assert bright.mean(axis=0) / SIDE == pytest.approx((row, column), abs=0.003)


def test_an_empty_or_foreign_file_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(b"")
    assert "is empty" in refusal("inspect", tmp_path / "a")
    (tmp_path / "a").write_bytes(bytes(range(256)))
    assert "not a capture" in refusal("inspect", tmp_path / "a")
