"""The plain classes that AIS particulars stand for."""

import re
from typing import Final

import numpy as np

from sapri.training.dataset import Texts
from stages.messages import NON_VESSEL, Floats, Integers

SIZES: Final = ("small", "medium", "large")
SIZE_LIMITS_M: Final = (25.0, 100.0)
# The codes of ITU-R M.1371. The others, such as "other type", say nothing of a hull.
CODES: Final = {
    "fishing": (30,),
    "tug": (31, 32, 52),
    "dredger": (33,),
    "patrol": (35, 55),
    "sailing": (36,),
    "pleasure": (37,),
    "high_speed": range(40, 50),
    "pilot": (50,),
    "rescue": (51,),
    "passenger": range(60, 70),
    "cargo": range(70, 80),
    "tanker": range(80, 90),
}
_TYPES: Final = {code: name for name, codes in CODES.items() for code in codes}


def types_of(codes: Integers) -> Texts:
    """Empty where the code names no type."""
    return np.array([_TYPES.get(code, "") for code in codes.tolist()], str)


def spelled_alike(names: Texts) -> Texts:
    """A folder called `non-vessel` or `high speed` means the class that Sapri knows."""
    known = {name.replace("_", ""): name for name in (*CODES, NON_VESSEL)}
    return np.array([known.get(re.sub(r"[\s_-]", "", name), name) for name in names.tolist()], str)


def sizes_of(length_m: Floats) -> Texts:
    """Empty where the length is unknown."""
    return np.where(length_m > 0, np.array(SIZES)[np.digitize(length_m, SIZE_LIMITS_M)], "")
