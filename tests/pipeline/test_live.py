"""A live graph heals itself, and never waits."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from itertools import count
from queue import Queue
from threading import Event

import numpy as np
import pytest

from pipeline import children
from pipeline.errors import RunError
from pipeline.graph import Graph, Node
from pipeline.stage import Source, Stage
from pipeline.supervisor import run_in_processes
from tests.pipeline.toys import Faulty, Scale, Total, Video

pytestmark = pytest.mark.usefixtures("runtime")


class Radar(Source):
    def __iter__(self):
        for number in count():
            time.sleep(0.02)
            yield Video(number, np.ones(1, int))


class Slow(Stage):
    """Takes a fifth of what the radar gives."""

    def process(self, message):
        time.sleep(0.1)
        return [message]


@contextmanager
def live(right):
    graph = Graph(
        Node("source", Radar),
        Node("left", partial(Scale, 1), ("source",)),
        Node("right", right, ("source",)),
        Node("sink", Total, ("left", "right")),
        live=True,
    )
    reports, stop = Queue(), Event()

    def wait_until(test):
        while not ((report := reports.get(timeout=60)).started and test(report.stages)):
            assert report.wall_s < 30, report
        return report.stages

    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_in_processes, graph, lambda report: reports.put(deepcopy(report)), stop)
        try:
            yield wait_until
        finally:
            stop.set()
        assert result.result().stages["sink"].counters["finished"] == 1


def test_a_message_that_crashes_a_stage_is_not_fed_to_it_again():
    with live(partial(Faulty, "bug")) as wait_until:
        stages = wait_until(lambda stages: stages["right"].restarts and stages["right"].messages > 20)
    assert [stage.restarts for stage in stages.values()] == [0, 0, 1, 0]
    assert stages["source"].dropped > 0


def test_a_frozen_stage_is_replaced_while_the_others_go_on(monkeypatch):
    monkeypatch.setattr(children, "IDLE_SILENCE_S", 3.0)
    with live(partial(Scale, 1)) as wait_until:
        before = wait_until(lambda stages: stages["right"].messages)
        os.kill(before["right"].pid, signal.SIGSTOP)
        after = wait_until(lambda stages: stages["right"].restarts and stages["right"].up)
    assert after["right"].pid != before["right"].pid
    assert after["left"].messages > before["left"].messages + 10


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_others_drain_when_a_stage_fails_at_the_stop(monkeypatch, number):
    monkeypatch.setattr(children, "IDLE_SILENCE_S", 3.0)
    with live(partial(Scale, 1)) as wait_until:
        os.kill(wait_until(lambda stages: stages["right"].messages)["right"].pid, number)


def test_a_stage_that_hangs_as_it_starts_fails_the_run(monkeypatch):
    monkeypatch.setattr(children, "IDLE_SILENCE_S", 0.3)
    with pytest.raises(RunError, match="sink hangs as it starts"):
        run_in_processes(Graph(Node("source", Radar), Node("sink", signal.pause, ("source",)), live=True))


def test_an_overloaded_stage_skips_what_is_old_and_counts_it():
    with live(Slow) as wait_until:
        stages = wait_until(lambda stages: stages["right"].dropped > 20)
    assert stages["source"].dropped == stages["right"].restarts == 0
