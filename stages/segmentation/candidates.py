"""Whatever could be a ship in a scene: the bright regions at many thresholds, in several views of it.

No one threshold cuts every ship from its wake, its side lobes and its quay. Nearly always one of
many does, and a trained model picks it.
"""

from dataclasses import astuple, dataclass
from typing import Final

import numpy as np
from scipy.ndimage import gaussian_filter, grey_opening, uniform_filter

from stages.compiled import compiled
from stages.messages import Bytes, Floats, Singles
from stages.scenes import Detector, halved

MIN_CELLS: Final = 4
MIN_RISE: Final = 1  # levels from a region's threshold to its peak
COLUMNS: Final = 8  # x0, y0, x1, y1, cells, peak level, level, cells when it was last listed


@dataclass(frozen=True)
class _View:
    halvings: int
    opening: int = 0  # the side of the square that must fit in a region; it cuts ships from thin quays
    root: bool = False  # thresholds are spaced in the root of brightness, which finds faint hulls
    ridges: bool = False  # less the local mean, which parts ships that lie side by side


VIEWS: Final = (
    _View(0),
    _View(1),
    _View(1, root=True),
    _View(1, opening=3),
    _View(1, ridges=True),
    _View(2, root=True),
    _View(2, opening=3),
    _View(2, ridges=True),
)
RIDGE_CELLS: Final = 9


def find_candidates(picture: Singles, detector: Detector) -> tuple[Floats, Singles]:
    """Boxes, and a row of traits for each. The picture runs from 0 to 1."""
    smooth = []
    for _ in range(1 + max(view.halvings for view in VIEWS)):
        smooth.append(gaussian_filter(picture, detector.smoothing, truncate=2.5))
        picture = halved(picture)
    boxes, traits = [], []
    for view in VIEWS:
        seen, step = smooth[view.halvings], 2**view.halvings
        if view.root:
            seen = np.sqrt(seen)
        if view.ridges:
            seen = seen - uniform_filter(seen, RIDGE_CELLS)
        floor = float(np.quantile(seen[::3, ::3], detector.floor_quantile))
        gain = detector.levels / max(float(seen.max()) - floor, 0.05)
        levels = ((seen - floor) * gain).clip(0, detector.levels - 1).astype(np.uint8)
        if view.opening:
            levels = grey_opening(levels, view.opening)
        found = _regions(levels, detector.least_peak, detector.growth, detector.longest_px / step)
        cells, peak, level, before = found[:, 4:].T
        fill = cells / (found[:, 2:4] - found[:, :2]).prod(axis=1)
        shades = (floor + level / gain, floor + peak / gain, level / peak)
        kind = np.tile(astuple(view), (len(fill), 1))
        boxes.append(found[:, :4] * float(step))
        traits.append(np.column_stack((fill, before / cells, *shades, kind)))
    return np.concatenate(boxes), np.concatenate(traits, dtype=np.float32)


@compiled
def _regions(levels: Bytes, least_peak: int, growth: float, longest: float) -> Floats:
    """Flood from the top level down, and list a region each time that its box has grown enough."""
    height, width = levels.shape
    pitch = width + 2  # a margin that is never flooded
    first, following = np.full(256, -1, np.int32), np.empty((height + 2) * pitch, np.int32)
    for y in range(height):
        for x in range(width):
            at = (y + 1) * pitch + x + 1
            following[at], first[levels[y, x]] = first[levels[y, x]], at
    parent = np.full(len(following), -1, np.int32)
    regions = np.empty((len(following), COLUMNS), np.int32)
    listed_area = np.zeros(len(following), np.int32)
    found = []
    for level in range(255, 1, -1):
        at = first[level]
        while at >= 0:
            y, x = divmod(at - pitch - 1, pitch)
            parent[at] = root = at
            for column, value in enumerate((x, y, x + 1, y + 1, 1, level, 0, 0)):
                regions[at, column] = value
            for other in (at - 1, at + 1, at - pitch, at + pitch):
                if parent[other] < 0:
                    continue
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if other == root:
                    continue
                if regions[other, 4] > regions[root, 4]:
                    root, other = other, root
                parent[other] = root
                for column in (0, 1):
                    regions[root, column] = min(regions[root, column], regions[other, column])
                for column in (2, 3, 5, 7):
                    regions[root, column] = max(regions[root, column], regions[other, column])
                regions[root, 4] += regions[other, 4]
                listed_area[root] = max(listed_area[root], listed_area[other])
            at = following[at]
        at = first[level]
        while at >= 0:
            root = at
            while parent[root] != root:
                root = parent[root]
            at = following[at]
            across, down = regions[root, 2] - regions[root, 0], regions[root, 3] - regions[root, 1]
            if (
                across * down > growth * listed_area[root]
                and regions[root, 4] >= MIN_CELLS
                and regions[root, 5] >= max(least_peak, level + MIN_RISE)
                and max(across, down) <= longest
            ):
                regions[root, 6] = level
                for column in range(COLUMNS):
                    found.append(float(regions[root, column]))
                listed_area[root], regions[root, 7] = across * down, regions[root, 4]
    return np.array(found).reshape(-1, COLUMNS)
