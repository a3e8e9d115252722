"""Finds, classifies and tracks vessels in marine radar video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.errors import InputError, RunError
    from pipeline.messages import Command, Message, Tick
    from sapri.estimator import Ensemble
    from sapri.taps.api import replay, tap
    from stages.classifiers.art2a import cluster
    from stages.classifiers.grnn import fit_regressor
    from stages.messages import (
        MEASURES,
        MOTIONS,
        STATUSES,
        AisReport,
        Alarm,
        Boxes,
        Candidates,
        Classified,
        Echoes,
        Features,
        Frame,
        HeadingStep,
        Image,
        OwnShip,
        Patches,
        Plots,
        Shore,
        Sweep,
        Targets,
        Votes,
        Zones,
    )

__all__ = [
    "MEASURES",
    "MOTIONS",
    "STATUSES",
    "AisReport",
    "Alarm",
    "Boxes",
    "Candidates",
    "Classified",
    "Command",
    "Echoes",
    "Ensemble",
    "Features",
    "Frame",
    "HeadingStep",
    "Image",
    "InputError",
    "Message",
    "OwnShip",
    "Patches",
    "Plots",
    "RunError",
    "Shore",
    "Sweep",
    "Targets",
    "Tick",
    "Votes",
    "Zones",
    "cluster",
    "fit_regressor",
    "replay",
    "tap",
]

_HOMES = {
    **dict.fromkeys(__all__, "stages.messages"),
    **dict.fromkeys(("Command", "Message", "Tick"), "pipeline.messages"),
    **dict.fromkeys(("InputError", "RunError"), "pipeline.errors"),
    **dict.fromkeys(("replay", "tap"), "sapri.taps.api"),
    "Ensemble": "sapri.estimator",
    "cluster": "stages.classifiers.art2a",
    "fit_regressor": "stages.classifiers.grnn",
}


def __getattr__(name: str) -> Any:
    # On demand, since every stage's process imports this package and none needs scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'sapri' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
