"""A spatial index of plots: square cells over their bounding box, each with a chain of its plots."""

import math
from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import Integers
from stages.tactical.tables import Table


class Grid(NamedTuple):
    south_m: float
    west_m: float
    cell_m: float
    first: Integers  # rows x columns: a plot in that cell, or -1
    following: Integers  # for each plot, the next in its cell, or -1


@compiled
def index(plots: Table) -> Grid:
    """There must be a plot."""
    south, west, north, east = math.inf, math.inf, -math.inf, -math.inf
    for plot in plots:
        south, north = min(south, plot.north_m), max(north, plot.north_m)
        west, east = min(west, plot.east_m), max(east, plot.east_m)
    side = int(2 * math.sqrt(len(plots)))
    cell_m = (max(north - south, east - west) + 1) / side
    first, following = np.empty((side, side), np.int64), np.empty(len(plots), np.int64)
    for row in range(side):
        for column in range(side):
            first[row, column] = -1
    for number, plot in enumerate(plots):
        row = min(int((plot.north_m - south) / cell_m), side - 1)
        column = min(int((plot.east_m - west) / cell_m), side - 1)
        following[number], first[row, column] = first[row, column], number
    return Grid(south, west, cell_m, first, following)


@compiled
def search(grid: Grid, north: float, east: float, radius: float, found: Integers) -> int:
    """Put the plots of the cells within the radius into `found`, while they fit. Returns their count."""
    count, side = 0, len(grid.first)
    north, east = (north - grid.south_m) / grid.cell_m, (east - grid.west_m) / grid.cell_m
    radius /= grid.cell_m
    for row in range(int(max(north - radius, 0.0)), int(min(north + radius + 1, side))):
        for column in range(int(max(east - radius, 0.0)), int(min(east + radius + 1, side))):
            number = grid.first[row, column]
            while number >= 0:
                if count == len(found):
                    return count
                found[count] = number
                count += 1
                number = grid.following[number]
    return count
