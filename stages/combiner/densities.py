"""Where each class lies among the features: a few heavy-tailed bells for each, and one for all."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from stages.messages import Floats, Integers
from stages.model import Arrays

MAX_COMPONENTS: Final = 96  # principal ones
MAX_BELLS: Final = 4  # of a class: a ship looks different from each side
SAMPLES_PER_BELL: Final = 80
CLASS_PRIOR: Final = 10  # the covariance within all classes counts for so many samples in that of each
BELL_PRIOR: Final = 40  # and that of its class for so many in that of a bell
VARIANCE_FLOOR: Final = 1e-3  # of a standardised feature
FREEDOM: Final = 10  # of Student's t
FARTHEST: Final = 1e6  # standard deviations; single precision holds the square


def fit_densities(rows: NDArray[Any], labels: Integers, classes: int) -> Arrays:
    rows = rows.astype(np.float64)
    mean = rows.mean(axis=0)
    # In a feature that never varied, only a gross departure is strange.
    gain = 1 / np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 100 * (1 + abs(mean)))
    standard = (rows - mean) * gain
    axes = np.linalg.eigh(standard.T @ standard)[1][:, -MAX_COMPONENTS:]
    points = standard @ axes
    groups = [points[labels == label] for label in range(classes)]
    pooled = sum(map(_scatter, groups)) / len(points)
    bells = [_bells(group, pooled) for group in groups]
    most = max(map(len, bells))
    # Repeats fill each class's row to the same length.
    listed = [own[index % len(own)] for own in bells for index in range(most)]
    centres, covariances = map(
        np.array, zip(*listed, (points.mean(axis=0), _scatter(points) / len(points)), strict=True)
    )
    covariances += VARIANCE_FLOOR * np.eye(axes.shape[1])
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    return {
        "mean": mean,
        "gain": gain,
        "axes": axes.astype(np.float32),
        "whiteners": np.ascontiguousarray(np.vstack([*whiteners]).T, np.float32),
        "centres": np.matvec(whiteners, centres).astype(np.float32),
        "log_volumes": np.linalg.slogdet(covariances)[1],
    }


def locate(arrays: Arrays, rows: NDArray[Any], classes: int) -> Floats:
    """2 x samples x classes: the Mahalanobis distance, and the surprise beyond that under all data.

    Surprise is -2 log density. A feature that is not known counts as the mean.
    """
    standard = ((rows - arrays["mean"]).clip(-1e38, 1e38) * arrays["gain"]).clip(-FARTHEST, FARTHEST)
    np.putmask(standard, np.isnan(standard), 0)
    centres = arrays["centres"]
    whitened = (standard.astype(np.float32) @ arrays["axes"] @ arrays["whiteners"]).reshape(
        -1, *centres.shape
    )
    whitened -= centres
    squares = np.vecdot(whitened, whitened).astype(np.float64)
    surprise = (centres.shape[1] + FREEDOM) * np.log(FREEDOM + squares) + arrays["log_volumes"]
    both = np.array([np.sqrt(squares[:, :-1]), surprise[:, :-1] - surprise[:, -1:]])
    nearest: Floats = both.reshape(2, len(rows), classes, (len(centres) - 1) // classes).min(axis=3)
    return nearest


def _scatter(points: Floats) -> Floats:
    offsets = points - points.mean(axis=0)
    scatter: Floats = offsets.T @ offsets
    return scatter


def _bells(points: Floats, pooled: Floats | float) -> list[tuple[Floats, Floats]]:
    """Centres and covariances."""
    from sklearn.cluster import KMeans

    whole = (_scatter(points) + CLASS_PRIOR * pooled) / (len(points) + CLASS_PRIOR)
    count = min(len(points) // SAMPLES_PER_BELL, MAX_BELLS)
    if count < 2:
        return [(points.mean(axis=0), whole)]
    owners = KMeans(count, n_init=1, random_state=0).fit_predict(points)
    parts = [points[owners == owner] for owner in np.unique(owners)]
    return [
        (part.mean(axis=0), (_scatter(part) + BELL_PRIOR * whole) / (len(part) + BELL_PRIOR))
        for part in parts
    ]
