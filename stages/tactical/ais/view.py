"""Where the radar ought to see a vessel, judged from the shore and the plots of the last turn."""

import math
from collections.abc import Callable

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from stages.geometry import signed_deg
from stages.messages import Flags, Floats, Plots, Shore, Sweep
from stages.navigation import Motion
from stages.tactical.ais.errors import Vectors, points
from stages.tactical.ais.vessels import bearing_of, polar

NEAREST_M = 100.0  # closer in, the beam passes over and the transmitter blinds
EDGE_DEG = 2
BLOCK = 64  # vessels compared with all plots at once
SIGHT_POINTS = 128
OPEN_SEA = Shore(math.nan, True, np.full(360, np.inf))

# Whether each place is on land, from a latitude, a longitude, a range and a true bearing.
Chart = Callable[[Floats, Floats, Floats, Floats], Flags]


def from_shore_m(shore: Shore, offset: Vectors) -> Floats:
    known = np.isfinite(shore.range_m)
    land = polar(shore.range_m[known], np.arange(0.5, 360, dtype=float)[known])
    return np.asarray(KDTree(points(land)).query(points(offset))[0])


class View:
    def __init__(self, blank_sectors_deg: tuple[tuple[float, float], ...], chart: Chart | None) -> None:
        self.sweep = Sweep(math.nan, math.nan, math.nan)
        self.shore = OPEN_SEA
        self._blanked, self._chart = blank_sectors_deg, chart
        self._plots: list[Plots] = []
        self._reach_m = 0.0  # of the video or, where that is not known, of the farthest echo

    def take(self, sweep: Sweep, plots: Plots) -> None:
        if abs(sweep.cell_m - self.sweep.cell_m) > 0:
            self._reach_m, self._plots = 0.0, []
        self.sweep, self._reach_m = sweep, max(self._reach_m, sweep.reach_m)
        if len(plots):
            self._plots.append(plots)

    def next_turn(self) -> None:
        self._plots = []

    def is_behind_coast(self, own: Motion, offset: complex) -> bool:
        """Low land may give no echo, and still hide a boat."""
        if self._chart is None:
            return False
        range_m, ones = np.linspace(NEAREST_M, abs(offset), SIGHT_POINTS), np.ones(SIGHT_POINTS)
        bearing_deg = bearing_of(np.full(SIGHT_POINTS, offset))
        return bool(self._chart(own.lat * ones, own.lon * ones, range_m, bearing_deg).any())

    def look(self, offset: Vectors, slack_m: Floats) -> tuple[Flags, Flags]:
        """Which places are in clear view, and which have an echo, tracked or not."""
        range_m, bearing = abs(offset), bearing_of(offset)
        land_m = minimum_filter1d(self.shore.range_m, 2 * EDGE_DEG + 1, mode="wrap")[bearing.astype(int)]
        hidden = (range_m > land_m) | (from_shore_m(self.shore, offset) < slack_m)
        echo = np.zeros(len(offset), bool)
        if self._plots:
            plot_m, plot_deg, depth_m, width_deg = (
                np.nan_to_num(np.concatenate([getattr(plots, name) for plots in self._plots]))
                for name in ("range_m", "bearing_deg", "depth_m", "width_deg")
            )
            self._reach_m = max(self._reach_m, plot_m.max())
            near = np.flatnonzero(range_m < self._reach_m)
            for rows in np.split(near, range(BLOCK, len(near), BLOCK)):
                off_deg = abs(signed_deg(bearing[rows, None] - plot_deg)) - width_deg / 2
                beyond_m, slack = range_m[rows, None] - plot_m, slack_m[rows, None]
                across = np.radians(off_deg - EDGE_DEG) * range_m[rows, None] < slack
                echo[rows] = (across & (abs(beyond_m) < depth_m / 2 + slack)).any(axis=1)
        for first, last in self._blanked:
            angle = (bearing - self.sweep.heading_deg - first + EDGE_DEG) % 360
            hidden |= angle <= (last - first) % 360 + 2 * EDGE_DEG
        return ~hidden & (range_m > NEAREST_M) & (range_m < self._reach_m), echo
