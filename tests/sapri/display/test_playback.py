import math

import pytest

from pipeline.messages import Command, Tick
from stages.acquisition.pacing import Paced
from tests.stages.acquisition.test_stage import Listed, frame


def played(orders, await_s=0.0):
    """The wall time of frames a second apart, given commands at wall times."""
    now, waiting = [0.0], dict(orders)
    frames = Listed([frame([n], [100 + n]) for n in range(4)])
    paced = Paced(frames, 1, lambda: now[0], lambda wait_s: now.append(now.pop() + wait_s), await_s)
    times_s = []
    for message in paced:
        assert now[0] < 100
        if not isinstance(message, Tick):
            times_s.append(now[0])
        for due_s in [due_s for due_s in waiting if due_s <= now[0] + 1e-6]:
            assert paced.obey(Command("playback", waiting.pop(due_s)))
    return times_s


@pytest.mark.parametrize(
    ("orders", "times_s"),
    [
        ({0.5: {"paused": True}, 10: {"paused": False}}, [0, 10.5, 11.5, 12.5]),
        ({0.5: {"paused": True}, 5: {"step_s": 1}, 10: {"paused": False}}, [0, 5.5, 10.5, 11.5]),
        ({0.5: {"step_s": 1}, 10: {"paused": False}}, [0, 1, 10.5, 11.5]),
        ({1: {"speed": 4}}, [0, 1, 1.25, 1.5]),
        ({0.5: {"paused": True}, 2: {"speed": 2}, 10: {"paused": False}}, [0, 10.25, 10.75, 11.25]),
    ],
)
def test_pause_step_and_speed(orders, times_s):
    assert played(orders) == pytest.approx(times_s, abs=0.11)


@pytest.mark.parametrize(
    "arguments", [{}, {"speed": 0}, {"speed": math.nan}, {"speed": "2"}, {"step_s": -1}, {"paused": 1}]
)
def test_a_senseless_command_changes_nothing(arguments):
    assert played({0.5: arguments}) == pytest.approx([0, 1, 2, 3])


@pytest.mark.parametrize(("orders", "start_s"), [({}, 15), ({2: {"watched": True}}, 2)])
def test_a_replay_waits_for_an_onlooker_but_not_for_ever(orders, start_s):
    assert played(orders, await_s=15) == pytest.approx([start_s + n for n in range(4)], abs=0.11)


def test_other_commands_are_left_for_the_chain():
    assert not Paced(Listed([]), 1).obey(Command("acknowledge", {"key": "cpa.1"}))
