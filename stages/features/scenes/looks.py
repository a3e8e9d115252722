"""What a box in a scene looks like, with its surroundings.

Each box is seen mirrored so that it is wider than high, its echo slants one way and the brighter
surroundings lie on one side. A network then has one pose to learn in place of eight.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
from scipy.ndimage import maximum_filter

from stages.features.scenes.pyramid import Pyramid
from stages.messages import CHIP_SIDE, Bytes, Flags, Floats, Singles
from stages.scenes import halved

INNER: Final = 6  # cells along the side of the grid that finds the pose
_STEPS: Final = (np.arange(INNER) + 0.5) / INNER - 0.5
_X, _Y = np.tile(_STEPS, INNER), np.repeat(_STEPS, INNER)
_POWERS: Final = np.column_stack((_X, _Y, _X * _X, _Y * _Y, _X * _Y)).astype(np.float32)
_RIM: Final = np.pad(np.zeros((4, 4), bool), 2, constant_values=True).ravel()
_POOLING: Final = np.kron(*[np.eye(4, dtype=np.float32).repeat(5, axis=0) / 5] * 2)
SURROUNDINGS: Final = ((2.2, 8.0), (4.0, 40.0), (6.0, 160.0))  # sides: so many box sides, plus pixels
MOST_CORRECTION: Final = 1.0
OUTLINE: Final = ("log_long_side", "log_short_side", "slant", "upright", "log_margin")


class Scene:
    def __init__(self, picture: Singles) -> None:
        self.size = np.array(picture.shape[::-1], float)
        self._roots = np.sqrt(picture)  # dark sea and dim land differ more in the root
        self.shades = Pyramid(self._roots)
        self.summary = np.quantile(self._roots[::4, ::4], (0.1, 0.5, 0.75, 0.9, 0.98))

    @cached_property
    def water(self) -> Pyramid:
        """Near 1 where all around is about as dark as the darkest parts of the scene."""
        coarse = halved(halved(self._roots))
        calm = maximum_filter(coarse, 3)
        excess = np.maximum(calm - np.quantile(calm, 0.1), 0)
        return Pyramid(1 / (1 + (excess / 0.12) ** 2), halvings=2)

    @cached_property
    def roughness(self) -> Pyramid:
        roots = np.pad(self._roots, ((0, 1), (0, 1)), "edge")
        return Pyramid(abs(self._roots - roots[1:, :-1]) + abs(self._roots - roots[:-1, 1:]))


@dataclass(frozen=True, eq=False)
class Pose:
    """`along` and `across` are the box's sides as vectors, the longer first."""

    centre: Floats
    along: Floats
    across: Floats

    def offsets(self, wanted: Floats) -> Floats:
        """The correction that leads to these boxes: shifts and log stretches, in this pose."""
        shift, size = (wanted[:, :2] + wanted[:, 2:]) / 2 - self.centre, wanted[:, 2:] - wanted[:, :2]
        sides = [side / np.vecdot(side, side)[:, None] for side in (self.along, self.across)]
        shifts = [2 * np.vecdot(shift, side) for side in sides]
        return np.column_stack(shifts + [np.log(np.vecdot(size, abs(side))) for side in sides])

    def corrected(self, offsets: Singles, limits: Floats) -> Floats:
        """Boxes within the picture, at least a pixel wide and high."""
        a, b, long, wide = offsets.clip(-MOST_CORRECTION, MOST_CORRECTION).T[..., None]
        centre = self.centre + (a * self.along + b * self.across) / 2
        half = (np.exp(long) * abs(self.along) + np.exp(wide) * abs(self.across)) / 2
        low = (centre - half).clip(0, limits - 1)
        return np.hstack((low, (centre + half).clip(low + 1, limits)))


