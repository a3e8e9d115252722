"""Rows of targets and of truth as tables, and the plane that they share.

A place or a velocity is a complex number, north + i east, so its angle is a true bearing.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stages.geometry import DEGREE_M
from stages.messages import Flags, Floats

Row = Mapping[str, Any]
Table = NDArray[Any]  # structured; an unknown number or flag is NaN
Vectors = NDArray[np.complex128]

IDENTITIES = ("mmsi", "vessel", "id", "name")  # the first that a row of truth has says who she is
MOTION = ("time", "lat", "lon", "north_m", "east_m", "range_m", "bearing_deg", "course_deg", "speed_mps")
TARGET = np.dtype(
    [(key, float) for key in (*MOTION, "has_track", "dangerous", "line")]
    + [(key, object) for key in ("id", "status", "class", "bearing_ref")]
)
TRUTH = np.dtype(
    [(key, float) for key in (*MOTION, "length_m", "hidden", "in_view", "line")]
    + [(key, object) for key in (*IDENTITIES, "class", "type")]
)


def table(rows: Iterable[Row], kind: np.dtype[Any]) -> Table:
    keys = kind.names or ()
    return np.fromiter((tuple(map(row.get, keys)) for row in rows), kind)


def is_missing(column: NDArray[Any]) -> Flags:
    return np.asarray(column == np.array(None))


def identities(truth: Table) -> NDArray[Any]:
    known = truth[IDENTITIES[0]]
    for key in IDENTITIES[1:]:
        known = np.where(is_missing(known), truth[key], known)
    return known


def polar(length: Floats, bearing_deg: Floats) -> Vectors:
    return np.where(length == 0, 0, length * np.exp(1j * np.radians(bearing_deg)))


class Plane:
    """Azimuthal equidistant if both tables have latitudes; else their own north and east."""

    def __init__(self, targets: Table, truth: Table) -> None:
        from pyproj import Proj

        tables = [rows for rows in (truth, targets) if len(rows)]
        located = [rows[np.isfinite(rows["lat"] + rows["lon"])] for rows in tables]
        self._projection, self._convergence = None, 0.0  # of the meridians, in radians a metre east
        if located and all(map(len, located)):
            lat, lon = located[0][["lat", "lon"]][len(located[0]) // 2].tolist()
            self._projection = Proj(proj="aeqd", lat_0=lat, lon_0=lon, ellps="WGS84")
            self._convergence = np.radians(np.tan(np.radians(lat)) / DEGREE_M)

    def places(self, rows: Table) -> Vectors:
        north_m, east_m = rows["north_m"], rows["east_m"]
        if self._projection:
            # As lists, because pyproj takes an array of one element for a scalar.
            east_m, north_m = np.array(self._projection(rows["lon"].tolist(), rows["lat"].tolist()))
        return np.where(np.isfinite(north_m + east_m), north_m + 1j * np.nan_to_num(east_m), np.nan)

    def north(self, places: Vectors) -> Vectors:
        """The direction of true north at each place."""
        return np.asarray(np.exp(-1j * self._convergence * np.nan_to_num(places.imag)))
