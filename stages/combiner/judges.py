"""Small networks on the members' joined scores. Only training imports scikit-learn."""

from typing import Final

import numpy as np

from stages.combiner.rule import Lesson, Rule, reject_rule, softmax
from stages.messages import Floats
from stages.model import Arrays

HIDDEN_UNITS: Final = 16  # or two for each class, if that is more
CENTRES_PER_CLASS: Final = 6


def joined(votes: Floats) -> Floats:
    """A row for each sample: a constant, and then each member's scores."""
    return np.hstack([np.ones((votes.shape[1], 1)), *votes])


def perceptron_judge(votes: Floats, output: Floats) -> Floats:
    return softmax(joined(votes) @ output)


def mlp_judge(votes: Floats, hidden: Floats, output: Floats) -> Floats:
    return softmax(np.tanh(joined(votes) @ hidden) @ output[1:] + output[0])


def rbf_judge(votes: Floats, centres: Floats, sharpness: Floats, output: Floats) -> Floats:
    return (_gaussians(joined(votes), centres, sharpness) @ output).clip(0, 1)


def _gaussians(inputs: Floats, centres: Floats, sharpness: Floats) -> Floats:
    squares = np.vecdot(inputs, inputs)[:, None] - 2 * inputs @ centres.T + np.vecdot(centres, centres)
    units: Floats = np.exp(-sharpness * squares)
    return units


def _output_layer(weights: Floats, bias: Floats) -> Floats:
    """With the bias first, and an output for each class where scikit-learn keeps one for two."""
    layer = np.vstack([bias, weights])
    return layer if len(bias) > 1 else layer * [-0.5, 0.5]


def _fit_perceptron(lesson: Lesson) -> Arrays:
    from sklearn.linear_model import LogisticRegression

    judge = LogisticRegression().fit(np.hstack([*lesson.votes]), lesson.labels, lesson.weights)
    return {"output": _output_layer(judge.coef_.T, judge.intercept_)}


def _fit_mlp(lesson: Lesson) -> Arrays:
    from sklearn.neural_network import MLPClassifier

    units = max(HIDDEN_UNITS, 2 * lesson.votes.shape[2])
    judge = MLPClassifier((units,), "tanh", solver="lbfgs", alpha=1.0, max_iter=50, random_state=lesson.seed)
    judge.fit(np.hstack([*lesson.votes]), lesson.labels, sample_weight=lesson.weights)
    hidden = np.vstack([judge.intercepts_[0], judge.coefs_[0]])
    return {"hidden": hidden, "output": _output_layer(judge.coefs_[1], judge.intercepts_[1])}


def _fit_rbf(lesson: Lesson) -> Arrays:
    from sklearn.cluster import KMeans

    members, samples, classes = lesson.votes.shape
    inputs = joined(lesson.votes)
    means = KMeans(min(CENTRES_PER_CLASS * classes, samples), n_init=1, random_state=lesson.seed)
    centres = means.fit(inputs, sample_weight=lesson.weights).cluster_centers_
    sharpness = np.array(
        [1 / members]
    )  # scores have a known scale: sure classes lie 2 x members apart, squared
    units = _gaussians(inputs, centres, sharpness)
    weighted = units.T * lesson.weights
    output = np.linalg.solve(weighted @ units + 0.3 * np.eye(len(centres)), weighted @ lesson.targets)
    return {"centres": centres, "sharpness": sharpness, "output": output}


PERCEPTRON_JUDGE = Rule(perceptron_judge, reject_rule, _fit_perceptron)
MLP_JUDGE = Rule(mlp_judge, reject_rule, _fit_mlp)
RBF_JUDGE = Rule(rbf_judge, reject_rule, _fit_rbf)
