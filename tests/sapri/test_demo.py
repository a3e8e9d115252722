import json
import os
import signal
from contextlib import contextmanager
from threading import Thread

import psutil
import pytest

from tests.sapri.command import read_lines, refusal, sapri, started

TARGET_KEYS = (
    "time id status range_m bearing_deg north_m east_m lat lon course_deg speed_mps cpa_m tcpa_s class "
    "confidence mmsi"
)


@contextmanager
def running_demo():
    with started("demo", "--speed", 4, "--plots", "/dev/stdout") as demo:
        assert demo.stdout.readline()
        yield demo, {child.cmdline()[-1]: child for child in psutil.Process(demo.pid).children()}


def test_the_demo_ends_by_itself_with_a_table_of_targets(tmp_path):
    done = sapri("demo", "--turns", 10, "--speed", 100, "--targets", tmp_path / "targets")
    targets = read_lines(tmp_path / "targets")
    assert all(target.keys() >= set(TARGET_KEYS.split()) for target in targets)
    assert {target["class"] for target in targets if target["status"] == "tracking"} >= {
        "ferry",
        "tanker",
        "tug",
    }
    assert "CPA" in done.stdout
    assert "ferry" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_drains_and_leaves_nothing_behind(runtime, number):
    with running_demo() as (demo, stages):
        os.killpg(demo.pid, number)
        errors = demo.communicate()[1]
    assert demo.returncode == 0
    assert "tracked targets" in errors
    assert len(stages.keys() - {"display"}) == 8
    assert not any(stage.is_running() for stage in stages.values())
    assert list(runtime.iterdir()) == []


def test_a_killed_stage_is_named(runtime):
    with running_demo() as (demo, stages):
        stages["classifier_rbf"].kill()
        errors = demo.communicate()[1]
    assert demo.returncode == 1
    assert errors.splitlines()[-1] == "sapri: stage classifier_rbf died (Killed)"
    assert not any(stage.is_running() for stage in stages.values())
    assert list(runtime.iterdir()) == []


def test_no_stage_outlives_a_killed_supervisor():
    with running_demo() as (demo, _):
        demo.kill()
        demo.communicate(timeout=30)  # the pipes close only when every stage has let go of them


def test_taps_find_the_running_chain():
    assert "no chain is running" in refusal("tap", "features")
    with running_demo() as (demo, _):
        Thread(target=demo.stdout.read, daemon=True).start()  # a full pipe would stop the chain
        assert "spokes x 2048 cells" in sapri("tap", "acquisition", "--count", 20).stdout
        votes = json.loads(sapri("tap", "classifier_mlp", "--count", 1, "--json").stdout)
        assert (votes["type"], votes["member"], len(votes["scores"][0])) == ("Votes", "mlp", 10)
        assert "segmentation" in refusal("tap", "segmentatoin")
