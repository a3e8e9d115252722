"""Finds, classifies and tracks vessels in marine radar video."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sapri.estimator import Ensemble

__all__ = ["Ensemble"]


def __getattr__(name: str) -> "type[Ensemble]":
    # On demand, since every stage's process imports this package and none needs scikit-learn.
    if name == "Ensemble":
        from sapri.estimator import Ensemble

        return Ensemble
    raise AttributeError(f"module 'sapri' has no attribute {name!r}")
