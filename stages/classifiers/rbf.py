"""A radial basis function network: Gaussians around k-means centres, and a linear output layer."""

from typing import Final

import numpy as np

from stages.classifiers.inputs import SQUARE_GAIN
from stages.classifiers.memory import LEAST_EXPONENT
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, count, number, table, whitening
from stages.messages import Floats, Singles
from stages.model import Arrays

RIDGES: Final = np.logspace(-11, -1, 21)  # as shares of the largest squared singular value


class Rbf(Method):
    choices = table(
        whitening=whitening(0.3, 0.0, 0.7),
        width=number(1.5, 0.7, 2.5, 4.0, low=0.01, high=100),
        centres=count(640, high=4000),
        neighbours=count(10, high=4000),
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        centres = _centres(training.rows[:, :-1], settings["centres"], seed)
        sharpness = 0.5 / (settings["width"] * _neighbour_distances(centres, settings["neighbours"])) ** 2
        # -sharpness |x - centre|^2 is linear in the inputs, the last of which is a multiple of |x|^2.
        hidden = (
            np.vstack([2 * centres.T, np.full(len(centres), -centres.shape[1] / SQUARE_GAIN)]) * sharpness
        )
        hidden_bias = -sharpness * np.vecdot(centres, centres)
        units = np.exp(np.maximum(training.rows @ hidden + hidden_bias, LEAST_EXPONENT))
        output, bias = _pseudo_inverse_fit(units, training)
        return {"hidden": hidden, "hidden_bias": hidden_bias, "output": output, "bias": bias}

    def network(self, arrays: Arrays) -> Network:
        hidden, hidden_bias, bias = arrays["hidden"], arrays["hidden_bias"], arrays["bias"]
        output = np.asfortranarray(arrays["output"])

        def outputs(inputs: Singles) -> Singles:
            units = inputs @ hidden
            units += hidden_bias
            np.exp(np.maximum(units, LEAST_EXPONENT, out=units), out=units)
            result: Singles = np.minimum(np.maximum(units @ output + bias, 0), 1)
            return result

        return outputs

    def uncalibrated(self, arrays: Arrays, outputs: Singles) -> Singles:
        return outputs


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

    def leave_one_out_error(inverse: Floats) -> float:
        leverage = left_squared @ inverse + weights / len(units)
        errors = (wanted - left @ (projected * inverse[:, None])) / (1 - leverage[:, None]).clip(1e-9)
        return float(np.sum(errors**2))

    inverses = 1 / (squares.clip(0) + RIDGES[:, None] * max(squares[-1], 1.0))
    output = right @ (projected * min(inverses, key=leave_one_out_error)[:, None])
    return output, target_means - unit_means @ output
