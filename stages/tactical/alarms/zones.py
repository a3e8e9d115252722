"""Which targets lie in a guard zone."""

import math
from typing import Protocol

import numpy as np

from stages.geometry import DEGREE_M, signed_deg
from stages.messages import Floats, Targets
from stages.tactical.alarms.settings import Zone


class Area(Protocol):
    def outside_m(self, targets: Targets, heading_deg: float) -> Floats:
        """About how far outside each target is: 0 or less inside, NaN if the sensors cannot tell."""


def area_of(zone: Zone) -> Area:
    return Polygon(zone) if zone.polygon else Sector(zone)


class Sector:
    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self._half_deg = ((zone.to_deg - zone.from_deg) % 360 or 360) / 2

    def outside_m(self, targets: Targets, heading_deg: float) -> Floats:
        zone, range_m = self._zone, targets.range_m
        outside_m: Floats = np.maximum(zone.inner_m - range_m, range_m - (zone.outer_m or 0))
        if self._half_deg == 180:
            return outside_m
        middle_deg = zone.from_deg + self._half_deg
        if targets.true_bearing != (zone.reference == "north"):
            middle_deg += heading_deg if targets.true_bearing else math.nan
        off_deg = abs(signed_deg(targets.bearing_deg - middle_deg)) - self._half_deg
        return np.asarray(np.maximum(outside_m, range_m * np.radians(off_deg)))


class Polygon:
    """Its edges are straight in latitude and longitude, and take the short way round the Earth."""

    def __init__(self, zone: Zone) -> None:
        import shapely

        self._lat, self._lon = zone.polygon[0]
        self._shape = shapely.make_valid(shapely.Polygon(self._flat(*np.array(zone.polygon, float).T)))

    def outside_m(self, targets: Targets, heading_deg: float) -> Floats:
        import shapely

        places = self._flat(targets.lat, targets.lon)
        known, outside_m = np.isfinite(places).all(axis=1), np.full(len(places), np.nan)
        outside_m[known] = shapely.distance(self._shape, shapely.points(places[known]))
        return outside_m

    def _flat(self, lat: Floats, lon: Floats) -> Floats:
        east = signed_deg(lon - self._lon) * math.cos(math.radians(self._lat))
        return DEGREE_M * np.column_stack([east, lat - self._lat])
