"""Where vessels spent their time, on grids that coarsen to stay small."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

EQUATOR_M = 40_075_017.0
AROUND = 2**21  # of the finest Mercator cells; a power of two, so that every level closes round the Earth
FINEST_M = 20.0  # around the antenna
MOST_ACROSS = 80
NEAR_M = 20_000.0  # grids with less between them share a map


@dataclass
class Grid:
    """Milliseconds by cell, so that sums do not depend on their order."""

    frame: str  # "earth"; or around the antenna, "north_up" or "bow_up"
    level: int = 0  # a cell is 2**level of the finest across
    cells: Counter[tuple[int, int]] = field(default_factory=Counter)  # by x to the east and y to the north
    recordings: int = 1

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Grid":
        cells = Counter({(x, y): round(1000 * time_s) for x, y, time_s in stored["cells"]})
        return cls(stored["frame"], stored["level"], cells, stored["recordings"])

    def plain(self) -> dict[str, Any]:
        lat, lon = self.place(*self.middle) if self.frame == "earth" else (None, None)
        return {
            "frame": self.frame,
            "lat": lat and round(lat, 5),
            "lon": lon and round(lon, 5),
            "cell_m": round(self.cell_m, 1),
            "level": self.level,
            "recordings": self.recordings,
            "cells": [[x, y, time_ms / 1000] for (x, y), time_ms in sorted(self.cells.items())],
        }

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        xs, ys = zip(*self.cells, strict=True)
        return min(xs), min(ys), max(xs) + 1, max(ys) + 1

    @property
    def middle(self) -> tuple[float, float]:
        west, south, east, north = self.bounds
        return (west + east) / 2, (south + north) / 2

    @property
    def cell_m(self) -> float:
        if self.frame != "earth":
            return FINEST_M * (1 << self.level)
        return EQUATOR_M / (AROUND >> self.level) * math.cos(math.radians(self.place(*self.middle)[0]))

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Latitude and longitude."""
        turn = AROUND >> self.level
        return math.degrees(math.atan(math.sinh(math.tau * y / turn))), (360 * x / turn + 180) % 360 - 180

    def add_place(self, lat: float, lon: float, time_s: float) -> None:
        x, y = lon / 360 * AROUND, math.asinh(math.tan(math.radians(lat))) / math.tau * AROUND
        if self.cells:  # a map goes on across longitude 180
            x += AROUND * round(((next(iter(self.cells))[0] << self.level) - x) / AROUND)
        self._add(x, y, time_s)

    def add_offset(self, offset_m: complex, time_s: float) -> None:
        self._add(offset_m.imag / FINEST_M, offset_m.real / FINEST_M, time_s)

    def fit(self) -> None:
        west, south, east, north = self.bounds
        if max(east - west, north - south) > MOST_ACROSS:
            self._coarsen(self.level + 1)
            self.fit()

    def is_near(self, other: "Grid") -> bool:
        if self.frame != "earth" or other.frame != "earth":
            return self.frame == other.frame
        mine = [edge << self.level for edge in self.bounds]
        west, south, east, north = (edge << other.level for edge in other.bounds)
        shift = AROUND * self._turns_to(other)
        gap = max(west + shift - mine[2], mine[0] - east - shift, south - mine[3], mine[1] - north)
        return gap * self.cell_m / (1 << self.level) < NEAR_M

    def absorb(self, other: "Grid") -> None:
        level = max(self.level, other.level)
        shift = self._turns_to(other) * (AROUND >> level) if self.frame == "earth" else 0
        self._coarsen(level)
        other._coarsen(level)
        self.cells.update({(x + shift, y): time_ms for (x, y), time_ms in other.cells.items()})
        self.recordings += other.recordings
        self.fit()

    def _turns_to(self, other: "Grid") -> int:
        return round((self.middle[0] * (1 << self.level) - other.middle[0] * (1 << other.level)) / AROUND)

    def _add(self, x: float, y: float, time_s: float) -> None:
        self.cells[math.floor(x) >> self.level, math.floor(y) >> self.level] += round(1000 * time_s)
        if len(self.cells) > MOST_ACROSS**2:
            self.fit()

    def _coarsen(self, level: int) -> None:
        cells: Counter[tuple[int, int]] = Counter()
        for (x, y), time_ms in self.cells.items():
            cells[x >> level - self.level, y >> level - self.level] += time_ms
        self.level, self.cells = level, cells
