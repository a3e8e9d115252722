import json
import os
import signal
import socket
import threading
from itertools import islice, takewhile
from urllib.request import ProxyHandler, build_opener

import pytest

from pipeline.graph import RunReport, StageReport
from pipeline.run_directory import running
from sapri.health import Health
from sapri.monitor import read_status
from tests.sapri.command import refusal, sapri, started
from tests.stages.acquisition.test_live import free_address


@pytest.fixture
def notices(runtime, monkeypatch):
    """Waits for a notice to systemd. One comes with each new status."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(runtime / "notify"))
        systemd.settimeout(120)
        monkeypatch.setenv("NOTIFY_SOCKET", str(runtime / "notify"))
        yield lambda: systemd.recv(4096).decode().split("\n")


def status_when(notices, test):
    while not (notices() and test(status := read_status(running()[0].path))):
        pass
    return status


def test_the_demo_heals_and_reuses_no_target_number(notices):
    with started("demo", "--targets", "-") as demo:
        threading.Thread(target=demo.stderr.read, daemon=True).start()
        tracks = (row for row in map(json.loads, demo.stdout) if row["has_track"])
        first = next(row for row in tracks if row["status"] == "tracking")["id"]
        next(row for row in islice(tracks, 60, None))  # by now the stage has reported its targets
        pid = status_when(notices, lambda status: status["stages"])["stages"]["tactical"]["pid"]
        os.kill(pid, signal.SIGKILL)
        ended = list(takewhile(lambda row: row["id"] < 5000, tracks))
        assert first < 1000 < next(row["id"] for row in tracks if row["status"] != "lost")
        assert any(row["status"] == "lost" for row in ended)
        status = status_when(notices, lambda now: now["healthy"] and now["stages"]["tactical"]["restarts"])
        assert status["stages"]["tactical"]["pid"] != pid
        demo.terminate()
        demo.stdout.read()
        assert demo.wait() == 0


def test_a_blind_chain_is_ready_but_not_healthy(notices, tmp_path):
    port = free_address(socket.SOCK_STREAM).split(":")[1]
    (tmp_path / "a.toml").write_text(f"input.radar='{free_address()}'\ninput.sensors=[]\nmetrics.port={port}")
    assert "valid" in sapri("check", tmp_path / "a.toml").stdout
    with started("run", tmp_path / "a.toml") as process:
        while "READY=1" not in (notice := notices()):
            pass
        assert "WATCHDOG=1" in notice
        status_when(notices, lambda status: status["stages"])
        status = json.loads(sapri("status", "--json", status=1).stdout)
        assert "no video has come" in status["faults"]
        assert status["stages"]["segmentation"]["restarts"] == 0
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
            metrics = page.read().decode()
        assert "sapri_healthy 0.0" in metrics
        assert 'sapri_stage_restarts_total{stage="tactical"} 0.0' in metrics
        process.terminate()
        process.communicate()
    assert process.returncode == 0
    assert "no chain is running" in sapri("status", status=1).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[tracker]\nmax_track = 3", "did you mean tracker.max_tracks"),
        ("recorder.quota_gb = true", "recorder.quota_gb: needs a number"),
        ("recorder.directory = ''", "recorder.directory: needs a number or a path"),
        ("recorder.directory = 'a.toml/recordings'", "cannot write there"),
        ("harvest.store = 'a.toml/harvest.db'", "cannot write there"),
        ("output.targets = 'absent/targets.jsonl'", "cannot write there"),
    ],
)
def test_check_names_what_cannot_work(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    assert cause in refusal("check", tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("stage", "faults"),
    [
        (StageReport(os.getpid(), counters={"video_age_s": 0.1}), []),
        (StageReport(os.getpid(), counters={"video_age_s": 9}), ["video has stopped"]),
        (StageReport(os.getpid(), counters={"video_age_s": 0, "heading_age_s": 9}), ["heading has stopped"]),
        (
            StageReport(os.getpid(), counters={"video_age_s": 0, "heading_age_s": 9, "heading_holds_s": 26}),
            [],
        ),
        (StageReport(os.getpid(), counters={"video_age_s": 0, "failing_links": 1}), ["an output is failing"]),
        (StageReport(os.getpid(), counters={"radar_packets": 9}), ["packets come, but no video"]),
        (StageReport(os.getpid(), counters={"video_age_s": 0}, up=False), ["stage acquisition is down"]),
        (
            StageReport(os.getpid(), counters={"video_age_s": 0}, dropped=1),
            ["stage acquisition drops messages"],
        ),
    ],
)
def test_each_fault_is_named(stage, faults):
    status = Health().status(RunReport({"acquisition": stage}, started=True, wall_s=10))
    assert (status["healthy"], status["faults"]) == (not faults, faults)


def test_a_rate_counts_between_the_stages_own_reports():
    health = Health()
    reports = [StageReport(os.getpid(), messages=10 * n, made_s=n / 2) for n in (1, 2, 2, 4)]
    statuses = [health.status(RunReport({"acquisition": each}, started=True)) for each in reports]
    assert [status["stages"]["acquisition"]["messages_per_s"] for status in statuses] == [0, 20, 20, 20]


def test_a_restart_does_not_hide_a_stopped_sensor():
    health = Health()
    for counters in ({"video_age_s": 0, "heading_age_s": 9}, {"video_age_s": 0}):
        report = RunReport({"acquisition": StageReport(os.getpid(), counters=counters)}, started=True)
        assert health.status(report)["faults"] == ["heading has stopped"]
