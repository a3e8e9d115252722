"""The part of the configured coastline that lies around own ship."""

import math
from pathlib import Path
from typing import Any

from stages.messages import OwnShip

AROUND_DEG = 1.0  # of latitude
MOVED_DEG = 0.1


class Coast:
    def __init__(self, path: Path | None) -> None:
        self.news: dict[str, Any] = {"type": "coast", "rings": []}
        self._path = path
        self._centre = math.inf, math.inf

    def follow(self, own: OwnShip | None) -> bool:
        """Whether there is a new part to show."""
        if not (self._path and own and math.dist((own.lat, own.lon), self._centre) > MOVED_DEG):
            return False
        from stages.segmentation.coastline import Coastline

        self._centre = own.lat, own.lon
        rings = Coastline(self._path).rings_around(own.lat, own.lon, AROUND_DEG)
        self.news = {"type": "coast", "rings": [ring[:, ::-1].round(6).tolist() for ring in rings]}
        return True
