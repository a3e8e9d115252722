"""A land mask from a GeoJSON file (RFC 7946)."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from pipeline.errors import InputError
from stages.geometry import earth
from stages.messages import Flags, Floats

MAX_BYTES = 64 << 20
MOST_DRAWN_CORNERS = 8000


class Coastline:
    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise InputError(f"{path}: too large for a coastline (over 64 MiB); clip it to your waters")
            polygons = [_polygon(rings) for rings in _polygons(json.loads(content)) if rings]
        except OSError as error:
            raise InputError(f"{path}: cannot read: {error.strerror}") from None
        except KeyError as error:
            raise InputError(f"{path}: not a GeoJSON coastline: an object lacks {error}") from None
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(f"{path}: not a GeoJSON coastline: {error}") from None
        if not polygons:
            raise InputError(f"{path}: no Polygon or MultiPolygon; lines do not tell which side is land")
        self._tree = shapely.STRtree(polygons)
        shapely.prepare(self._tree.geometries)

    def covers(self, lat: Floats, lon: Floats, range_m: Floats, bearing_deg: Floats) -> Flags:
        """Whether the place at each range and true bearing from each position is on land."""
        # As lists, because pyproj takes an array of one element for a scalar, which numpy warns of.
        lon, lat, _ = np.array(earth().fwd(*np.array([lon, lat, bearing_deg, range_m]).tolist()))
        points = shapely.points(np.r_[lon - 360, lon, lon + 360], np.tile(lat, 3))
        point, polygon = self._tree.query(points)
        ashore = np.zeros(len(range_m), bool)
        ashore[point[shapely.intersects(self._tree.geometries[polygon], points[point])] % len(ashore)] = True
        return ashore

    def around(self, lat: float, lon: float, reach_deg: float) -> shapely.Geometry:
        """The land near a place, in longitude and latitude."""
        wide_deg = min(reach_deg / math.cos(math.radians(lat)), 90)
        parts = []
        for middle in (lon - 360, lon, lon + 360):
            bounds = middle - wide_deg, lat - reach_deg, middle + wide_deg, lat + reach_deg
            near = self._tree.geometries[self._tree.query(shapely.box(*bounds))]
            parts += list(shapely.intersection(shapely.make_valid(near), shapely.box(*bounds)))
        return shapely.segmentize(shapely.GeometryCollection(parts), reach_deg / 20)

    def rings_around(self, lat: float, lon: float, reach_deg: float) -> list[Floats]:
        """The land near a place, as rings of longitude and latitude, with few enough corners to draw."""
        land = self.around(lat, lon, reach_deg)
        tolerance_deg = 2e-5
        while shapely.get_num_coordinates(land) > MOST_DRAWN_CORNERS:
            land, tolerance_deg = shapely.simplify(land, tolerance_deg, False), 2 * tolerance_deg
        return [
            shapely.get_coordinates(ring)
            for ring in shapely.get_rings(shapely.get_parts(shapely.get_parts(land)))
        ]


def _polygons(item: Any) -> Iterator[Any]:
    match item["type"]:
        case "FeatureCollection" | "GeometryCollection" as kind:
            for member in item["features" if kind == "FeatureCollection" else "geometries"]:
                yield from _polygons(member)
        case "Feature" if item["geometry"]:
            yield from _polygons(item["geometry"])
        case "Polygon":
            yield item["coordinates"]
        case "MultiPolygon":
            yield from item["coordinates"]


def _polygon(rings: Any) -> Any:
    shell, *holes = map(_ring, rings)
    middle = (shell[:, 0].min() + shell[:, 0].max()) / 2
    for hole in holes:
        hole[:, 0] += 360 * np.rint((middle - hole[0, 0]) / 360)
    return shapely.Polygon(shell, holes)


def _ring(positions: Any) -> Floats:
    ring = np.array([position[:2] for position in positions], float)
    if ring.ndim != 2 or ring.shape[1] != 2 or len(ring) < 3:
        raise ValueError("a ring needs at least three positions")
    if not (np.abs(ring) <= (360, 90)).all():
        raise ValueError("positions must be longitude and latitude in degrees, in that order")
    # An edge takes the short way across longitude 180, unless it spans the map from side to side.
    steps = np.diff(ring[:, 0])
    ring[1:, 0] -= 360 * np.cumsum(np.rint(steps / 360) * (np.abs(steps) != 360))
    return ring
