"""The sets of features that a classifier can take, all made from an echo's measures and chip."""

from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from stages.messages import CHIP_SIDE, Bytes, Singles

FIELDS_PER_SIDE: Final = 7


def _pixels(chips: Bytes) -> Singles:
    return chips.reshape(len(chips), CHIP_SIDE**2) * np.float32(1 / 255)


def _field_weights() -> Singles:
    """Tents that overlap by half, each adding up to 1."""
    pitch = CHIP_SIDE / (FIELDS_PER_SIDE + 1)
    distance = np.arange(CHIP_SIDE) + 0.5 - pitch * np.arange(1, FIELDS_PER_SIDE + 1)[:, None]
    return np.asarray(np.maximum(1 - abs(distance) / pitch, 0) / pitch, np.float32)


_FIELDS: Final = _field_weights()


def _fields(chips: Bytes) -> Singles:
    fields: Singles = _FIELDS @ _pixels(chips).reshape(chips.shape) @ _FIELDS.T
    return fields.reshape(len(chips), FIELDS_PER_SIDE**2)


def _profile(chips: Bytes) -> Singles:
    """Brightness along the keel and beside it, and how it repeats, as cranes and hatches make it do."""
    count, middle = len(chips), CHIP_SIDE // 2
    side = chips[:, middle:].astype(np.float32) + chips[:, middle - 1 :: -1]  # port is like starboard
    side = np.maximum(side - side[:, -1].mean(axis=1)[:, None, None], 0)
    side /= side.max(axis=1).mean(axis=1)[:, None, None] + 0.5
    keel = side[:, 0]
    beside = side[:, 1:4].reshape(count, 3, 8, 4).mean(axis=3).reshape(count, 24)
    repeats = abs(np.fft.rfft(keel * _TAPER))[:, 3:15].reshape(count, 6, 2).mean(axis=2)
    return np.hstack([keel.reshape(count, middle, 2).mean(axis=2), beside, np.log(0.1 + repeats)])


_TAPER: Final = np.hanning(CHIP_SIDE + 2)[1:-1].astype(np.float32)

CHIP_SETS: Final[dict[str, Callable[[Bytes], Singles]]] = {
    "pixels": _pixels,
    "fields": _fields,
    "profile": _profile,
}
FEATURE_SETS: Final = ("measures", *CHIP_SETS)
DEFAULT_CHIP_FEATURES: Final[tuple[str, ...]] = ("measures",)  # for data with chips, unless a recipe says


def feature_rows(sets: Sequence[str], measures: Singles, chips: Bytes | None) -> Singles:
    """The named sets side by side. Raises ValueError if one needs chips and there are none."""
    if tuple(sets) == ("measures",):
        return measures
    if chips is None:
        raise ValueError(f"the features {', '.join(sets)} need chips, and a table has none")
    return np.hstack([measures if name == "measures" else CHIP_SETS[name](chips) for name in sets])
