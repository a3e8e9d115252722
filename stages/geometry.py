"""Angles, and the shape of the Earth."""

from functools import cache
from typing import TYPE_CHECKING, TypeVar

from stages.messages import Floats

if TYPE_CHECKING:
    from pyproj import Geod

Degrees = TypeVar("Degrees", float, Floats)

DEGREE_M = 111_200.0  # of latitude, on a sphere: for short steps and margins only


def signed_deg(angle_deg: Degrees) -> Degrees:
    """The same direction, from -180 to 180."""
    return (angle_deg + 180) % 360 - 180


@cache
def earth() -> "Geod":
    """Loaded on first use, since a run without a position does not need it."""
    from pyproj import Geod

    return Geod(ellps="WGS84")
