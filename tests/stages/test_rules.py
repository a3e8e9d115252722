"""Each rule against an example worked by hand."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from stages.combiner import mixture_of_experts
from stages.combiner.rule import Lesson, reject_rule
from stages.combiner.rules import RULES

VOTES = np.array([[[0.7, 0.2, 0.1]], [[0.1, 0.8, 0.3]], [[0.5, 0.3, 0.4]]])  # names 0, names 1, abstains


def answer(name, votes, *rows, **learned):
    support = RULES[name].support(np.array(votes), *rows, **{k: np.array(v) for k, v in learned.items()})
    decide = RULES[name].decide
    return support[0].tolist(), (decide(support, 0.6, 0.4) if decide else support.argmax(axis=1))[0]


def lesson(*named, labels=(0, 0, 0, 0, 1, 1, 1, 1)):
    scores = np.array([[1, 0], [0, 1], [0.5, 0.5]])  # -1 abstains
    return Lesson(scores[np.array(named)], np.arange(len(labels), dtype="f4")[:, None], np.array(labels))


GRADED = lesson([0, 0, 0, 1, 1, 1, 1, 0], [0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1, 1])  # 6, 8, 7 right


def test_the_reject_rule():
    scores = np.array([[0.6, 0.4], [0.59, 0.1], [0.9, 0.41], [0.7, 0.7], [0.0, 1.0]])
    assert reject_rule(scores).tolist() == [0, -1, -1, -1, 1]
    assert reject_rule(scores, 0.5, 0.8).tolist() == [0, 0, 0, -1, 1]


def test_max_sum_follows_the_sum_and_not_the_majority():
    assert answer("max_sum", [[[0.1, 0.8]], [[0.7, 0.6]], [[0.4, 0.9]]]) == (approx([1.2, 2.3]), 1)
    assert answer("max_sum", [[[0.6, 0.4]], [[0.6, 0.4]], [[0.0, 1.0]]]) == (approx([1.2, 1.8]), 1)


def test_votes():
    assert answer("vote", VOTES) == ([1, 1, 0], -1)
    assert answer("vote", VOTES, reject=(0.5, 0.4)) == ([2, 1, 0], 0)
    assert answer("weighted_vote", VOTES, weights=(1, 2, 9)) == ([1, 2, 0], 1)
    assert RULES["weighted_vote"].fit(GRADED)["weights"] == approx(np.log([7 / 3, 9 / 1, 8 / 2]))


def test_means():
    assert answer("mean", VOTES) == (approx([1.3 / 3, 1.3 / 3, 0.8 / 3]), -1)
    assert answer("weighted_mean", VOTES[:2], weights=(1, 3)) == (approx([0.25, 0.65, 0.25]), 1)
    assert RULES["weighted_mean"].fit(GRADED)["weights"].tolist() == [1, 3, 2]


def test_borda():
    assert answer("borda", VOTES) == ([2 + 0 + 2, 1 + 2 + 0, 0 + 1 + 1], 0)
    assert answer("borda", [[[0.4, 0.4, 0.2]]]) == ([1.5, 1.5, 0], -1)


def test_bayes():
    learned = RULES["bayes"].fit(GRADED)
    # With half a sample added: 3.5 to 1.5, 0.5 to 4.5, and 3.5 to 0.5.
    odds = np.array([3.5 * 0.5 * 3.5, 1.5 * 4.5 * 0.5])
    assert answer("bayes", [[[1, 0]], [[0, 1]], [[1, 0]]], **learned) == (approx(odds / odds.sum()), 0)


def test_dempster_shafer():
    # {0} 0.8, {1,2} 0.1, all 0.1 with {1} 0.6, {0,2} 0.3, all 0.1 leaves, before normalising,
    # {0} 0.32, {1} 0.12, {2} 0.03, {1,2} 0.01, {0,2} 0.03 and all 0.01.
    plausibility = np.array([0.36, 0.14, 0.08])
    given = answer("dempster_shafer", VOTES, right=(0.8, 0.6, 0.9), wrong=(0.1, 0.3, 0.05))
    assert given == (approx(plausibility / plausibility.sum()), 0)
    learned = RULES["dempster_shafer"].fit(lesson([0, 0, 0, 1, 1, 1, -1, -1]))
    assert (learned["right"], learned["wrong"]) == (approx([0.6]), approx([0.2]))


def test_dynamic_selection_trusts_each_member_where_it_was_right():
    labels, left = np.arange(60) % 2, np.arange(60) < 30
    learned = RULES["dynamic_selection"].fit(lesson(labels ^ ~left, labels ^ left, labels=labels))
    votes = [[[0.9, 0.1]], [[0.2, 0.8]]]
    assert answer("dynamic_selection", votes, np.array([[5.0]]), **learned) == ([0.9, 0.1], 0)
    assert answer("dynamic_selection", votes, np.array([[55.0]]), **learned) == ([0.2, 0.8], 1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["perceptron_judge", "mlp_judge", "rbf_judge", "mixture_of_experts"])
def test_judges_learn_to_contradict_and_all_but_the_linear_one_learn_exclusive_or(name):
    first, second = np.random.default_rng(0).integers(2, size=(2, 400))

    def right(labels):
        taught = lesson(first, second, labels=labels)
        support = RULES[name].support(taught.votes, **RULES[name].fit(taught))
        return np.mean(reject_rule(support) == labels)

    assert right(1 - first) == 1
    assert (right(first ^ second) == 1) == (name != "perceptron_judge")


def test_each_round_of_expectation_maximisation_raises_the_penalised_likelihood(monkeypatch):
    random = np.random.default_rng(0)
    taught = Lesson(random.random((2, 90, 3)), np.zeros((90, 1), "f4"), np.arange(90) % 3)
    merits = []
    for rounds in range(8):
        monkeypatch.setattr(mixture_of_experts, "ROUNDS", rounds)
        learned = RULES["mixture_of_experts"].fit(taught)
        support = mixture_of_experts.mixture_of_experts(taught.votes, **learned)
        penalty = mixture_of_experts.DECAY / 2 * sum(np.sum(array**2) for array in learned.values())
        merits.append(np.log(support[np.arange(90), taught.labels]).sum() - penalty)
    assert (np.diff(merits) > 0).all()
