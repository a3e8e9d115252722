"""The shapes of land and showers, and the relief within them."""

import numpy as np
import shapely
from numpy.typing import NDArray

from sapri.simulator.motion import Places, direction
from sapri.simulator.scene import Land, Shower
from stages.messages import Flags, Floats, Singles

OUTLINE_POINTS = 8192
DEEPEST_BAY = 0.4  # as a share of the radius
DEEPEST_BAY_M = 2500.0
TILE = 512


class Region:
    """A ragged patch, given by the distance of its edge from the centre in every direction."""

    def __init__(self, patch: Land | Shower, rng: np.random.Generator) -> None:
        self.centre = complex(patch.north_m, patch.east_m)
        self.radius_m = patch.radius_m
        self.drift_mps = (
            patch.speed_mps * complex(direction(patch.course_deg)) if isinstance(patch, Shower) else 0j
        )
        bay_m = min(DEEPEST_BAY * patch.radius_m, DEEPEST_BAY_M)
        waves = np.arange(OUTLINE_POINTS // 2 + 1)
        spectrum = np.hypot(waves, patch.radius_m / bay_m) ** -1.6 * np.exp(
            2j * np.pi * rng.random(len(waves))
        )
        edge = np.fft.irfft(spectrum)
        edge_m = patch.radius_m - bay_m * (edge - edge.min()) / np.ptp(edge)
        self._edge_m = np.append(edge_m, edge_m[:2]).astype(np.float32)

    def depth_m(self, places: Places | NDArray[np.complex64]) -> Singles:
        """How far inside the edge; negative outside."""
        offset = places - self.centre
        index = (np.angle(offset) + np.pi) * (OUTLINE_POINTS / (2 * np.pi))
        return np.asarray(self._edge_m[index.astype(np.intp)] - np.abs(offset), np.float32)

    def covers(self, places: Places, elapsed_s: Floats) -> Flags:
        return self.depth_m(places - self.drift_mps * elapsed_s) > 0

    def crosses(self, start: Places, end: Places) -> Flags:
        """Whether the region lies across each line."""
        length_m = np.maximum(np.abs(end - start), 1e-9)
        ahead = (end - start) / length_m
        abeam_m = ((self.centre - start) * ahead.conj()).real
        along_m = np.clip(abeam_m + self.radius_m * np.linspace(-1, 1, 200)[:, None], 0, length_m)
        return np.asarray((self.depth_m(start + along_m * ahead) > 0).any(axis=0))


class Polygons:
    """The land of a Coast, which answers as a Region does."""

    def __init__(self, land: shapely.Geometry) -> None:
        self._land = land
        shapely.prepare(land)

    def covers(self, places: Places, elapsed_s: Floats) -> Flags:
        return np.asarray(shapely.contains_xy(self._land, places.real, places.imag))

    def crosses(self, start: Places, end: Places) -> Flags:
        lines = shapely.linestrings(corners(np.stack(np.broadcast_arrays(start, end), axis=-1)))
        return np.asarray(shapely.intersects(self._land, lines))


def corners(places: Places) -> Floats:
    """As shapely takes them."""
    return np.stack([places.real, places.imag], axis=-1)


class Relief:
    """A seamless tile of hills of all sizes, with unit variance."""

    def __init__(self, rng: np.random.Generator) -> None:
        frequency = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
        tile = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((TILE, TILE))) / (frequency + 0.05) ** 1.3)
        self._tile = np.asarray((tile - tile.mean()) / tile.std(), np.float32).ravel()

    def at(self, places: Places | NDArray[np.complex64], grain_m: float) -> Singles:
        north, east = (
            np.floor(axis / grain_m).astype(np.int32) & (TILE - 1) for axis in (places.real, places.imag)
        )
        return np.asarray(self._tile.take(north * TILE + east))
