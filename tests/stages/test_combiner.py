import weakref
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Command, Tick
from stages.combiner.stage import Combiner
from stages.messages import Classified, Features, Plots, Sweep, Votes
from stages.model import Member, Model

MODEL = Model(("ship", "non_vessel"), ("length_m",), {name: Member("mlp", {}) for name in "abc"})


def features(batch, land=(False,)):
    count = len(land)
    plots = Plots(**{f.name: np.zeros(count) for f in fields(Plots)} | {"land": np.array(land, bool)})
    measures, chips = np.zeros((count, 1), np.float32), np.zeros((count, 32, 32), np.uint8)
    return Features(batch, Sweep(0.0, batch / 8, 0.0), plots, measures, chips)


def votes(batch, members, scores=((0.75, 0.25),)):
    return [Votes(batch, member, np.array(scores, np.float32)) for member in members]


def feed(combiner, *messages):
    return [output for message in messages for output in combiner.process(message)]


def classified(combiner, *messages):
    return [output for output in feed(combiner, *messages) if isinstance(output, Classified)]


@given(st.lists(st.sampled_from([0, 1, 3, "tick", "command"]), max_size=12), st.randoms(), st.booleans())
def test_output_does_not_depend_on_the_interleaving(script, random, live):
    sent, scores = [], {}
    for step in script:
        if isinstance(step, str):
            sent.append(Tick(len(sent)) if step == "tick" else Command("acknowledge"))
        else:
            sent.append(features(len(scores), [False] * step))
            scores[len(scores)] = np.random.default_rng(len(sent)).random((3, step, 2), np.float32)
    edges = [list(sent)] + [
        [Votes(batch, name, given[index]) for batch, given in scores.items() if given.size]
        for index, name in enumerate("abc")
    ]
    turns = [edge for edge in edges for _ in edge]
    random.shuffle(turns)

    combiner = Combiner(MODEL, 1000.0 if live else None)
    outputs = feed(combiner, *(edge.pop(0) for edge in turns))

    assert not combiner.finish()
    for message, output in zip(sent, outputs, strict=True):
        if isinstance(message, Features):
            assert (output.plots, output.sweep) == (message.plots, message.sweep)
            assert (output.members, output.missing) == (("a", "b", "c"), ())
            np.testing.assert_array_equal(output.votes, scores[message.batch], strict=True)
            np.testing.assert_array_equal(output.label, scores[message.batch].sum(axis=0).argmax(axis=1))
        else:
            assert output is message


def test_an_empty_batch_leaves_at_once():
    assert len(classified(Combiner(MODEL, None), features(0, []))) == 1


def test_replay_waits_until_the_end():
    combiner = Combiner(MODEL, None)
    assert len(feed(combiner, Tick(0), features(0), *votes(0, "ab"), Tick(1e9))) == 1
    result, tick = combiner.finish()
    assert (result.missing, tick.time_s) == (("c",), 1e9)


def test_the_deadline_fuses_what_came():
    combiner = Combiner(MODEL, 0.5)
    assert not classified(combiner, Tick(100), features(0), *votes(0, "ca"), Tick(100.25))
    result, *ticks = feed(combiner, Tick(100.5))
    assert (result.members, result.missing) == (("a", "c"), ("b",))
    assert (result.label[0], result.confidence[0]) == (0, pytest.approx(0.75))
    assert [tick.time_s for tick in ticks] == [100.25, 100.5]


def test_no_votes_give_unknown():
    (result,) = classified(Combiner(MODEL, 0.5), Tick(0), features(0), Tick(1))
    assert (result.label.tolist(), result.votes.shape, result.missing) == ([-1], (0, 1, 2), ("a", "b", "c"))
    assert np.isnan(result.confidence).all()


def test_a_leap_of_the_ticks_costs_no_vote():
    (result,) = classified(Combiner(MODEL, 0.5), Tick(0), features(0), Tick(3), *votes(0, "abc"))
    assert result.missing == ()


def test_the_deadline_starts_at_the_first_tick_and_survives_a_clock_set_back():
    combiner = Combiner(MODEL, 0.5)
    assert not classified(combiner, features(0), Tick(1000), Tick(1000.25), Tick(10))
    assert classified(combiner, Tick(10.25))


def test_a_member_that_is_behind_delays_nothing_until_it_answers_in_time():
    combiner = Combiner(MODEL, 0.5)
    first, second = classified(
        combiner, Tick(0), features(0), *votes(0, "ab"), Tick(0.25), features(1), *votes(1, "ab"), Tick(0.5)
    )
    assert first.missing == second.missing == ("c",)
    assert classified(combiner, Tick(1), *votes(0, "c"), *votes(1, "c"), features(2), *votes(2, "ab"))
    assert classified(combiner, Tick(1.25), features(3), *votes(3, "ab"))
    # In time, although the plots did not wait for it. The batch that it skipped is not held against it.
    assert not classified(combiner, *votes(3, "c"), Tick(1.5), features(4), *votes(4, "ab"))
    assert classified(combiner, *votes(4, "c"))[0].missing == ()
    assert combiner.counters() == {"late_votes": 3, "missing_votes": 4}


def test_batch_numbers_may_start_again():
    combiner = Combiner(MODEL, 0.5)
    results = classified(combiner, features(7), *votes(7, "a"), features(0), *votes(0, "abc"))
    assert [result.members for result in results] == [("a",), ("a", "b", "c")]


def test_late_and_stray_votes_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("stages.combiner.stage.MAX_REMEMBERED", 10)
    combiner = Combiner(MODEL, 0.5)
    held = []
    for batch in range(0, 200, 2):
        stray, late = votes(batch + 1, "a")[0], votes(batch, "b")[0]
        feed(combiner, Tick(batch), features(batch), stray, Tick(batch + 1), late)
        held += [weakref.ref(stray.scores), weakref.ref(late.scores)]
    assert sum(reference() is not None for reference in held) <= 11  # `late` is still ours


def test_land_plots_are_not_vessels():
    batch, sure = features(0, [True, False]), votes(0, "abc", [[1, 0], [1, 0]])
    assert classified(Combiner(MODEL, None), batch, *sure)[0].label.tolist() == [1, 0]
    assert classified(Combiner(MODEL, 0.5), Tick(0), batch, Tick(1))[0].label.tolist() == [1, -1]
    types_only = replace(MODEL, classes=("tug", "ferry"))
    assert classified(Combiner(types_only, None), batch, *sure)[0].label.tolist() == [0, 0]


def test_an_unknown_rule_is_refused():
    with pytest.raises(InputError, match="no combiner 'dice'"):
        Combiner(replace(MODEL, combiner="dice"), None)


def test_video_of_a_far_resolution_is_unknown_with_one_warning():
    combiner, labels = Combiner(replace(MODEL, cell_m=(2, 5)), None), []
    with capture_logs() as logs:
        for batch, cell_m in enumerate([30, 10, 0.5]):
            seen = replace(features(batch, [False, True]), sweep=Sweep(0, 0, 0, cell_m))
            labels += [classified(combiner, seen, *votes(batch, "abc", [[1, 0]] * 2))[0].label.tolist()]
    assert labels == [[-1, 1], [0, 1], [-1, 1]]
    assert ["2 to 5 m, not 30 m" in log["event"] for log in logs] == [True]


def test_a_combiner_without_its_arrays_is_refused():
    with pytest.raises(InputError, match="damaged"):
        Combiner(replace(MODEL, combiner="mlp_judge"), None)
