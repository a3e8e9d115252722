"""The batch command, as a user runs it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from pipeline.errors import InputError
from sapri.batch.finding import find
from sapri.batch.job import Job
from sapri.cli import app
from sapri.config import Config, load_config
from sapri.harvest.store import read_store
from sapri.models import DEFAULT_MODEL, TYPES_MODEL
from sapri.recording.description import describe
from sapri.recording.recorder import Recorder
from sapri.recording.source import RecordingSource
from stages.acquisition.files import FileSource
from stages.acquisition.stage import Acquisition
from tests.namespace import hosts
from tests.sapri.command import sapri, started

SMALL = ("--spokes", 512, "--cells", 256, "--cell-m", 20)


def here(*arguments, status=0):
    """In this process, which saves a start."""
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return json.loads(done.stdout)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def scans(path, count=8, range_m=1000):
    path.parent.mkdir(exist_ok=True)
    path.write_text("time,range_m,bearing_deg\n" + "".join(f"{3 * n},{range_m},45\n" for n in range(count)))
    return path


def until(look):
    deadline_s = time.monotonic() + 120
    while not (found := look()):
        assert time.monotonic() < deadline_s
        time.sleep(0.005)
    return found


def at_work(parent):
    """A descendant that is writing results."""
    for child in psutil.Process(parent.pid).children(recursive=True):
        with suppress(psutil.Error):
            if any(file.path.endswith("targets.jsonl") for file in child.open_files()):
                return child
    return None


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_same_harvest(first, second):
    np.testing.assert_equal(vars(read_store(first)), vars(read_store(second)))
    assert len(read_store(first))


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("sea") / "sea.pcap"
    here("simulate", path, "--turns", 10, *SMALL)
    return path


def record(capture, folder):
    (settings := folder.parent / "recorder.toml").write_text("recorder.file_minutes = 0.15")
    config = load_config(settings)
    recorder = Recorder(folder, config.recorder, describe(config))
    for message in Acquisition(FileSource([capture]), config.acquisition):
        recorder.process(message)
    recorder.finish()
    return sorted(folder.iterdir())


def test_results_and_harvest_are_those_of_replay_and_a_bad_file_is_named(capture, tmp_path):
    archive, out = tmp_path / "archive", tmp_path / "out"
    run = record(capture, archive)
    shutil.copy(capture, archive)
    (archive / "bad.pcap").write_bytes(bytes(range(256)) * 4)
    (archive / "notes.txt").write_text("A calm day.")
    command = "batch", archive, tmp_path / "absent.pcap", "-o", out, "-j", 1, "--harvest", tmp_path / "store"
    summary = here(*command, status=1)
    assert summary["done"] == 2
    assert [Path(each["file"]).name for each in summary["failed"]] == [
        "absent.pcap",
        "bad.pcap",
    ]
    assert all(each["error"].startswith(each["file"]) for each in summary["failed"])
    assert summary["passed_over"] == [str(archive / "notes.txt")]
    assert len(run) > 2
    for inputs in (run, [capture]):
        files = "--plots", tmp_path / "plots", "--targets", tmp_path / "targets"
        here("replay", *inputs, "--in-process", *files, "--harvest", tmp_path / "replayed")
        for kind in ("plots", "targets"):
            assert (
                (out / f"{inputs[0].name}.{kind}.jsonl").read_bytes() == (tmp_path / kind).read_bytes() != b""
            )
    assert_same_harvest(tmp_path / "store", tmp_path / "replayed")

    before = contents(out)
    assert here(*command, status=1)["kept"] == 2
    assert contents(out) == before
    assert_same_harvest(tmp_path / "store", tmp_path / "replayed")


def test_only_the_files_of_one_run_are_joined(capture, tmp_path):
    folder = tmp_path / "archive"
    first = record(capture, folder)
    second = record(capture, folder)[len(first) :]
    assert find([folder], tmp_path / "out").recordings == [tuple(first), tuple(second)]
    assert len(find([folder], tmp_path / "out", join=False).recordings) == len(first + second)

    first[1].unlink()
    copy = Path(shutil.copy(first[0], folder / "incident.mcap"))
    assert find([folder], tmp_path / "out").recordings == [(copy,), (first[0], *first[2:]), tuple(second)]

    # A run that starts just as another stops.
    (folder := tmp_path / "restarted").mkdir()
    messages, config = list(RecordingSource(first[:1])), Config()
    for part in (messages[: len(messages) // 2], messages[len(messages) // 2 :]):
        recorder = Recorder(folder, config.recorder, describe(config))
        for message in part:
            recorder.process(message)
        recorder.finish()
    assert [len(files) for files in find([folder], tmp_path / "out").recordings] == [1, 1]


def test_nothing_is_overwritten_but_a_recordings_own_results(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    theirs = {"report.html": b"mine", "a.csv.plots.jsonl": b"{}\n"}
    for name, content in theirs.items():
        (out / name).write_bytes(content)
    x, y, z = (scans(tmp_path / name / "a.csv", range_m=1000 * n) for n, name in enumerate("xyz", 1))
    assert here("batch", y, z, "-o", out, "-j", 1)["report"] == str(out / "report-2.html")
    (out / "a.csv-3.targets.jsonl").write_bytes(b"edited")
    scans(y, range_m=5000)
    assert here("batch", x, y, z, "-o", out, "-j", 1)["done"] == 3
    assert contents(out).items() >= (theirs | {"a.csv-3.targets.jsonl": b"edited"}).items()
    ranges = [
        json.loads((out / f"a.csv-{n}.plots.jsonl").read_text().split("\n")[0])["range_m"]
        for n in range(2, 6)
    ]
    assert ranges == [5000, 3000, 1000, 3000]


def test_a_changed_input_setting_or_model_is_done_again(tmp_path):
    path, model, settings = scans(tmp_path / "a.csv"), tmp_path / "model.npz", tmp_path / "sapri.toml"

    def key(text=""):
        settings.write_text(f"recognition.model = 'model.npz'\n{text}")
        return Job.of((path,), load_config(settings), 500, recorded=False, harvest=False).key()

    shutil.copy(DEFAULT_MODEL, model)
    keys = [key(), key("tracker.confirm_plots = 3")]
    assert key("output.nmea = 'udp://127.0.0.1:10110'") == keys[0]  # since a batch sends nothing
    shutil.copy(TYPES_MODEL, model)
    keys.append(key())
    before = path.stat()
    os.utime(scans(path, range_m=2000), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert len({*keys, key()}) == 4


def test_a_file_that_kills_its_worker_is_named_and_the_rest_go_on(tmp_path):
    long, short = scans(tmp_path / "long.csv", 20_000), scans(tmp_path / "short.csv")
    with started("batch", long, short, "-o", tmp_path / "out", "-j", 1, "--json") as batch:
        until(lambda: at_work(batch)).kill()
        summary = json.loads(batch.communicate()[0])
    assert (batch.returncode, summary["done"]) == (1, 1)
    assert summary["failed"] == [{"file": str(long), "error": f"{long}: its worker died (Killed)"}]
    assert not list((tmp_path / "out").glob("long*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_end_leaves_no_part_and_no_process(tmp_path, number):
    long, out = scans(tmp_path / "long.csv", 20_000), tmp_path / "out"
    with started("batch", long, "-o", out) as batch:
        worker = until(lambda: at_work(batch))
        with pytest.raises(InputError, match="another batch"):
            here("batch", long, "-o", out)
        os.killpg(batch.pid, number)
        assert "Traceback" not in batch.communicate()[1]
    assert batch.returncode == (130 if number == signal.SIGINT else -number)
    until(lambda: is_gone(worker))
    assert [path.name for path in out.rglob("*") if path.is_file()] == ["lock"]


def test_a_cluster_without_dask_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install 'sapri\[dask\]'"):
        here("batch", scans(tmp_path / "a.csv"), "-o", tmp_path / "out", "--scheduler", "127.0.0.1:8786")


@pytest.mark.peer
def test_a_cluster_without_workers_is_told_and_given_up(tmp_path):
    script = "import sapri.batch.cluster as c, sapri.cli; c.WORKERLESS_S = 0; sapri.cli.main()"
    inputs = scans(tmp_path / "a.csv"), "-o", tmp_path / "out", "--scheduler", "tcp://127.0.0.1:8786"
    dask = Path(sys.executable).with_name("dask"), "scheduler", "--host", "127.0.0.1", "--no-dashboard"
    with hosts(1), subprocess.Popen([*dask, "--dashboard-address", "127.0.0.1:0"], cwd=tmp_path) as scheduler:
        try:
            line = sys.executable, "-c", script, "batch", *inputs
            done = subprocess.run(line, capture_output=True, text=True, timeout=60, check=False)
        finally:
            scheduler.kill()
    waiting, fault = done.stderr.splitlines()
    assert "has no workers. Waiting" in waiting
    assert (done.returncode, fault.endswith("no workers; start one and run this again")) == (1, True)


@pytest.mark.peer
def test_a_cluster_gives_the_same_files_also_when_a_worker_is_killed(tmp_path):
    archive, address = tmp_path / "archive", "tcp://127.0.0.1:8786"
    archive.mkdir()
    for seed in range(3):
        here("simulate", archive / f"{seed}.pcap", "--turns", 30, "--seed", seed, *SMALL)
    (archive / "bad.pcap").write_bytes(bytes(range(256)) * 4)

    def command(name):
        return "batch", archive, "-o", tmp_path / name, "--harvest", tmp_path / f"{name}.store"

    sapri(*command("local"), status=1)
    with hosts(1), ExitStack() as running:

        def dask(*arguments):
            line = [
                Path(sys.executable).with_name("dask"),
                *arguments,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            environment = os.environ | {"TMPDIR": str(tmp_path)}
            process = running.enter_context(subprocess.Popen(line, cwd=tmp_path, env=environment))
            running.callback(process.kill)
            return process

        dask("scheduler", "--port", "8786", "--dashboard-address", "127.0.0.1:0")
        victim, _ = (dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2))
        sapri(*command("cluster"), "--scheduler", address, status=1)
        with started(*command("killed"), "--scheduler", address) as batch:
            child = until(lambda: at_work(victim))
            victim.kill()
            assert "Traceback" not in batch.communicate()[1]
        until(lambda: is_gone(child))
    assert len(contents(tmp_path / "local")) == 3 * 3 + 2
    for name in ("cluster", "killed"):
        assert contents(tmp_path / name) == contents(tmp_path / "local")
        assert_same_harvest(tmp_path / f"{name}.store", tmp_path / "local.store")
