import json
import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from pipeline.errors import InputError
from sapri.evaluation import Plan, evaluate
from sapri.evaluation.baselines import MEASURE_GROUPS
from sapri.evaluation.page import page
from sapri.evaluation.splits import make_splits
from sapri.evaluation.tallies import REJECTED_PERCENT, averaged, curves, tally
from sapri.training import COMBINERS, Dataset, RejectRecipe, recipe_of
from stages.classifiers.scorer import METHODS
from stages.messages import MEASURES

QUICK = Plan(recipe_of(["gaussian_bayes", "knn", "pnn"]), repeats=2, every_method=False)
HOSTILE = "<script>$x^{$ 船"


def blobs(count=120, apart=3.0):
    """Only the second column tells the classes apart."""
    labels = np.arange(count) % 3 == 0
    rows = np.random.default_rng(0).normal(size=(count, 3)) + np.outer(labels, [0, apart, 0])
    return Dataset(("a", HOSTILE, "c"), rows.astype(np.float32), np.where(labels, HOSTILE, "tug"))


def without_times(report):
    return re.sub(r'"us_per_sample": [^,]*', "", json.dumps(report))


@pytest.fixture(scope="module")
def report():
    dataset = blobs()
    shortcuts = {"chip_size": (dataset.labels == "tug") * 1.0, "median_brightness": np.ones(len(dataset))}
    return evaluate(dataset, replace(QUICK, rank_features=True), shortcuts, cores=1)


def test_splits_are_stratified_and_keep_groups_whole():
    dataset = replace(blobs(240), groups=np.arange(240) % 48)
    splits = make_splits(dataset, 3, 0)
    for split in splits:
        parts = split.known[~split.is_validation], split.known[split.is_validation], split.test
        assert sorted(np.concatenate(parts)) == list(range(240))
        assert [np.sum(dataset.labels[part] == "tug") for part in parts] == [80, 40, 40]
        assert [len(set(dataset.groups[part])) for part in parts] == [24, 12, 12]
    assert len({tuple(split.test) for split in splits}) == 3


def test_a_class_too_small_to_split_is_named():
    dataset = blobs()
    with pytest.raises(InputError, match="class 'tug' has too few groups"):
        make_splits(replace(dataset, groups=np.where(dataset.labels == "tug", -1, np.arange(120))), 1, 0)


def test_the_counts_agree_with_scikit_learn():
    truth, best = np.random.default_rng(1).choice(3, (2, 200), p=[0.7, 0.2, 0.1])
    result = tally(truth, best, np.where(np.arange(200) < 50, -1, best))
    assert result["accuracy"] == pytest.approx(100 * metrics.accuracy_score(truth, best))
    assert result["balanced_accuracy"] == pytest.approx(100 * metrics.balanced_accuracy_score(truth, best))
    assert (result["unknown"], result["wrong"]) == pytest.approx((25, np.sum(truth[50:] != best[50:]) / 2))
    assert (curves(truth, best, np.ones(200), 3)["confusion"] == metrics.confusion_matrix(truth, best)).all()
    assert averaged([{"accuracy": 80}, {"accuracy": 84}]) == {"accuracy": 82, "accuracy_sd": 2.828}


def test_the_least_confident_are_rejected_first_and_ties_share_their_errors():
    truth, best = np.zeros(10, int), np.array([1, 1] + [0] * 8)
    errors = curves(truth, best, np.linspace(0.5, 1, 10), 2)["error_by_rejected"]
    assert [errors[REJECTED_PERCENT.index(share)] for share in (0, 10, 20)] == pytest.approx([20, 100 / 9, 0])
    assert curves(truth, best, np.ones(10), 2)["error_by_rejected"] == pytest.approx(20)


def test_every_row_adds_up_and_the_bounds_hold(report):
    methods = report["methods"]
    assert list(methods) == [*QUICK.recipe.names, *COMBINERS, "random_member", "oracle"]
    for result in methods.values():
        for part in result["parts"].values():
            assert part["right"] + part["wrong"] + part["unknown"] == pytest.approx(100, abs=0.01)
    members = [methods[name]["accuracy"] for name in QUICK.recipe.names]
    assert methods["oracle"]["accuracy"] >= max(members)
    assert methods["random_member"]["accuracy"] == pytest.approx(np.mean(members), abs=0.01)
    assert methods["max_sum"]["accuracy"] == methods["max_sum"]["right"] == methods["mean"]["accuracy"] > 85
    assert report["gate"]["right"] <= methods["max_sum"]["right"]


def test_shortcuts_and_ranking_find_what_tells(report):
    assert {name: result["balanced_accuracy"] for name, result in report["shortcuts"].items()} == {
        "chip_size": 100,
        "median_brightness": 50,
    }
    assert report["feature_ranking"][0]["group"] == HOSTILE
    assert set().union(*MEASURE_GROUPS.values()) <= set(MEASURES)


def test_nothing_is_learned_from_copies_within_a_group():
    copies = np.repeat(np.arange(120), 3)
    noise = replace(blobs(apart=0).take(copies), groups=copies)
    noise = replace(noise, rows=noise.rows + np.random.default_rng(0).normal(0, 0.01, noise.rows.shape))
    plan = replace(QUICK, recipe=recipe_of(["knn"]))
    grouped, loose = (evaluate(data, plan, cores=1) for data in (noise, replace(noise, groups=None)))
    assert grouped["methods"]["knn"]["balanced_accuracy"] < 65 < loose["methods"]["knn"]["balanced_accuracy"]


def test_two_cores_give_the_result_of_one(report):
    other = evaluate(blobs(), QUICK, cores=2)
    assert without_times(other["methods"]) == without_times(report["methods"])


def test_every_method_is_covered_under_the_thresholds_given():
    plan = Plan(replace(QUICK.recipe, reject=RejectRecipe(0.5, 0.5)), repeats=1)
    result = evaluate(blobs(48), plan)
    assert set(METHODS) <= set(result["methods"])
    assert result["methods"]["gaussian_bayes"]["unknown"] == result["methods"]["mean"]["unknown"] == 0
    assert [len(size["members"][0]) for size in result["ensembles"].values()] == [3, 5, 7]


def test_the_page_stands_alone_and_labels_stay_text(report):
    html = page(report)
    assert "<script" not in html
    assert "&lt;script&gt;$x^{$ 船" in html
    assert re.findall(r'(?:src|href)="(\w+):', html) == ["data"] * 3
