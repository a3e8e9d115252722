"""What every method must do."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from pipeline.errors import InputError
from sapri.training.folds import make_folds
from sapri.training.tuning import PUBLISHED, settings_to_try, train_member
from stages.classifiers.method import Samples
from stages.classifiers.scorer import METHODS, Scorer

every_method = pytest.mark.parametrize("name", METHODS)
ROWS, LABELS = make_moons(600, noise=0.15, random_state=1)
ROWS = ROWS.astype(np.float32)
ROWS.flags.writeable = False
MOONS = make_moons(200, noise=0.15, random_state=0)


def train(name, rows, labels, settings=None, groups=None, **options):
    samples = Samples(np.asarray(rows, float), np.asarray(labels), max(labels) + 1)
    folds = make_folds(samples, [str(label) for label in range(samples.classes)], groups, 0)
    with threadpool_limits(1):
        return train_member(name, samples, folds, 0, settings or {}, **options)


def quick(name, **settings):
    """No search, and a small cascade."""
    first = {key: values[0] for key, values in settings_to_try(name, {}).items() if len(values) > 1}
    return first | ({"units": 4, "siblings": 2} if name == "cascade_correlation" else {}) | settings


@cache
def tuned(name):
    return train(
        name, *MOONS, {"whitening": 0.0} | ({"units": 8, "siblings": 4} if "cascade" in name else {})
    )


def accuracy(name, trained):
    return np.mean(Scorer(name, trained.arrays)(ROWS).argmax(axis=1) == LABELS)


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("perceptron", "gaussian_bayes")])
def test_a_member_learns_a_boundary_that_no_line_draws(name):
    assert accuracy(name, tuned(name)) > 0.94  # the best line gets 0.88


@every_method
def test_scores_do_not_depend_on_the_batch(name):
    score = Scorer(name, tuned(name).arrays)
    pieces = [score(piece) for piece in np.split(ROWS, [0, 1, 3, 10, 43, 44])]
    np.testing.assert_array_equal(np.concatenate(pieces), score(ROWS))


@every_method
def test_wild_and_unknown_measures_give_proper_scores(name):
    rows = np.array([[np.nan, 0], [np.inf, -np.inf], [3e38, 1e-40]], np.float32)
    scores = Scorer(name, tuned(name).arrays)(rows)
    assert scores.dtype == np.float32
    assert ((scores >= 0) & (scores <= 1)).all()


@every_method
def test_out_of_fold_scores_know_nothing_of_random_labels_even_in_a_bootstrap(name):
    random = np.random.default_rng(0)
    rows, labels, drawn = random.normal(size=(200, 12)), np.arange(200) % 2, random.integers(200, size=200)
    scores = train(name, rows[drawn], labels[drawn], quick(name), groups=drawn).out_of_fold
    assert np.mean(scores.argmax(axis=1) == labels[drawn]) < 0.62
    assert scores.max(axis=1).mean() < 0.62


@every_method
@pytest.mark.parametrize(
    ("rows", "labels", "learnable"),
    [
        pytest.param(np.ones((8, 3)), [0, 1] * 4, False, id="constant"),
        pytest.param([[0], [0.1], [5], [5.1]], [0, 0, 1, 1], False, id="tiny"),
        pytest.param([[0, 7], [1, 7], [2, 7]] * 20, [0, 1, 2] * 20, True, id="repeated"),
    ],
)
def test_awkward_tables(name, rows, labels, learnable):
    trained = train(name, rows, labels, quick(name))
    for scores in trained.out_of_fold, Scorer(name, trained.arrays)(np.array(rows, np.float32)):
        np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-3)
        assert not learnable or scores.argmax(axis=1).tolist() == labels


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_networks_have_independent_outputs(name):
    rows, labels = load_iris(return_X_y=True)
    settings = quick(name, **PUBLISHED[name]) | ({"units": 3} if "units" in PUBLISHED[name] else {})
    trained = train(name, rows[::2], labels[::2], settings, calibrate=False)
    scores = Scorer(name, trained.arrays)(rows[1::2])
    assert np.mean(scores.argmax(axis=1) == labels[1::2]) > 0.85
    assert 0 <= scores.min() < scores.max() <= 1
    assert np.abs(scores.sum(axis=1) - 1).max() > 1e-3


@pytest.mark.parametrize(
    "settings",
    [{"momentum": 0.8, "rate": 0.1}, {"schedule": "invscaling", "rate": 0.2}, {"hidden": [8, 4]}],
    ids=str,
)
def test_the_options_of_the_mlp(settings):
    settings = quick("mlp", decay=0.1, steps=40, activation="tanh", **settings)
    assert accuracy("mlp", train("mlp", *MOONS, settings)) > 0.93


def test_repeated_rows_do_not_make_the_rbf_network_overfit():
    rows, labels = make_moons(100, noise=0.3, random_state=0)
    copies = np.repeat(np.arange(100), 3)
    once, thrice = (
        Scorer("rbf", train("rbf", rows[at], labels[at], quick("rbf", focus=0), at, calibrate=False).arrays)(
            ROWS
        )
        for at in (np.arange(100), copies)
    )
    np.testing.assert_allclose(thrice, once, atol=0.05)


def test_pinned_settings_stay_and_the_rest_are_tuned():
    trained = train("knn", *MOONS, {"neighbours": 150, "components": 1})
    assert trained.arrays["neighbours"] == 150
    assert trained.arrays["points"].shape == (1, 200)
    assert tuned("mlp").settings["decay"] < settings_to_try("mlp", {})["decay"][0]  # clean data need little


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("dice", {}, "no classifier 'dice'"),
        ("knn", {"k": 3}, "no setting 'k'"),
        ("knn", {"neighbours": 2.5}, "neighbours must be a whole number"),
        ("knn", {"neighbours": True}, "not True"),
        ("rbf", {"width": float("nan")}, "width must be a number"),
        ("mlp", {"hidden": [3, 3, 3]}, "one or two"),
        ("mlp", {"schedule": "weekly"}, "adaptive or"),
    ],
)
def test_a_bad_setting_is_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        train(name, *MOONS, settings)


@every_method
def test_arrays_that_do_not_fit_are_refused(name):
    arrays = tuned(name).arrays
    with pytest.raises(ValueError, match="do not fit"):
        Scorer(name, arrays | {"projection": np.ones((2, 7), np.float32)})
    with pytest.raises(ValueError, match="do not fit"):
        Scorer(name, {key: arrays[key] for key in ("low", "high", "mean", "projection")})
    with pytest.raises(ValueError, match="takes 2 columns, and the data has 1"):
        Scorer(name, arrays)(ROWS[:, :1])


def test_the_loss_is_the_balanced_cross_entropy():
    labels, scores = np.array([0, 0, 0, 1]), np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]])
    expected = log_loss(labels, scores, sample_weight=[1, 1, 1, 3])
    assert Samples(scores, labels, 2).log_loss(np.log(scores) + 5) == pytest.approx(expected)


def test_inference_needs_only_numpy(tmp_path):
    for name in METHODS:
        np.savez(tmp_path / name, **tuned(name).arrays)
    program = (
        "import sys, numpy, stages.classifiers.stage\n"
        "from stages.classifiers.scorer import METHODS, Scorer\n"
        "for name in METHODS: Scorer(name, dict(numpy.load(f'{sys.argv[1]}/{name}.npz')))\n"
        "print({'sklearn', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]) == b"set()\n"
