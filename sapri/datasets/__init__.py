"""Reads what `train`, `evaluate` and `classify` call DATA."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import InputError
from sapri.datasets.chips import read_chips, read_shortcuts
from sapri.datasets.review import is_review, read_review
from sapri.datasets.table import read_labelled_table, read_table_for
from sapri.harvest.store import is_store
from sapri.learning.vessels import read_vessels
from sapri.training.dataset import Dataset
from stages.messages import Floats
from stages.model import Model


@dataclass(frozen=True)
class Data:
    """A table or a folder of chips, and how to read it. A column is given by name, or by number from 1."""

    path: Path
    class_column: str | None = None
    group_column: str | None = None
    pixel_m: float | None = None

    def __post_init__(self) -> None:
        if self.path.is_dir() and self.class_column:
            raise InputError(f"{self.path}: --class-column is for tables; a chip's class is its folder")
        if self.path.is_file() and self.pixel_m is not None:
            raise InputError(f"{self.path}: --pixel-m is for a folder of chips, and this is a file")
        if self.pixel_m is not None and not self.pixel_m > 0:
            raise InputError(f"--pixel-m must be above 0, not {self.pixel_m}")

    def labelled(self) -> Dataset:
        if self._is_review():
            return read_review(self.path, labelled=True)
        if self.path.is_dir():
            return read_chips(self.path, self.pixel_m, labelled=True, group_column=self.group_column)
        return read_labelled_table(self.path, self.class_column, self.group_column)

    def to_classify(self, model: Model) -> Dataset:
        if is_store(self.path):
            return read_vessels(self.path)
        if self._is_review():
            return read_review(self.path, labelled=False)
        if self.path.is_dir():
            return read_chips(self.path, self.pixel_m, labelled=False)
        return read_table_for(model, self.path, self.class_column, self.group_column)

    def shortcuts(self) -> dict[str, Floats]:
        """For each sample, values that may give its class away and say nothing of its echo."""
        return read_shortcuts(self.path) if self.path.is_dir() and not self._is_review() else {}

    def _is_review(self) -> bool:
        if (found := is_review(self.path)) and (self.pixel_m or self.group_column):
            raise InputError(f"{self.path}: reviewed chips carry their own scale and groups; give neither")
        return found
