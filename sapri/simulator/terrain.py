"""The shapes of land and showers."""

import numpy as np
from numpy.typing import NDArray

from sapri.simulator.motion import Places
from sapri.simulator.scene import Land, Shower
from stages.messages import Flags, Singles

OUTLINE_POINTS = 8192
DEEPEST_BAY = 0.4  # as a share of the radius
DEEPEST_BAY_M = 2500.0


class Region:
    """A ragged patch, given by the distance of its edge from the centre in every direction."""

    def __init__(self, patch: Land | Shower, rng: np.random.Generator) -> None:
        self.centre = complex(patch.north_m, patch.east_m)
        self.radius_m = patch.radius_m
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

    def crosses(self, start: Places, end: Places) -> Flags:
        """Whether the region lies across each line."""
        length_m = np.maximum(np.abs(end - start), 1e-9)
        ahead = (end - start) / length_m
        abeam_m = ((self.centre - start) * ahead.conj()).real
        along_m = np.clip(abeam_m + self.radius_m * np.linspace(-1, 1, 200)[:, None], 0, length_m)
        return np.asarray((self.depth_m(start + along_m * ahead) > 0).any(axis=0))
