from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from queue import Queue
from threading import Event

import psutil
import pytest

from pipeline.errors import InputError, RunError
from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.messages import Command
from pipeline.remote import Tap, send_command
from pipeline.run_directory import RunDirectory, new_run_directory, running
from pipeline.supervisor import run_in_processes
from tests.pipeline.toys import Blocks, Faulty, Total, diamond

both_runners = pytest.mark.parametrize("run", [run_in_process, run_in_processes])


@pytest.fixture(autouse=True)
def _nothing_is_left(runtime):
    before = psutil.Process().children()
    yield
    assert psutil.Process().children() == before
    assert list(runtime.iterdir()) == []


@contextmanager
def endless_run():
    """Gives the run's directory, and a function that waits until the sink's counters pass a test."""
    reports, stop = Queue(), Event()

    def wait_until(test):
        while not ((report := reports.get(timeout=60)).started and test(report.stages["sink"].counters)):
            pass
        return report

    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_in_processes, diamond(None), reports.put, stop)
        try:
            yield RunDirectory.open(wait_until(bool).directory), wait_until
        finally:
            stop.set()
        assert result.result().stages["sink"].counters["finished"] == 1


@both_runners
@pytest.mark.parametrize("size", [1, 50_000])
def test_nothing_is_lost(run, size):
    totals = run(diamond(500, size)).stages["sink"].counters
    assert (totals["blocks"], totals["sum"], totals["finished"]) == (1000, sum(range(500)) * size * 5, 1)


@both_runners
def test_a_stage_that_raises_fails_the_run_by_name(run):
    with pytest.raises(RunError, match="stage right failed: ZeroDivisionError"):
        run(diamond(None, right=partial(Faulty, "bug")))


@both_runners
def test_bad_input_stays_bad_input(run):
    with pytest.raises(InputError, match=r"^bad\.file: no good$"):
        run(diamond(None, right=partial(Faulty, "input")))


def test_a_stage_that_is_killed_fails_the_run_by_name():
    with pytest.raises(RunError, match=r"stage right died \(Killed"):
        run_in_processes(diamond(None, right=partial(Faulty, "killed")))


@both_runners
def test_stopping_drains_both_branches(run):
    stop = Event()
    totals = run(diamond(None), lambda report: report.started and stop.set(), stop).stages["sink"].counters
    assert totals["sum"] == sum(range(totals["blocks"] // 2)) * 10 * 5
    assert totals["finished"] == 1


def test_a_command_enters_at_the_source_and_reaches_the_sink():
    with endless_run() as (directory, wait_until):
        send_command(directory, Command("weigh", {"weight": 21}))
        assert wait_until(lambda totals: totals["commands"] >= 42).stages["sink"].counters["commands"] == 42


def test_a_tap_shows_its_stage_and_ends_with_the_run():
    with ExitStack() as taps:
        with endless_run() as (directory, _):
            assert running() == [directory]
            tap = taps.enter_context(Tap(directory, "right"))
            assert all(block.values[0] == 3 * block.number for block in islice(tap, 20))
        list(tap)


def test_a_frozen_tap_holds_nobody_up_and_learns_what_it_missed():
    with endless_run() as (directory, wait_until), Tap(directory, "source") as tap:
        first = next(iter(tap)).number
        wait_until(lambda totals: totals["blocks"] > 2 * (first + 5000))
        assert any(tap.missed for _ in islice(tap, 5000))


def test_a_killed_runs_directory_is_cleared_but_no_other(runtime):
    stale, foreign = runtime / "sapri-12345678", runtime / "sapri-my_notes"
    stale.mkdir()
    foreign.mkdir()
    (stale / "stages.json").write_text('["source"]')
    with new_run_directory(["a"]) as first, new_run_directory(["a"]) as second:
        assert set(runtime.iterdir()) == {first.path, second.path, foreign}
    foreign.rmdir()


def test_a_path_too_long_for_sockets_is_refused(tmp_path, monkeypatch):
    (tmp_path / ("x" * 100)).mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / ("x" * 100)))
    with pytest.raises(InputError, match="too long"):
        run_in_processes(diamond(1))


def test_a_graph_with_an_unknown_input_is_refused():
    with pytest.raises(ValueError, match="listed before"):
        Graph(Node("source", partial(Blocks, 1)), Node("sink", Total, ("nobody",)))
