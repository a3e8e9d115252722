import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from sapri.training import classify, train_ensemble
from sapri.training.folds import make_folds
from stages.classifiers.method import Samples
from stages.model import Model


def two_bells(counts, seed):
    """Unit normals at -1 and +1. With equal priors, the second has the probability 1 / (1 + exp(-2x))."""
    labels = np.repeat([0, 1], counts)
    return np.random.default_rng(seed).normal(2 * labels - 1)[:, None], labels


def test_scores_are_the_true_probabilities_as_if_classes_were_equal(monkeypatch):
    # The path of a large table: settings from a part of it, and centres by k-means.
    monkeypatch.setattr("sapri.training.tuning.TUNING_ROWS", 200)
    monkeypatch.setattr("stages.classifiers.rbf.MAX_CENTRES", 20)
    model = train_ensemble(*two_bells((1800, 200), 0), measures=["x"])
    rows, _ = two_bells((500, 500), 1)
    errors = classify(model, rows).votes[..., 1] - 1 / (1 + np.exp(-2 * rows[:, 0]))
    assert np.abs(errors).mean(axis=1).max() < 0.05


def test_a_seed_repeats_the_model_and_the_file_keeps_its_answers(tmp_path):
    rows, labels = two_bells((15, 15), 0)
    files = []
    for seed in (1, 2, 1):
        model = train_ensemble(rows, labels, measures=["x"], seed=seed)
        model.save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[2] != files[1]
    assert model.members == ("mlp", "rbf", "cascade_correlation")
    loaded = Model.load(tmp_path / "model")
    np.testing.assert_array_equal(classify(loaded, rows).votes, classify(model, rows).votes)


def test_groups_keep_a_member_from_trusting_what_it_only_remembers():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    rows = random.normal(size=(40, 5))[groups] + random.normal(0, 0.01, (160, 5))
    strangers = random.normal(size=(200, 5))
    leaky, honest = (
        classify(train_ensemble(rows, groups % 2, measures="abcde", groups=given, members=["rbf"]), strangers)
        for given in (None, groups)
    )
    assert honest.confidence.mean() < 0.7 < leaky.confidence.mean()


@given(st.lists(st.integers(2, 6), min_size=2, max_size=4), st.integers(0, 99))
def test_folds_keep_groups_whole_and_leave_every_class_to_train_on(groups_per_class, seed):
    group_labels = np.repeat(np.arange(len(groups_per_class)), groups_per_class)
    groups = np.repeat(
        np.arange(len(group_labels)), np.random.default_rng(seed).integers(1, 30, len(group_labels))
    )
    samples = Samples(np.zeros((len(groups), 1)), group_labels[groups], len(groups_per_class))
    folds = make_folds(samples, "abcd"[: samples.classes], groups, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(group_labels)
    assert all(len(set(samples.labels[folds != fold])) == samples.classes for fold in set(folds))


def test_the_smallest_table_with_a_constant_column():
    rows, labels = [[0, 7], [1, 7], [10, 7], [11, 7]], ["tug", "tug", "ferry", "ferry"]
    model = train_ensemble(rows, labels, measures="xy")
    assert [model.classes[label] for label in classify(model, rows).label] == labels
    assert classify(model, np.empty((0, 2))).votes.shape == (3, 0, 2)


@pytest.mark.parametrize(
    ("rows", "labels", "groups", "cause"),
    [
        ([0, 1, 2, 3], "aaaa", None, "the data has 1"),
        ([0, 1, 2, 3], "aaab", None, "class 'b' has too few rows"),
        ([0, 1, 2, 3], "aabb", [1, 1, 2, 3], "class 'a' has too few groups"),
        ([0, 1, 2, 3], "aabb", [1, 2], "4 rows and 2 group names"),
        ([0, 1, np.nan, 3], "aabb", None, "row 3, column 'x'"),
        ([0, 1, 2], "aabb", None, "4 labels"),
    ],
)
def test_bad_tables_are_named(rows, labels, groups, cause):
    with pytest.raises(InputError, match=cause):
        train_ensemble(np.array(rows)[:, None], list(labels), measures=["x"], groups=groups)


def test_max_sum_on_real_radar_returns(data):
    table = np.loadtxt(data / "tables" / "ionosphere.csv", str, delimiter=",")
    rows, labels, held_out = table[:, :-1].astype(float), table[:, -1], np.arange(len(table)) % 3 == 0
    model = train_ensemble(rows[~held_out], labels[~held_out], measures=[str(n) for n in range(34)])
    answers = np.array(model.classes)[classify(model, rows[held_out]).label]
    assert np.mean(answers == labels[held_out]) > 0.9
