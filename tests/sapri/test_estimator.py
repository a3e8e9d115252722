import subprocess
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from sapri import Ensemble
from sapri.training import MemberRecipe, Recipe

QUICK = Recipe((MemberRecipe("gaussian_bayes", settings={"whitening": 0.0}),))


def test_scikit_learn_accepts_it():
    results = check_estimator(Ensemble(QUICK), on_skip=None, on_fail=None)
    assert [
        (result["check_name"], result["exception"]) for result in results if result["status"] == "failed"
    ] == []
    assert sum(result["status"] == "passed" for result in results) > 45


def test_classes_keep_their_type_and_order_through_a_file(tmp_path):
    labels = np.repeat([2, 10, 33], 20)  # as text, 10 comes first
    rows = np.random.default_rng(0).normal(labels)[:, None]
    fitted = Ensemble(QUICK).fit(rows, labels, groups=np.arange(60) // 2)
    fitted.save(tmp_path / "model")
    for ensemble in (fitted, Ensemble.load(tmp_path / "model")):
        assert ensemble.predict([[2], [10], [33]]).tolist() == [2, 10, 33]
        assert ensemble.answers([[2], [10], [33], [99]]).label.tolist() == [0, 1, 2, -1]
        np.testing.assert_array_equal(ensemble.predict_proba(rows), fitted.predict_proba(rows))


def test_groups_reach_the_folds():
    with pytest.raises(ValueError, match="class 'a' has too few groups"):
        Ensemble(QUICK).fit([[0], [1], [2], [3]], list("aabb"), groups=[1, 1, 2, 3])


def test_importing_the_package_stays_light():
    script = "import sys, sapri; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
