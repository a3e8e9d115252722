"""Classifies a dataset offline, with the chain's own members, combiner and gate."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pipeline.errors import InputError
from sapri.training.dataset import Dataset
from stages.classifiers.structure import Structure, structure_of
from stages.combiner.fusion import Answers, Fusion, misfit
from stages.combiner.operating_point import fusion_of
from stages.model import Member, Model


def classify(model: Model, dataset: Dataset) -> Answers:
    """Samples of another unit or a far resolution are unknown, and have no confidence."""
    _check_fit(model, dataset)
    with np.errstate(over="ignore"):  # the members hold every measure to a finite range
        origin = model.parts["origin"].arrays["rows"] if "origin" in model.parts else 0
        rows = np.asarray(dataset.rows - origin, np.float32)
    members, fusion = _prepared(model)
    answers = fusion(np.array([member(rows, dataset.chips) for member in members]), rows, dataset.chips)
    if dataset.unit == model.unit and dataset.cell_m is None:
        return answers

    cells, which = np.unique([math.nan] if dataset.cell_m is None else dataset.cell_m, return_inverse=True)
    causes = np.array([misfit(model, dataset.unit, cell_m) for cell_m in cells], object)[which]
    unfit = causes != ""
    return replace(
        answers,
        label=np.where(unfit, -1, answers.label),
        confidence=np.where(unfit, np.nan, answers.confidence),
        reasons=np.where(unfit, causes, answers.reasons),
    )


@lru_cache(maxsize=2)  # a caller may come with a few rows at a time
def _prepared(model: Model) -> tuple[list[Structure], Fusion]:
    return [structure_of(model, name) for name in model.members], fusion_of(model)


def _check_fit(model: Model, dataset: Dataset) -> None:
    wanted, given = model.measures, tuple(dataset.measures)
    if dataset.rows.shape[1:] != (len(given),):
        raise InputError(
            f"{dataset.name}: {len(given)} measures do not fit rows of shape {dataset.rows.shape}"
        )
    if dataset.chips is None and any(map(_takes_chips, model.ensemble.values())):
        raise InputError(f"{model.source}: the model takes chips, and {dataset.name} has none")
    if len(wanted) != len(given):
        raise InputError(
            f"{model.source}: the model takes {len(wanted)} measures, and {dataset.name} has {len(given)}"
        )
    for column, (ours, theirs) in enumerate(zip(wanted, given, strict=True), 1):
        if ours != theirs:
            raise InputError(
                f"{model.source}: measure {column} is {ours!r}, but {theirs!r} in {dataset.name}"
            )


def _takes_chips(member: Member) -> bool:
    return member.features != ("measures",) or any(map(_takes_chips, member.after))
