"""A harvest store as a dataset whose groups are vessels, and which of them a model has seen."""

from pathlib import Path
from typing import Final

import numpy as np

from sapri.harvest.store import held_back, read_store
from sapri.learning.classes import types_of
from sapri.training.dataset import Dataset
from stages.classifiers.method import Samples
from stages.messages import MEASURES, Flags, Floats, Integers
from stages.model import Model, Part

PART: Final = "vessels"


def read_vessels(path: Path) -> Dataset:
    """A label is the type that the vessel sent, or empty."""
    store = read_store(path)
    return Dataset(
        MEASURES,
        store.measures,
        types_of(store.ship_type),
        store.chips,
        store.mmsi,
        np.array([f"{mmsi:09} at {s:.1f}" for mmsi, s in zip(store.mmsi, store.time_s, strict=True)], str),
        cell_m=store.cell_m,
        length_m=store.length_m,
        time_s=store.time_s,
        name=str(path),
    )


def seen_by(model: Model, mmsi: Integers) -> Flags:
    """Reviewed echoes name no vessel, and may be of any that is not held back."""
    part = model.parts.get(PART, Part())
    return np.isin(mmsi, part.arrays.get("mmsi", ())) | (~held_back(mmsi) & bool(part.values.get("reviewed")))


def by_vessel(echoes: Dataset) -> tuple[Integers, Integers]:
    """Each vessel's first echo, and each echo's vessel."""
    _, first, owner = np.unique(np.asarray(echoes.groups), return_index=True, return_inverse=True)
    return first, owner


def vessel_means(values: Floats, owner: Integers) -> Floats:
    sums = np.zeros((owner.max(initial=-1) + 1, *values.shape[1:]))
    np.add.at(sums, owner, values)
    means: Floats = (sums.T / np.bincount(owner)).T
    return means


def thinned(echoes: Dataset, most: int, seed: int) -> Dataset:
    """At most so many echoes, or one of each vessel. The vessels with most give way first."""
    first, owner = by_vessel(echoes)
    return echoes.take(Samples(echoes.rows, owner, len(first)).thinned(max(most, len(first)), seed))