class Look:
    def __init__(self, scene: Scene, boxes: Floats, mirrored: Flags | None = None) -> None:
        """`mirrored` (boxes x 2) flips the sides once more, which gives training other examples."""
        self._scene, self._boxes = scene, boxes
        centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        wide, high = size * (1, 0), size * (0, 1)
        inner = scene.shades.grids(centre, wide, high, INNER, INNER)
        self._inner = np.sort(inner, axis=1)[:, [3, 10, 18, 26, 32, 35]]
        weights = np.maximum(inner - self._inner[:, 1:2], 0) ** 2 + 1e-6
        x, y, xx, yy, xy = (weights @ _POWERS).T / weights.sum(axis=1)
        xx, yy, xy = xx - x * x + 2e-3, yy - y * y + 2e-3, xy - x * y
        self._slant = abs(xy) / np.sqrt(xx * yy)
        self._moments = xx * size[:, 0] ** 2, yy * size[:, 1] ** 2, xy * size.prod(axis=1)

        self._upright = size[:, 1] > size[:, 0]
        high *= np.where(xy < 0, -1, 1)[:, None]
        along, across = np.where(self._upright[:, None], (high, wide), (wide, high))
        sides = scene.shades.grids(centre, along, across * 3, 2, 6)
        sign = np.where(sides[:, :4].sum(axis=1) > sides[:, -4:].sum(axis=1), -1, 1)[:, None]
        flips = np.ones((1, 2)) if mirrored is None else 1 - 2 * mirrored
        self.pose = Pose(centre, along * sign * flips[:, :1], across * sign * flips[:, 1:])
        self._long, self._short = size.max(axis=1, keepdims=True), size.min(axis=1, keepdims=True)

    def glance(self) -> Singles:
        """Cheap enough for every candidate."""
        return np.hstack((self._statistics(), self._near(8)), dtype=np.float32)

    def study(self) -> Singles:
        """Finer, with the picture along the keel and the texture of the surroundings."""
        scene, centre = self._scene, self.pose.centre
        keel, beam = self._hull()
        around = self._square(3.0, 24.0)
        return np.hstack(
            (
                self._statistics(),
                np.log(np.column_stack((np.hypot(*keel.T), np.hypot(*beam.T)))),
                self._near(12),
                self._relative(scene.shades.grids(centre, keel * 1.8, beam * 3.5, 10, 9)),
                self._profiles(keel, beam),
                self._edges(),
                scene.shades.grids(centre, *around, 6, 6),
                scene.water.grids(centre, *self._square(4.0, 80.0), 5, 5),
                scene.water.grids(centre, keel * 2, beam * 5, 3, 7),
                scene.roughness.grids(centre, keel * 1.7, beam * 4, 5, 5),
                _quantiles(scene.roughness.grids(centre, *around, 8, 8)[:, _RIM]),
            ),
            dtype=np.float32,
        )

    def chips(self) -> Bytes:
        keel, beam = self._hull()
        beam *= (np.hypot(*keel.T) / np.hypot(*beam.T))[:, None]
        grids = self._scene.shades.grids(self.pose.centre, keel * 1.5, beam * 1.5, CHIP_SIDE, CHIP_SIDE)
        return (grids**2 * 255).round().astype(np.uint8).reshape(-1, CHIP_SIDE, CHIP_SIDE)

    def outline(self) -> Floats:
        """A row of OUTLINE for each box. The margin is to the picture's edge, which may cut a ship."""
        margin = np.minimum(self._boxes[:, :2], self._scene.size - self._boxes[:, 2:]).min(axis=1).clip(0, 20)
        sides = np.log(self._long), np.log(self._short)
        return np.column_stack((*sides, self._slant, self._upright, np.log1p(margin)))

    def _statistics(self) -> Floats:
        summary = np.tile(self._scene.summary, (len(self._boxes), 1))
        return np.hstack((self.outline(), self._inner, *self._rings, summary))

    @cached_property
    def _rings(self) -> list[Singles]:
        grids = (self._scene.shades.grids(self.pose.centre, *self._square(*s), 8, 8) for s in SURROUNDINGS)
        return [_quantiles(grid[:, _RIM]) for grid in grids]

    def _profiles(self, keel: Floats, beam: Floats) -> Singles:
        """Across the hull, finely enough to show the dark line between two ships, or a ship and its quay."""
        grids = self._scene.shades.grids(self.pose.centre, keel * 0.8, beam * 2.5, 16, 24)
        return self._relative(grids.reshape(-1, 24, 16).mean(axis=2))

    def _edges(self) -> Singles:
        """How much the shade changes in each of four directions, in four by four cells."""
        grids = self._near(21).reshape(-1, 21, 21)
        a, b, c, d = grids[:, :-1, :-1], grids[:, :-1, 1:], grids[:, 1:, :-1], grids[:, 1:, 1:]
        changes = abs(np.stack((a - b, a - c, a - d, b - c), axis=1))
        pooled: Singles = changes.reshape(-1, 400) @ _POOLING
        return pooled.reshape(-1, 64)

    def _square(self, times: float, plus: float) -> tuple[Floats, Floats]:
        side = times * np.sqrt(self._long * self._short) + plus
        return self.pose.along / self._long * np.maximum(side, 2 * self._long), np.sign(
            self.pose.across
        ) * side

    def _near(self, cells: int) -> Singles:
        along, across = self.pose.along * (1.6 + 4 / self._long), self.pose.across * (1.6 + 4 / self._short)
        return self._relative(self._scene.shades.grids(self.pose.centre, along, across, cells, cells))

    def _relative(self, shades: Singles) -> Singles:
        """From 0 for the darker surroundings to 1 for the echo."""
        floor = self._rings[0][:, 1:2]
        relative: Singles = (shades - floor) / (np.maximum(self._inner[:, -2:-1] - floor, 0) + 0.05)
        return relative.clip(-0.5, 1.5)

    def _hull(self) -> tuple[Floats, Floats]:
        """The echo's length and width as vectors, from its moments."""
        xx, yy, xy = self._moments
        angle, excess = 0.5 * np.arctan2(2 * xy, xx - yy), np.hypot((xx - yy) / 2, xy)
        axes = (
            np.column_stack((np.cos(angle), np.sin(angle))),
            np.column_stack((-np.sin(angle), np.cos(angle))),
        )
        keel, beam = (
            axis * np.copysign(np.sqrt(14 * ((xx + yy) / 2 + more)) + 1, np.vecdot(axis, side))[:, None]
            for axis, more, side in zip(
                axes, (excess, -excess), (self.pose.along, self.pose.across), strict=True
            )
        )
        return keel, beam


def _quantiles(ring: Singles) -> Singles:
    return np.sort(ring, axis=1)[:, [2, 12, 24, 34, 42, 47]]
