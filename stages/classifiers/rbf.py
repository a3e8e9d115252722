"""A radial basis function network: Gaussians around k-means centres, and a linear output layer.

As in the regularisation networks of Poggio and Girosi (1990), distance is a weighted norm that is learnt.
"""

from dataclasses import replace
from typing import Final

import numpy as np

from stages.classifiers.inputs import SQUARE_GAIN, add_square
from stages.classifiers.memory import LEAST_EXPONENT
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, count, number, table, whitening, word
from stages.messages import Floats, Singles
from stages.model import Arrays

RIDGES: Final = np.logspace(-11, -1, 21)  # as shares of the largest squared singular value
MAX_SAMPLES: Final = 16_000  # memory grows with samples x centres
METRIC_SAMPLES: Final = 4000


class Rbf(Method):
    choices = table(
        widths=word("shared", "own", try_all=True),
        width=number(2.5, 0.7, 1.4, 5.0, low=0.01, high=100),
        focus=number(0.6, 0.0, low=0, high=1),
        whitening=whitening(0.3, 0.0, 0.7),
        centres=count(640, high=4000),  # a smaller training set gets a centre on each sample
        neighbours=count(10, high=4000),
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        training = training.take(training.thinned(MAX_SAMPLES, seed))
        points = replace(training, rows=training.rows[:, :-1])
        if not settings["focus"]:
            return _fit(points, settings, seed)
        metric = _metric(points, settings, seed)
        arrays = _fit(replace(points, rows=points.rows @ metric), settings, seed)
        return arrays | {"metric": np.pad(metric, (0, 1))}

    def network(self, arrays: Arrays) -> Network:
        hidden, hidden_bias, bias = arrays["hidden"], arrays["hidden_bias"], arrays["bias"]
        metric, output = arrays.get("metric"), np.asfortranarray(arrays["output"])

        def outputs(inputs: Singles) -> Singles:
            if metric is not None:
                inputs = add_square(inputs @ metric)
            units = inputs @ hidden
            units += hidden_bias
            np.exp(np.maximum(units, LEAST_EXPONENT, out=units), out=units)
            result: Singles = np.minimum(np.maximum(units @ output + bias, 0), 1)
            return result

        return outputs

    def uncalibrated(self, arrays: Arrays, outputs: Singles) -> Singles:
        return outputs


def _fit(points: Samples, settings: Settings, seed: int) -> Arrays:
    from scipy.linalg import solve_triangular

    centres = _centres(points.rows, settings["centres"], seed)
    distances = _neighbour_distances(centres, settings["neighbours"])
    if settings["widths"] == "shared":
        distances[:] = distances.mean()
    sharpness = 0.5 / (settings["width"] * distances) ** 2
    # -sharpness |x - centre|^2 is linear in the inputs, the last of which is a multiple of |x|^2.
    hidden = np.vstack([2 * centres.T, np.full(len(centres), -centres.shape[1] / SQUARE_GAIN)]) * sharpness
    arrays = {"hidden": hidden, "hidden_bias": -sharpness * np.vecdot(centres, centres)}
    units = _units(arrays, points.rows)
    if settings["widths"] == "shared":
        # In this basis the ridge charges for the roughness of the outputs, not for the size of the weights.
        root = np.linalg.cholesky(_units(arrays, centres) + 1e-6 * np.eye(len(centres)))
        output, bias = _pseudo_inverse_fit(solve_triangular(root, units.T, lower=True).T, points)
        output = solve_triangular(root.T, output)
    else:
        output, bias = _pseudo_inverse_fit(units, points)
    return arrays | {"output": output, "bias": bias}


def _units(arrays: Arrays, points: Floats) -> Floats:
    sums: Floats = add_square(np.pad(points, ((0, 0), (0, 1)))) @ arrays["hidden"]
    sums += arrays["hidden_bias"]
    return np.exp(np.maximum(sums, LEAST_EXPONENT, out=sums), out=sums)


def _metric(points: Samples, settings: Settings, seed: int) -> Floats:
    """Stretch the directions along which the outputs of a first network change most."""
    points = points.take(points.thinned(METRIC_SAMPLES, seed))
    sketch = _fit(points, {**settings, "widths": "shared"}, seed)
    units, hidden, size = _units(sketch, points.rows), sketch["hidden"], points.rows.shape[1]
    change = np.eye(size) * 1e-12
    for weights in sketch["output"].T:
        slopes = units @ (hidden * weights).T
        gradients = slopes[:, :-1] + slopes[:, -1:] * points.rows * (2 * SQUARE_GAIN / size)
        change += gradients.T @ gradients
    strengths, axes = np.linalg.eigh(change)
    gains = (strengths / strengths[-1]).clip(1e-6) ** (settings["focus"] / 2)
    metric: Floats = axes * gains / np.sqrt(np.mean(gains**2))
    return metric


def _centres(points: Floats, most: int, seed: int) -> Floats:
    from sklearn.cluster import KMeans

    distinct = np.unique(points, axis=0)
    if len(distinct) <= most:
        return distinct
    means = KMeans(most, init="random", n_init=1, max_iter=10, random_state=seed).fit(distinct)
    return np.asarray(means.cluster_centers_)


def _neighbour_distances(centres: Floats, neighbours: int) -> Floats:
    from scipy.spatial.distance import cdist

    if len(centres) == 1:
        return np.ones(1)
    distances: Floats = np.sort(cdist(centres, centres), axis=1)[:, 1 : neighbours + 1].mean(axis=1)
    # Single precision cannot resolve a narrower Gaussian.
    return distances.clip(0.05)


def _pseudo_inverse_fit(units: Floats, training: Samples) -> tuple[Floats, Floats]:
    """Weighted least squares, with the ridge that has the least leave-one-out error."""
    weights, targets = training.weights, training.targets
    unit_means, target_means = weights @ units / len(units), weights @ targets / len(units)
    roots = np.sqrt(weights)[:, None]
    design, wanted = (units - unit_means) * roots, (targets - target_means) * roots
    # The singular value decomposition, by way of the small Gram matrix.
    squares, right = np.linalg.eigh(design.T @ design)
    left = design @ right
    projected, left_squared = left.T @ wanted, left**2
    # Copies of a sample, as in a bootstrap, are left out together.
    _, kind, copies = np.unique(
        np.c_[training.rows, training.labels], axis=0, return_inverse=True, return_counts=True
    )

    def leave_one_out_error(inverse: Floats) -> float:
        leverage = (left_squared @ inverse + weights / len(units)) * copies[kind]
        errors = (wanted - left @ (projected * inverse[:, None])) / (1 - leverage[:, None]).clip(1e-9)
        return float(np.sum(errors**2))

    inverses = 1 / (squares.clip(0) + RIDGES[:, None] * max(squares[-1], 1.0))
    output = right @ (projected * min(inverses, key=leave_one_out_error)[:, None])
    return output, target_means - unit_means @ output
