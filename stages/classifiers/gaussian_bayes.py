"""Bayes' rule with one Gaussian for each class, and equal priors."""

import numpy as np

from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, number, table
from stages.messages import Singles
from stages.model import Arrays


class GaussianBayes(Method):
    """Covariances are regularised as by Friedman (1989). scikit-learn cannot pool them by degrees."""

    choices = table(
        pooling=number(0.0, 0.1, 0.5, 1.0, low=0, high=1),
        ridge=number(1e-4, 0.01, 0.1, 1.0, low=1e-6, high=1e6),
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        means, covariances = training.class_moments()
        covariances += settings["pooling"] * (covariances.mean(axis=0) - covariances)
        variances, axes = np.linalg.eigh(covariances)
        variances = variances.clip(0) + settings["ridge"]
        axes /= np.sqrt(variances)[:, None]
        return {
            "axes": np.hstack(list(axes)),
            "centres": np.einsum("ci,cij->cj", means, axes),
            "bias": -0.5 * np.log(variances).sum(axis=1),
        }

    def network(self, arrays: Arrays) -> Network:
        axes, centres, bias = arrays["axes"], arrays["centres"], arrays["bias"]

        def outputs(inputs: Singles) -> Singles:
            offsets = (inputs[..., :-1] @ axes).reshape(*inputs.shape[:-1], *centres.shape) - centres
            log_densities: Singles = bias - 0.5 * np.vecdot(offsets, offsets)
            return log_densities

        return outputs
