"""The operator's orders to the tracker."""

from typing import Any

import numpy as np

from stages.common.rows import Table

FARTHEST_M = 200_000.0
CANCELLED_S = 60.0  # a cancelled echo is followed in silence for this long
# How far from an echo the operator may point.
LEAST_AIM_M = 60.0
AIM_PER_RANGE = 0.025


def number(arguments: dict[str, Any], name: str, least: float, most: float) -> float:
    value = arguments.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}")
    return float(value)


def aim_m(range_m: float) -> float:
    return max(LEAST_AIM_M, AIM_PER_RANGE * range_m)


def pointed_at(tracks: Table, time_s: float, place: complex, within_m: float) -> int | None:
    """The row of the track that the operator means."""
    filters = tracks["imm"]
    distances = abs(filters["place"] + filters["velocity"] * (time_s - filters["time_s"]) - place)
    distances[(tracks["id"] == 0) & (tracks["misses"] > 1)] = np.inf
    return int(distances.argmin()) if (distances < within_m).any() else None
