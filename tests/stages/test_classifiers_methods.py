"""Each method against an outside truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KernelDensity, KNeighborsClassifier

from pipeline.errors import InputError
from sapri.training.tuning import settings_to_try
from stages.classifiers.art2a import cluster
from stages.classifiers.grnn import fit_regressor
from stages.classifiers.inputs import fit_inputs, to_inputs
from stages.classifiers.memory import spacing
from stages.classifiers.method import Samples
from stages.classifiers.scorer import METHODS
from stages.classifiers.threshold_tree import Region, prune, rate_by_units


def prepared(rows, labels):
    samples = Samples(rows, labels, labels.max() + 1)
    return replace(samples, rows=to_inputs(fit_inputs(samples), rows))


BLOBS = prepared(*make_blobs(300, n_features=3, cluster_std=4.0, random_state=0))
POINTS, PROBES = BLOBS.rows[:, :-1], BLOBS.rows[:40] * 0.7


def fit(name, samples=BLOBS, seed=0, **pinned):
    settings = {key: values[0] for key, values in settings_to_try(name, pinned).items()}
    return METHODS[name].fit(samples, None, settings, seed)


def scores(name, **pinned):
    arrays = fit(name, **pinned)
    return METHODS[name].uncalibrated(arrays, METHODS[name].network(arrays)(PROBES))


def test_the_perceptron_is_a_logistic_regression():
    expected = LogisticRegression().fit(POINTS, BLOBS.labels).predict_proba(PROBES[:, :-1])
    np.testing.assert_allclose(scores("perceptron", decay=1.0), expected, atol=0.02)


def test_gaussian_bayes_follows_the_densities():
    parts = [POINTS[BLOBS.labels == label] for label in range(3)]
    logs = [multivariate_normal(p.mean(axis=0), np.cov(p.T, bias=True)).logpdf(PROBES[:, :-1]) for p in parts]
    np.testing.assert_allclose(scores("gaussian_bayes", ridge=1e-6), softmax(logs, axis=0).T, atol=1e-4)


@pytest.mark.parametrize("name", ["pnn", "grnn"])
def test_the_kernel_members_follow_the_parzen_densities(name):
    density = KernelDensity(bandwidth=2 * spacing(POINTS))
    logs = [density.fit(POINTS[BLOBS.labels == label]).score_samples(PROBES[:, :-1]) for label in range(3)]
    np.testing.assert_allclose(scores(name, width=2.0), softmax(logs, axis=0).T, atol=1e-6)


def test_knn_counts_the_nearest_neighbours():
    shares = KNeighborsClassifier(7).fit(POINTS, BLOBS.labels).predict_proba(PROBES[:, :-1])
    np.testing.assert_allclose(scores("knn", neighbours=7), (7 * shares + 0.1) / 7.3)


def test_the_cap_on_stored_samples_spares_a_rare_class():
    samples = replace(BLOBS, labels=(np.arange(300) < 5).astype(int), classes=2)
    assert np.count_nonzero(fit("pnn", samples, stored=30)["shares"], axis=0).tolist() == [25, 5]


@pytest.mark.parametrize(
    ("name", "variants"),
    [
        ("mlp", [{"hidden": 4, "steps": 5}] * 3),
        ("mlp", [{"hidden": (5, 3), "steps": 5, "activation": "tanh"}] * 3),
        ("cascade_correlation", [{"units": units, "siblings": 2} for units in (2, 6, 0, 4)]),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_average_gives_the_mean_of_its_networks(name, variants):
    method = METHODS[name]
    networks = [fit(name, seed=seed, **settings) for seed, settings in enumerate(variants)]
    expected = np.mean([method.network(network)(PROBES) for network in networks], axis=0)
    np.testing.assert_allclose(method.network(method.average(networks))(PROBES), expected, atol=1e-5)


def test_the_grnn_estimates_a_length_from_a_blurred_echo():
    random = np.random.default_rng(0)
    length, aspect, beam = random.uniform((20, 0, 10), (300, np.pi / 2, 100), (1200, 3)).T
    along, across = length * np.cos(aspect) + 15, length * np.sin(aspect) + beam
    rows = np.c_[along, across, beam] + random.normal(0, 3, (1200, 3))
    errors = fit_regressor(rows[:1000], length[:1000])(rows[1000:]) - length[1000:]
    assert np.abs(errors).mean() < 8  # the echo's own extent is 45 m out
    with pytest.raises(InputError, match="not finite"):
        fit_regressor([[1], [2]], [3, np.nan])


def test_art2a_finds_directions_whatever_their_size():
    random = np.random.default_rng(0)
    kinds = random.integers(4, size=200)
    rows = (np.eye(4)[kinds] + random.uniform(0, 0.2, (200, 4))) * 10 ** random.uniform(-3, 3, (200, 1))
    assert adjusted_rand_score(kinds, cluster(rows, 0.9).labels) == 1
    assert len(cluster(rows, 0.0).prototypes) == 1
    assert len(cluster(rows, 0.9999, most=50).prototypes) == 50
    assert cluster([[0, 0], [1, 0], [0, 0]]).labels.tolist() == [0, 1, 0]


def test_an_art2a_prototype_moves_towards_what_joins_it():
    np.testing.assert_allclose(cluster([[2, 0], [3, 4]], 0.5, rate=0.5).prototypes, [[2, 1] / np.sqrt(5)])


def test_pruning_takes_the_largest_gain_whose_parent_is_kept():
    def region(*halves):
        counts = sum(half.counts for half in halves)
        return Region(None, counts, counts, halves=halves)

    def leaf(*counts):
        return Region(None, np.array(counts), np.array(counts))

    buried = region(leaf(20, 0), leaf(0, 15))
    dull, modest = region(buried, leaf(10, 0)), region(leaf(5, 0), leaf(0, 50))
    root = region(dull, modest)
    assert (dull.gain, modest.gain, buried.gain) == (0, 5, 15)
    assert prune(root, 9) == [root, modest, dull, buried]
    assert prune(root, 2) == prune(root, 9, target=0.84) == [root, modest]


def test_the_tree_ranks_informative_measures_above_noise():
    rows, labels = load_wine(return_X_y=True)
    noise = np.random.default_rng(0).normal(size=rows.shape)
    real, chance = (
        rate_by_units(Samples(table[::2], labels[::2], 3), Samples(table[1::2], labels[1::2], 3), 5)
        for table in (rows, noise)
    )
    assert real[0] == pytest.approx(1 / 3)
    assert real[1] <= 2 / 3 < 0.9 < real[2]  # three classes need two cuts
    assert len(chance) == 6
    assert chance.max() < 0.5
