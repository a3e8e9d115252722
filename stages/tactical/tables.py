"""The tracker's state: structured arrays, whose rows the compiled loops read by field name.

A *phase* is the beam's bearing in turns, counted on without wrapping. It tells one passing of
the beam from the next, wherever the bow points.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stages.messages import STATUSES

Table = NDArray[np.void]
Row = Any

ACQUIRING, TRACKING, LOST = (STATUSES.index(name) for name in ("acquiring", "tracking", "lost"))

PLOT = np.dtype(
    [
        ("time_s", "f8"),
        ("phase", "f8"),
        ("range_m", "f8"),
        ("bearing", "f8"),  # in turns
        ("width", "f8"),  # in turns
        ("range_variance", "f8"),
        ("cross_variance", "f8"),
        ("label", "i8"),
        ("confidence", "f8"),
        # The same in the tracks' plane, by the latest fix:
        ("north_m", "f8"),
        ("east_m", "f8"),
        ("noise", "f8", 3),  # covariance: north, mixed, east
        ("clutter", "f8"),  # stray plots around it, per square metre and turn
    ]
)

TRACK = np.dtype(
    [
        ("time_s", "f8"),  # of its last plot, and of the estimate
        ("state", "f8", 4),  # north, east, and their rates
        ("covariance", "f8", (4, 4)),
        ("drift", "f8", 2),  # running mean of the residuals, in standard deviations
        ("motion_known", "?"),
        ("id", "i8"),  # 0 until it is first reported
        ("status", "i8"),
        ("score", "f8"),  # log likelihood ratio of a target against clutter
        ("hits", "i8"),
        ("misses", "i8"),  # in a row
        ("width", "f8"),  # of its echo, in turns
        ("passed", "f8"),  # phase of the beam's last passing
        ("due", "f8"),  # phase of the next
        ("due_s", "f8"),
        ("ready", "?"),  # every plot that could be its own has come
        ("label", "i8"),
        ("confidence", "f8"),
        ("voters", "f8"),  # faded count of the plots that had a class
    ],
    align=True,
)
