"""Samples to train on or to classify."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stages.messages import Bytes, Floats, Integers

Texts = NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Each array has a row per sample."""

    measures: tuple[str, ...]  # the names of the columns of `rows`
    rows: NDArray[Any]  # single precision, once training has taken large offsets out
    labels: Texts | None = None
    chips: Bytes | None = None  # echoes have them, and the rows of a table do not
    groups: Texts | Integers | None = None  # samples of one group, such as a vessel, are never split
    sources: Texts | None = None  # where each came from: a file's name, or a table's line
    cell_m: Floats | None = None  # the resolution at which each was seen, where it is known in metres
    length_m: Floats | None = None  # of the vessel itself, where AIS gave it
    time_s: Floats | None = None  # when each was harvested
    cut_out_px: int = 0  # the longest side, if the samples came as pictures of one vessel each
    unit: str = "m"
    name: str = "the data"  # what a message calls it

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Integers) -> Self:
        arrays = {name: value[index] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]
