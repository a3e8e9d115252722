import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss

from pipeline.errors import InputError
from pipeline.messages import Tick
from sapri.training import train_ensemble
from stages.classifiers.inputs import fit_inputs, to_inputs
from stages.classifiers.method import Samples
from stages.classifiers.scorer import METHODS, Scorer
from stages.classifiers.stage import Classifier
from stages.messages import Features
from stages.model import Member

every_method = pytest.mark.parametrize("name", METHODS)
ROWS, LABELS = make_moons(600, noise=0.15, random_state=1)
ROWS = ROWS.astype(np.float32)
ROWS.flags.writeable = False


@pytest.fixture(scope="module")
def model():
    return train_ensemble(*make_moons(200, noise=0.15, random_state=0), measures=("x", "y"), members=METHODS)


@every_method
def test_a_member_learns_a_boundary_that_no_line_draws(model, name):
    scores = Scorer(model, name)(ROWS)
    assert np.mean(scores.argmax(axis=1) == LABELS) > 0.95  # the best line gets 0.88
    assert scores.dtype == np.float32


@every_method
def test_scores_do_not_depend_on_the_batch(model, name):
    score = Scorer(model, name)
    pieces = [score(piece) for piece in np.split(ROWS, [1, 3, 10, 43, 44])]
    np.testing.assert_array_equal(np.concatenate(pieces), score(ROWS))


@every_method
def test_wild_and_unknown_measures_give_proper_scores(model, name):
    scores = Scorer(model, name)(np.array([[np.nan, 0], [np.inf, -np.inf], [3e38, 1e-40]], np.float32))
    assert ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize("name", ["mlp", "cascade_correlation"])
def test_an_average_gives_the_mean_of_its_networks(name):
    method, samples = METHODS[name], Samples(ROWS.astype(float), LABELS, 2)
    samples = replace(samples, rows=to_inputs(fit_inputs(samples, 0.0), samples.rows))
    settings = {key: values[0] for key, values in method.choices.items()}
    with pytest.MonkeyPatch.context() as patch:
        networks = []
        for size in (1, 4, 2):
            patch.setattr("stages.classifiers.cascade_correlation.MAX_UNITS", size)
            patch.setattr("stages.classifiers.mlp.STEPS", (2000, 2000))
            networks.append(method.fit(samples.take(np.arange(size * 30)), samples, settings, size))
    expected = np.mean([method.network(network)(samples.rows) for network in networks], axis=0)
    np.testing.assert_allclose(method.network(method.average(networks))(samples.rows), expected, atol=1e-9)


def test_the_loss_is_the_balanced_cross_entropy():
    labels, scores = np.array([0, 0, 0, 1]), np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]])
    expected = log_loss(labels, scores, sample_weight=[1, 1, 1, 3])
    assert Samples(scores, labels, 2).log_loss(np.log(scores) + 5) == pytest.approx(expected)


def test_the_stage_votes_on_echoes_only(model):
    stage = Classifier(model, "rbf")
    (votes,) = stage.process(Features(7, None, None, ROWS[:5], None))
    assert (votes.batch, votes.member) == (7, "rbf")
    np.testing.assert_array_equal(votes.scores, Scorer(model, "rbf")(ROWS[:5]))
    assert not stage.process(Features(8, None, None, ROWS[:0], None))
    assert not stage.process(Tick(0.0))


def test_a_model_that_does_not_fit_is_refused(model):
    with pytest.raises(InputError, match="no member 'knn'"):
        Classifier(model, "knn")
    with pytest.raises(InputError, match="no classifier 'dice'"):
        Classifier(replace(model, ensemble={"a": Member("dice", {})}), "a")
    with pytest.raises(InputError, match="damaged"):
        Classifier(replace(model, ensemble={"a": Member("mlp", {})}), "a")
    with pytest.raises(InputError, match="damaged"):
        Classifier(replace(model, classes=("a", "b", "c")), "mlp")
    with pytest.raises(InputError, match="takes 2 measures, and the data has 1"):
        Scorer(model, "mlp")(ROWS[:, :1])


def test_inference_needs_only_numpy(model, tmp_path):
    model.save(tmp_path / "model")
    program = (
        "import sys, sapri.training, stages.classifiers.stage, stages.combiner.stage, stages.model\n"
        "sapri.training.classify(stages.model.Model.load(sys.argv[1]), [[0, 0]])\n"
        "print({'sklearn', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"]) == b"set()\n"
