from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from sapri.training import (
    COMBINERS,
    Dataset,
    MemberRecipe,
    Recipe,
    classify,
    recipe_of,
    train_ensemble,
    train_members,
)
from sapri.training.folds import make_folds
from stages.classifiers.method import Samples
from stages.classifiers.stage import Classifier
from stages.combiner.stage import Combiner
from stages.messages import Features, Plots, Sweep
from stages.model import Model

LINEAR = MemberRecipe("perceptron")


def table(rows, labels=None, **more):
    rows = np.array(rows, np.float32).reshape(len(rows), -1)
    return Dataset(
        tuple("xyzuv"[: rows.shape[1]]), rows, None if labels is None else np.array(list(labels)), **more
    )


def two_bells(counts, seed):
    """Unit normals at -1 and +1. With equal priors, the second has the probability 1 / (1 + exp(-2x))."""
    labels = np.repeat([0, 1], counts)
    return table(np.random.default_rng(seed).normal(2 * labels - 1), labels)


@pytest.fixture(scope="module")
def committee():
    return train_members(two_bells((900, 300), 0), recipe_of(["perceptron", "gaussian_bayes", "knn"]))


def test_scores_are_the_true_probabilities_as_if_classes_were_equal(monkeypatch):
    monkeypatch.setattr("sapri.training.tuning.TUNING_ROWS", 200)  # the path of a large table
    test = two_bells((500, 500), 1)
    answers = classify(train_ensemble(two_bells((600, 200), 0), recipe_of(["perceptron", "pnn"])), test)
    assert np.abs(answers.scores[:, 1] - 1 / (1 + np.exp(-2 * test.rows[:, 0]))).mean() < 0.05


@pytest.mark.parametrize("combiner", COMBINERS)
def test_every_combiner_is_right_and_calibrated_from_a_file_and_on_the_chain(committee, combiner, tmp_path):
    committee.model(combiner=combiner).save(tmp_path / "model")
    model, test = Model.load(tmp_path / "model"), two_bells((1000, 1000), 1)
    answers = classify(model, test)
    assert np.mean(answers.best == test.labels) > 0.82  # the best possible is 0.841
    assert answers.confidence.mean() == pytest.approx(np.mean(answers.best == test.labels), abs=0.04)

    plots = Plots(**{field.name: np.zeros(len(test), bool) for field in fields(Plots)})
    features = Features(0, Sweep(0, 0, 0), plots, test.rows, np.zeros((len(test), 32, 32), np.uint8))

    def on_the_chain(voters):
        stage, votes = (
            Combiner(model, None),
            [Classifier(model, name).process(features)[0] for name in voters],
        )
        (result,) = [out for message in (features, *votes) for out in stage.process(message)] + stage.finish()
        return result.label

    np.testing.assert_array_equal(on_the_chain(model.members), answers.label)
    assert np.mean(on_the_chain(model.members[1:]) == answers.label) > 0.9


def test_a_subset_is_joined_without_training_again(committee):
    model = committee.model(["knn", "perceptron"], "vote")
    assert list(model.ensemble.values()) == [committee.ensemble["knn"], committee.ensemble["perceptron"]]
    np.testing.assert_array_equal(committee.out_of_fold(model.members).votes, committee.votes[[2, 0]])
    with pytest.raises(InputError, match="no member 'mlp'"):
        committee.model(["mlp"])


@pytest.mark.parametrize("varied", [{}, {"bootstrap": True}, {"fold": 2}, {"after": (MemberRecipe("knn"),)}])
def test_groups_keep_out_of_fold_answers_from_what_is_only_remembered(varied):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 6)
    data = table(random.normal(size=(60, 5))[groups] + random.normal(0, 0.01, (360, 5)), groups % 2)
    recipe = Recipe((MemberRecipe("knn", **varied),))
    leaky, honest = (
        train_members(replace(data, groups=given), recipe).out_of_fold() for given in (None, groups)
    )
    assert np.mean(honest.best == groups % 2) < 0.7 < 0.85 < np.mean(leaky.best == groups % 2)
    assert honest.confidence.mean() < 0.7


def test_structures_pass_on_what_only_an_earlier_member_sees(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    chips = (random.integers(100, size=(200, 32, 32)) + 20 * labels[:, None, None]).astype(np.uint8)
    data, sighted = table(random.normal(size=200), labels, chips=chips), replace(LINEAR, features=("fields",))
    members = (
        LINEAR,
        replace(LINEAR, after=(sighted,)),
        replace(LINEAR, after=(sighted, LINEAR)),
        replace(LINEAR, after=(sighted,), sure=0.6),
        replace(sighted, after=(LINEAR,), sure=0.9),
    )
    train_ensemble(data.take(np.arange(100)), Recipe(members, features=("measures",))).save(
        tmp_path / "model"
    )
    model = Model.load(tmp_path / "model")
    right = (classify(model, data).votes.argmax(axis=2) == labels)[:, 100:].mean(axis=1)
    assert right[0] < 0.7 < 0.95 < right[1:].min()
    with pytest.raises(InputError, match="takes chips, and the data has none"):
        classify(model, replace(data, chips=None))
    with pytest.raises(InputError, match="need chips"):
        train_ensemble(replace(data, chips=None), Recipe(members))


def test_a_seed_repeats_the_model(tmp_path):
    files, recipe = [], Recipe((replace(LINEAR, bootstrap=True),), "mlp_judge")
    for seed in (1, 2, 1):
        train_ensemble(two_bells((15, 15), 0), recipe, seed).save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[2] != files[1]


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
    data = table([[0, 7], [1, 7], [10, 7], [11, 7]], ["tug", "tug", "ferry", "ferry"])
    committee = train_members(data)
    assert committee.members == ("mlp", "rbf", "cascade_correlation")
    assert classify(committee.model(), data).label.tolist() == [1, 1, 0, 0]
    for combiner in COMBINERS:
        assert classify(committee.model(combiner=combiner), data.take(np.arange(0))).scores.shape == (0, 2)


@pytest.mark.parametrize(
    ("rows", "labels", "groups", "cause"),
    [
        ([0, 1, 2, 3], None, None, "needs a class"),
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
        train_ensemble(table(rows, labels, groups=groups))


def test_data_that_does_not_fit_the_model_is_named(committee):
    with pytest.raises(InputError, match="takes 1 measures, and the data has 2"):
        classify(committee.model(), table([[0, 1]]))
    with pytest.raises(InputError, match="measure 1 is 'x', but 'beam' in the data"):
        classify(committee.model(), replace(table([0]), measures=("beam",)))


def test_max_sum_on_real_radar_returns(data):
    cells = np.loadtxt(data / "tables" / "ionosphere.csv", str, delimiter=",")
    returns = Dataset(tuple(map(str, range(34))), cells[:, :-1].astype(np.float32), cells[:, -1])
    training, test = (
        returns.take(np.flatnonzero((np.arange(len(cells)) % 3 == 0) == held)) for held in (0, 1)
    )
    model = train_ensemble(training)
    assert np.mean(np.array(model.classes)[classify(model, test).best] == test.labels) > 0.9
