"""CAT240's constants, and the tables that its decoder works on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]

CATEGORY = 240
SUMMARY, VIDEO = 1, 2
STEPS_PER_TURN = 1 << 16
TICKS_PER_S = 128
DAY_S = 86_400
RANGE_M_PER_S = 299_792_458 / 2

MAX_CELLS = 1 << 16  # of one spoke
MAX_FIRST_CELL = 1 << 20
MIN_CELL_M, MAX_CELL_M = 0.01, 2000.0

# One video record: a spoke, or a part of one.
RECORD = np.dtype(
    [
        ("angle_deg", "f8"),
        ("cell_m", "f8"),
        ("time_s", "f8"),  # left for the table's user to set
        ("at", "i8"),  # where its cells are: in the datagrams' data or, if `stored`, in the decoder's store
        ("size", "i4"),
        ("datagram", "i4"),
        ("radar", "i4"),  # SAC and SIC
        ("tick", "i4"),  # the time of day, or -1
        ("near", "i4"),  # the number of its first cell
        ("cells", "i4"),
        ("bits", "i4"),
        ("compressed", "?"),
        ("stored", "?"),
    ],
    align=True,
)

# A run of records, and the cells from the nearest of them to beyond the farthest.
SPOKE = np.dtype([("record", "i8"), ("parts", "i8"), ("near", "i8"), ("far", "i8"), ("cells", "i8")])

# The cells that frames cover at present, and those that the last `age` spokes have used.
WINDOW = np.dtype(
    [("cell_m", "f8")]
    + [(name, "i8") for name in ("bits", "near", "far", "growths", "age", "used_near", "used_far")]
)
