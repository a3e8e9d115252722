"""One alarm for all the land: own ship is heading onto it."""

import cmath
import math

import numpy as np

from stages.messages import Shore
from stages.tactical.alarms.collision import SLACK
from stages.tactical.alarms.own_ship import OwnRun
from stages.tactical.alarms.panel import Panel
from stages.tactical.alarms.settings import AlarmSettings
from stages.tactical.alarms.wording import shore_ahead

KEY = "shore"
HALF_SECTOR_DEG = 3  # about her course: one degree alone may hold a pier or a moored boat
MEMORY_TURNS = 5
RAISE_SHARE, CLEAR_SHARE = 0.65, 0.02  # five turns in a row raise it, and 18 clear it


class ShoreWatch:
    """Follows the share of recent turns in which her run met the land within the time limit."""

    def __init__(self, limits: AlarmSettings, own: OwnRun, panel: Panel) -> None:
        self._limits, self._own, self._panel = limits, own, panel
        self._share = 0.0

    def take(self, shore: Shore) -> None:
        velocity, limits = self._own.velocity(shore.time_s), self._limits
        if velocity is None or not limits.cpa_m:  # a silent receiver ends no alarm
            return
        stands, speed_mps = KEY in self._panel.standing, abs(velocity)
        # Without a heading, she is taken to go where her bow points.
        course_deg = math.degrees(cmath.phase(velocity)) if shore.true_bearing else 0.0
        sector = math.floor(course_deg) + np.arange(-HALF_SECTOR_DEG, HALF_SECTOR_DEG + 1)
        ranges_m = np.sort(shore.range_m.take(sector, mode="wrap"))
        # It takes most of the sector to raise the alarm, and two degrees to keep it.
        range_m, slack = (ranges_m[1], SLACK) if stands else (ranges_m[HALF_SECTOR_DEG], 1)
        on_passage = (
            math.isinf(self._own.reach_m(velocity)) and speed_mps * slack**4 >= limits.least_speed_mps
        )
        within = on_passage and range_m < speed_mps * slack * limits.tcpa_s
        self._share += (within - self._share) / MEMORY_TURNS
        if within and self._share > RAISE_SHARE:
            self._panel.sound(KEY, KEY, shore_ahead(range_m, course_deg, shore.true_bearing, speed_mps))
        elif self._share < CLEAR_SHARE:
            self._panel.clear(KEY)
