from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from sapri.training import Dataset, GateRecipe, MemberRecipe, Recipe, classify, train_ensemble
from stages.combiner.densities import fit_densities, locate

RECIPE = Recipe((MemberRecipe("perceptron"),))
CENTRES = {
    "non_vessel": (0, 0, 0),
    "tug": (6, 0, 0),
    "ferry": (0, 6, 0),
    "yacht": (0, 0, 6),
    "mix": (6, 6, 0),
}
KNOWN = ("non_vessel", "tug", "ferry")


def echoes(names, seed, count=500):
    labels = np.repeat(names, count)
    rows = np.random.default_rng(seed).normal([CENTRES[name] for name in labels]).astype("f4")
    return Dataset(("x", "y", "z"), rows, labels, cell_m=np.linspace(2, 5, len(rows)))


@pytest.fixture(scope="module")
def model():
    return train_ensemble(echoes(KNOWN, 0), RECIPE)


def test_distances_are_those_of_mahalanobis():
    rows = np.random.default_rng(0).multivariate_normal([5, 9], [[4, 1.5], [1.5, 1]], 100)
    found = locate(fit_densities(rows, np.zeros(100, int), 1), rows, 1)[0, :, 0]
    inverse = np.linalg.inv(np.cov(rows.T, bias=True))
    assert found == pytest.approx([mahalanobis(row, rows.mean(axis=0), inverse) for row in rows], rel=0.01)


@pytest.mark.parametrize("refuse", [0, 0.05, 0.2])
def test_the_share_refused_is_the_recipes(refuse):
    model = train_ensemble(echoes(KNOWN, 0), replace(RECIPE, gate=GateRecipe(refuse)))
    assert np.mean(classify(model, echoes(KNOWN, 1)).label < 0) == pytest.approx(refuse, rel=0.35)


@pytest.mark.parametrize("stranger", ["yacht", "mix"])
def test_a_class_left_out_is_unknown_even_if_it_seems_no_vessel(model, stranger):
    answers = classify(model, echoes([stranger], 2))
    assert np.mean(answers.reasons == "unlike the training data") > 0.95
    np.testing.assert_array_equal(answers.label < 0, answers.reasons != "")
    assert (answers.ruled == answers.best).all()


def test_wild_values_are_unknown_however_sure_the_members_are(model):
    rows = np.array([[30, 0, 0], [3e38, 0, 0], [np.inf, -np.inf, np.nan]], "f4")
    assert classify(model, Dataset(model.measures, rows)).label.tolist() == [-1, -1, -1]


def test_another_resolution_or_unit_is_unknown_with_the_reason(model):
    tugs = Dataset(model.measures, np.array([[6, 0, 0]] * 5, "f4"), cell_m=np.array([0.9, 1, np.nan, 10, 11]))
    answers = classify(model, tugs)
    assert answers.label.tolist() == [-1, 2, 2, 2, -1]
    assert answers.reasons[4] == "the model was trained on cells of 2 to 5 m, not 11 m"
    answers = classify(model, replace(tugs, unit="px", cell_m=None))
    assert answers.label.tolist() == [-1] * 5
    assert all("the data in px" in reason for reason in answers.reasons)
