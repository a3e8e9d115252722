"""Drops the plots that are not wanted: in blanked sectors, on charted land, or part of the land."""

import math
from bisect import bisect_right
from operator import itemgetter

import numpy as np

from stages.geometry import DEGREE_M
from stages.messages import Flags, Floats, Integers, OwnShip, Patches, Plots
from stages.navigation import STALE_S, DeadReckoning, Motion
from stages.segmentation.detection import Runs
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
        self._site = site and Motion(lat=site[0], lon=site[1])
        self._reckoning = DeadReckoning()
        self._fixes: list[tuple[float, Motion | None]] = []

    def take(self, fix: OwnShip) -> None:
        if math.isfinite(fix.time_s):
            self._reckoning.update(fix)
            del self._fixes[
                bisect_right(self._fixes, fix.time_s, key=itemgetter(0)) :
            ]  # the clock stepped back
            self._fixes.append((fix.time_s, self._reckoning.motion(fix.time_s)))
            del self._fixes[:-MOST_FIXES]

    def own_ship(self, time_s: Floats, heading_deg: Floats) -> Floats:
        """Rows of north, east, latitude and longitude. Without fix or heading: the origin, and NaN."""
        own = np.zeros((4, len(time_s)))
        own[2:] = np.nan
        if self._site or self._fixes:
            for index, (now_s, heading) in enumerate(zip(time_s.tolist(), heading_deg.tolist(), strict=True)):
                if not math.isnan(heading) and (motion := self._site or self._motion(now_s)):
                    north_m, east_m = motion.position(now_s)
                    lat = motion.lat + (north_m - motion.north_m) / DEGREE_M
                    lon = motion.lon + (east_m - motion.east_m) / DEGREE_M / math.cos(math.radians(lat))
                    own[:, index] = north_m, east_m, lat, lon
        return own

    def unblanked(self, runs: Runs, angle_deg: Floats) -> Runs:
        """Blanked before grouping, or a ship beside a sector would be lost with the clutter in it."""
        for first, last in self._blanked:
            runs = runs[(angle_deg[runs["row"]] - first) % 360 > (last - first) % 360]
        return runs

    def masks(self, own: Floats, range_m: Floats, bearing_deg: Floats) -> Flags:
        """Which plots lie on the coastline's land."""
        masked = np.zeros(len(range_m), bool)
        if self._coastline and (known := np.isfinite(own[2] + own[3])).any():
            masked[known] |= self._coastline.covers(
                own[2, known], own[3, known], range_m[known], bearing_deg[known]
            )
        return masked

    def _motion(self, time_s: float) -> Motion | None:
        index = bisect_right(self._fixes, time_s - FIX_LAG_S, key=itemgetter(0))
        return self._fixes[index - 1][1] if index and time_s - self._fixes[index - 1][0] <= STALE_S else None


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
