"""Samples a picture on grids of any size and direction, at a cost that does not depend on their size."""

import math
from typing import Final

import numpy as np

from stages.compiled import compiled
from stages.messages import Floats, Integers, Singles
from stages.scenes import halved

STOREYS: Final = 6


class Pyramid:
    def __init__(self, picture: Singles, halvings: int = 0) -> None:
        """`halvings` says how often the picture has been halved already."""
        self._scale = 0.5**halvings
        storeys = [picture]
        while len(storeys) < STOREYS:
            storeys.append(halved(storeys[-1]))
        self._values = np.concatenate([storey.ravel() for storey in storeys])
        starts = np.cumsum([0, *(storey.size for storey in storeys[:-1])])
        self._layout = np.column_stack((starts, [storey.shape for storey in storeys]))

    def grids(self, centre: Floats, along: Floats, across: Floats, columns: int, rows: int) -> Singles:
        """A flat grid for each centre, whose sides are the vectors `along` and `across`."""
        grids = np.empty((len(centre), rows, columns), np.float32)
        frames = np.hstack((centre, along / columns, across / rows)) * self._scale
        _sample(self._values, self._layout, frames, grids)
        return grids.reshape(len(centre), rows * columns)


@compiled
def _sample(values: Singles, layout: Integers, frames: Floats, grids: Singles) -> None:
    """Bilinear, on the storey whose cells suit the grid's. The picture's edge goes on for ever."""
    count, rows, columns = grids.shape
    for index in range(count):
        x0, y0, ax, ay, bx, by = frames[index]
        storey = int(min(max(0.5 * math.log2(abs(ax * by - ay * bx) + 1e-9) + 0.2, 0), len(layout) - 1))
        start, height, width = layout[storey]
        scale = 0.5**storey
        for row in range(rows):
            b = row - (rows - 1) / 2
            for column in range(columns):
                a = column - (columns - 1) / 2
                x = min(max((x0 + a * ax + b * bx) * scale - 0.5, 0.0), width - 1.0)
                y = min(max((y0 + a * ay + b * by) * scale - 0.5, 0.0), height - 1.0)
                left, top = int(x), int(y)
                at = start + top * width + left
                right, below = int(left < width - 1), width * (top < height - 1)
                upper = values[at] + (x - left) * (values[at + right] - values[at])
                lower = values[at + below] + (x - left) * (values[at + below + right] - values[at + below])
                grids[index, row, column] = upper + (y - top) * (lower - upper)
