"""Compares two models on vessels that neither has seen, and swaps the model that the chain starts with."""

from collections import Counter
from pathlib import Path
from typing import Any, Final

import numpy as np

from pipeline.errors import InputError, file_faults
from pipeline.files import write_whole
from sapri.learning.classes import CODES, SIZES, sizes_of
from sapri.learning.verdicts import verdicts
from sapri.learning.vessels import by_vessel, seen_by
from sapri.models import DEFAULT_MODEL
from sapri.training import Dataset
from stages.messages import NON_VESSEL, UNKNOWN, Flags
from stages.model import Model

BY_CHANCE: Final = 0.05
LEAST_VESSELS: Final = 5  # with fewer, even a clean sweep could be chance


def compare(new: Model, running: Model, echoes: Dataset) -> dict[str, Any]:
    """Both are asked each vessel's type and size. A sign test judges who got more of the two right."""
    from scipy.stats import binomtest

    first, _ = by_vessel(echoes)
    mmsi = np.asarray(echoes.groups, np.int64)[first]
    known = np.c_[np.asarray(echoes.labels)[first] != "", np.asarray(echoes.length_m)[first] > 0]
    test = ~seen_by(new, mmsi) & ~seen_by(running, mmsi) & known.any(axis=1)
    if test.sum() < LEAST_VESSELS:
        raise InputError(
            f"{echoes.name}: has {test.sum()} vessels that neither model has seen, and a comparison takes "
            f"{LEAST_VESSELS}; harvest for longer"
        )
    known = known[test]
    right = {"new": _right(new, echoes, test) & known, "running": _right(running, echoes, test) & known}
    lead = right["new"].sum(axis=1) - right["running"].sum(axis=1)
    wins, losses = int((lead > 0).sum()), int((lead < 0).sum())
    chance = float(binomtest(wins, wins + losses, alternative="greater").pvalue) if wins else 1.0
    report = {"vessels": len(lead), "wins": wins, "losses": losses, "chance": chance}
    for name, flags in right.items():
        shares = 100 * flags.sum(axis=0) / known.sum(axis=0).clip(1)
        report[name] = dict(zip(("type", "size"), shares.tolist(), strict=True))  # type: ignore[assignment]
    return report | {"better": chance < BY_CHANCE and bool(lead.sum() > 0)}


def _right(model: Model, echoes: Dataset, test: Flags) -> Flags:
    """Test vessels x (type, size).

    A class that is no AIS type stands for the commonest type among the other vessels that got it.
    """
    first, _ = by_vessel(echoes)
    types, sizes = np.asarray(echoes.labels)[first], sizes_of(np.asarray(echoes.length_m)[first])
    label, length_m = verdicts(model, echoes)
    answered = ~np.isin(label, (UNKNOWN, NON_VESSEL))
    pairs = Counter(zip(*(each[~test & answered & (types != "")] for each in (label, types)), strict=True))
    meaning = dict(sorted(pairs, key=pairs.__getitem__)) | {name: name for name in CODES}
    said_type = np.array([meaning.get(name, "") for name in label])
    said_size = np.where(np.isin(label, SIZES), label, sizes_of(length_m))
    return np.asarray(np.c_[said_type == types, said_size == sizes] & answered[:, None])[test]


def previous_of(slot: Path) -> Path:
    return slot.with_name(f"{slot.stem}.previous{slot.suffix}")


def install(new: Path, slot: Path, *, may_be_empty: bool) -> None:
    """What was there becomes the previous model. An empty slot stands for the shipped one."""
    if slot.resolve().parent == DEFAULT_MODEL.resolve().parent:
        raise InputError(f"{slot}: comes with Sapri, and is not replaced; name a copy as recognition.model")
    with file_faults(slot, "install the model"):
        content, shipped = new.read_bytes(), DEFAULT_MODEL.read_bytes()
        old = slot.read_bytes() if slot.exists() else shipped
        # The slot changes only once both models are safe on the disk.
        with write_whole(slot) as file:
            file.write(content)
            file.flush()
            with write_whole(previous_of(slot)) as kept:
                kept.write(old)
                for draft in (file, kept):
                    Path(draft.name).chmod(0o644)  # the service is another user
        if may_be_empty and content == shipped:
            slot.unlink()  # so that an upgrade brings its own
