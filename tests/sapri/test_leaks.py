"""Ways in which an evaluation could flatter a model, or training could lose what the data holds."""

import numpy as np

import sapri
from sapri.datasets import Data
from sapri.evaluation.splits import make_splits
from sapri.training import Dataset, recipe_of

QUICK = recipe_of(["gaussian_bayes"])


def test_a_column_of_vessels_gives_groups_and_is_no_measure(tmp_path):
    (tmp_path / "a.csv").write_text(
        "MMSI,size,class\n" + "".join(f"{n // 2},{n % 7},c{n // 8}\n" for n in range(16))
    )
    dataset = Data(tmp_path / "a.csv").labelled()
    assert (dataset.measures, len(set(dataset.groups))) == (("size",), 8)


def test_copies_of_a_row_stay_on_one_side_of_a_split():
    rows = np.tile(np.random.default_rng(0).normal(size=(60, 2)), (3, 1))
    for split in make_splits(Dataset(("a", "b"), rows, (np.arange(180) % 2).astype(str)), 3, 0):
        assert not set(split.known % 60) & set(split.test % 60)


def test_groups_of_unequal_size_are_split_anew_each_time():
    groups = np.repeat(np.arange(40), np.arange(5, 45))
    dataset = Dataset(("a",), np.zeros((len(groups), 1)), (groups % 2).astype(str), groups=groups)
    assert len({tuple(split.test) for split in make_splits(dataset, 10, 0)}) == 10


def test_small_differences_of_large_values_are_kept(tmp_path):
    labels = np.arange(60) % 2
    rows = 1.7e9 + 10 * labels[:, None] + np.random.default_rng(0).normal(size=(60, 1))
    sapri.Ensemble(QUICK).fit(rows[:40], labels[:40]).save(tmp_path / "model")
    assert sapri.Ensemble.load(tmp_path / "model").score(rows[40:], labels[40:]) == 1


def test_a_wild_value_in_a_column_that_never_varied_is_unknown():
    labels = np.arange(90) % 3
    rows = np.c_[np.random.default_rng(0).normal(4 * labels), np.zeros(90)]
    assert (sapri.Ensemble(QUICK).fit(rows, labels).answers(rows + np.array([0, 1e6])).label == -1).all()
