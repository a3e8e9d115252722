"""How unlike each class an echo is: its Mahalanobis distance, by that class's own covariance."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from stages.messages import Floats, Integers
from stages.model import Arrays

MAX_COMPONENTS: Final = 64
POOLED_SAMPLES: Final = 10  # the covariance of all classes counts for so many in that of each
VARIANCE_FLOOR: Final = 1e-3  # of a standardised feature


def fit_novelty(rows: NDArray[Any], labels: Integers, classes: int) -> Arrays:
    rows = rows.astype(np.float64)
    mean = rows.mean(axis=0)
    spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
    standard = (rows - mean) / spread
    axes = np.linalg.eigh(standard.T @ standard)[1][:, -MAX_COMPONENTS:]
    points = standard @ axes
    centres = np.array([points[labels == label].mean(axis=0) for label in range(classes)])
    offsets = [points[labels == label] - centres[label] for label in range(classes)]
    scatters = np.array([offset.T @ offset for offset in offsets])
    pooled = scatters.sum(axis=0) / len(rows)
    covariances = (scatters + POOLED_SAMPLES * pooled) / (np.bincount(labels) + POOLED_SAMPLES)[:, None, None]
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances + VARIANCE_FLOOR * np.eye(len(pooled))))
    return {"mean": mean, "projection": axes / spread[:, None], "centres": centres, "whiteners": whiteners}


def distances(arrays: Arrays, rows: NDArray[Any], labels: Integers) -> Floats:
    """From each row to the class given for it. A feature that is not known counts as the mean."""
    centred = (rows - arrays["mean"]).clip(-1e30, 1e30)
    np.putmask(centred, np.isnan(centred), 0)
    offsets = centred @ arrays["projection"] - arrays["centres"][labels]
    whitened = np.matvec(arrays["whiteners"][labels], offsets)
    lengths: Floats = np.sqrt(np.vecdot(whitened, whitened))
    return lengths
