"""The recent AIS reports and fixes, from which any moment of the last half minute can be pictured."""

import math
from collections import OrderedDict, deque

import numpy as np

from stages.messages import AisReport, OwnShip
from stages.navigation import STALE_S, DeadReckoning, Motion
from stages.tactical.ais.vessels import Picture, Vessel

MOST_VESSELS, MOST_REPORTS, MOST_FIXES = 5000, 24, 1024
FORGOTTEN_S = 400.0  # until then, a vessel that has fallen silent still casts doubt on echoes
BEYOND_M = 1000.0


class Reports:
    def __init__(self) -> None:
        self._navigation = DeadReckoning()
        self._motions: deque[Motion] = deque(maxlen=MOST_FIXES)
        self._vessels: OrderedDict[int, tuple[Vessel, deque[AisReport]]] = OrderedDict()

    def fix(self, fix: OwnShip) -> None:
        self._navigation.update(fix)
        if (motion := self._navigation.motion(fix.time_s)) and math.isfinite(motion.lat + motion.lon):
            self._motions.append(motion)

    def hear(self, report: AisReport) -> None:
        vessel, positions = self._vessels.setdefault(
            report.mmsi, (Vessel(report.mmsi), deque(maxlen=MOST_REPORTS))
        )
        self._vessels.move_to_end(report.mmsi)
        if report.length_m > 0:
            vessel.length_m = report.length_m
        if abs(report.lat) <= 90 and abs(report.lon) <= 180:
            positions.append(report)
        if len(self._vessels) > MOST_VESSELS:
            self._vessels.popitem(last=False)

    def picture(self, time_s: float, reach_m: float) -> Picture | None:
        """Each vessel within reach, from its nearest report, earlier or later. None if there is none."""

        def apart_s(timed: Motion | AisReport) -> float:
            return abs(timed.time_s - time_s)

        own = min(self._motions, key=apart_s, default=None)
        if own is None or apart_s(own) > STALE_S:
            return None
        vessels = []
        for vessel, positions in self._vessels.values():
            if positions and apart_s(fix := min(positions, key=apart_s)) < FORGOTTEN_S:
                vessels.append(Vessel(vessel.mmsi, length_m=vessel.length_m, fix=fix, fix_s=fix.time_s))
        near = np.flatnonzero(abs(Picture.of(vessels, own, time_s, time_s).offset) < reach_m + BEYOND_M)
        return Picture.of([vessels[row] for row in near], own, time_s, time_s) if len(near) else None
