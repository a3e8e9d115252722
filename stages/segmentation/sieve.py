"""Knows where own ship was at each spoke, and drops what lies in blanked sectors or on charted land."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from stages.geometry import DEGREE_M
from stages.messages import Flags, Floats, Integers, OwnShip, Patches, Plots
from stages.navigation import STALE_S, DeadReckoning, Motion, stale_after_s
from stages.segmentation.polar import EAST, HEADING, NORTH, TIME
from stages.settings import PlotSettings

# A fix overtakes the spokes that wait for their sector to fill, so the newest fixes may or may not
# have come, by the sector size. One that is this much older than a plot always has.
FIX_LAG_S = 1.5
MOST_FIXES = 1024


class Sieve:
    def __init__(self, settings: PlotSettings, site: tuple[float, float] | None) -> None:
        self._blanked = settings.blank_sectors_deg
        self._coastline = None
        if settings.coastline:
            from stages.segmentation.coastline import Coastline

            self._coastline = Coastline(settings.coastline)
        self._site = site
        self._reckoning = DeadReckoning()
        self._stale_s = STALE_S
        self._fixes: list[tuple[float, Motion]] = []

    def take(self, fix: OwnShip) -> None:
        self._reckoning.update(fix)
        if motion := self._reckoning.motion(fix.time_s):
            # Later ones are from before the clock stepped back.
            del self._fixes[bisect_right(self._fixes, fix.time_s, key=itemgetter(0)) :]
            if self._fixes:
                self._stale_s = stale_after_s(fix.time_s - self._fixes[-1][0], STALE_S)
            self._fixes.append((fix.time_s, motion))
            del self._fixes[:-MOST_FIXES]

    def place(self, spokes: Floats) -> None:
        """Fill in where own ship was. Without a fix she stands on, and without a heading she stays."""
        for first, last, motion in self._runs(spokes[TIME]):
            spokes[NORTH, first:last], spokes[EAST, first:last] = motion.position(spokes[TIME, first:last])
        spokes[NORTH : EAST + 1] *= ~np.isnan(spokes[HEADING])

    def _runs(self, time_s: Floats) -> Iterator[tuple[int, int, Motion]]:
        begin, end = (
            bisect_right(self._fixes, t - FIX_LAG_S, key=itemgetter(0)) for t in (time_s[0], time_s[-1])
        )
        for index in range(max(begin - 1, 0), end):
            fix_s, motion = self._fixes[index]
            yield int(time_s.searchsorted(fix_s + FIX_LAG_S)), len(time_s), motion

    def shown(self, angle_deg: Floats) -> Flags:
        """Which spokes lie outside the blanked sectors."""
        shown = np.ones(len(angle_deg), bool)
        for first, last in self._blanked:
            shown &= (angle_deg - first) % 360 > (last - first) % 360
        return shown

    def masks(self, time_s: Floats, range_m: Floats, heading_deg: Floats, bearing_deg: Floats) -> Flags:
        """Which plots lie on the coastline's land."""
        masked = np.zeros(len(range_m), bool)
        if self._coastline:
            lat, lon = np.array([self.lat_lon(each) for each in time_s.tolist()]).reshape(-1, 2).T
            if (known := np.isfinite(lat + lon + heading_deg)).any():
                masked[known] = self._coastline.covers(
                    lat[known], lon[known], range_m[known], bearing_deg[known]
                )
        return masked

    def lat_lon(self, time_s: float) -> tuple[float, float]:
        if self._site:
            return self._site
        index = bisect_right(self._fixes, time_s - FIX_LAG_S, key=itemgetter(0))
        if not index or time_s - self._fixes[index - 1][0] > self._stale_s + FIX_LAG_S:
            return math.nan, math.nan
        motion = self._fixes[index - 1][1]
        north_m, east_m = motion.position(time_s)
        lat = motion.lat + (north_m - motion.north_m) / DEGREE_M
        return lat, motion.lon + (east_m - motion.east_m) / DEGREE_M / math.cos(math.radians(lat))


def select(plots: Plots, patches: Patches, kept: Flags) -> tuple[Plots, Patches]:
    sizes: Integers = patches.shape.prod(axis=1)
    cells = np.repeat(kept, sizes)
    return (
        Plots(**{name: column[kept] for name, column in vars(plots).items()}),
        Patches(
            patches.shape[kept],
            patches.spacing[kept],
            patches.background[kept],
            patches.values[cells],
            patches.mask[cells],
        ),
    )
