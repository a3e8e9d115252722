"""Finds, classifies and tracks vessels in marine radar video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sapri.estimator import Ensemble
    from stages.classifiers.art2a import cluster
    from stages.classifiers.grnn import fit_regressor

__all__ = ["Ensemble", "cluster", "fit_regressor"]

_HOMES = {
    "Ensemble": "sapri.estimator",
    "cluster": "stages.classifiers.art2a",
    "fit_regressor": "stages.classifiers.grnn",
}


def __getattr__(name: str) -> Any:
    # On demand, since every stage's process imports this package and none needs scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'sapri' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
