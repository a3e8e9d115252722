"""Alarms about the system itself: a silent sensor, and a tracker that is nearly full."""

import math

import numpy as np

from stages.messages import Classified, OwnShip, Plots
from stages.navigation import Arrivals
from stages.tactical.alarms.panel import Panel
from stages.tactical.clock import Clock

SILENT_S = 10.0
BACK_FOR_S = 2.0  # a sensor must keep talking this long to clear its alarm
CONSEQUENCES = {
    "video": "no radar video: only AIS targets are watched",
    "heading": "no heading: bearings are from the bow",
    "position": "no position: no true motion and no AIS targets",
}
NEARLY_FULL, ROOMY = 0.8, 0.7
STRAY_TURNS = 3  # for which a stray plot may hold a place in the tracker


class Sensors:
    """Live, every sensor is expected from the start; in a recording, only one that has been heard."""

    def __init__(self, clock: Clock, panel: Panel, live: bool) -> None:
        self._clock, self._panel = clock, panel
        self._heard_s = dict.fromkeys(CONSEQUENCES, 0.0) if live else {}
        self._back_s: dict[str, float] = {}
        self._fixes = Arrivals(SILENT_S)
        self._judged_s = 0.0

    def take(self, message: object) -> None:
        now_s = self._clock.elapsed_s
        if isinstance(message, OwnShip):
            self._hear("position", now_s)
            self._fixes.hear(now_s)
        elif isinstance(message, Classified):
            self._hear("video", now_s)
            if not math.isnan(message.sweep.heading_deg):
                self._hear("heading", now_s)
        if now_s >= self._judged_s + 1:
            self._judged_s = now_s
            for sensor, heard_s in self._heard_s.items():
                # Heading comes with the video, so without video nothing is known of it.
                until_s = self._heard_s["video"] if sensor == "heading" else now_s
                if until_s - heard_s > (self._fixes.holds_s if sensor == "position" else SILENT_S):
                    self._back_s[sensor] = math.inf
                    self._panel.sound(f"lost_sensor.{sensor}", "lost_sensor", CONSEQUENCES[sensor])

    def _hear(self, sensor: str, now_s: float) -> None:
        if sensor == "video" and "heading" in self._heard_s and now_s - self._heard_s[sensor] > SILENT_S:
            self._heard_s["heading"] += now_s - self._heard_s[sensor]
        self._heard_s[sensor] = now_s
        if sensor in self._back_s:
            self._back_s[sensor] = min(self._back_s[sensor], now_s)
            if now_s >= self._back_s[sensor] + BACK_FOR_S:
                del self._back_s[sensor]
                self._panel.clear(f"lost_sensor.{sensor}")


class Capacity:
    """Unconfirmed tracks are never reported, so their number is reckoned from the plots left over."""

    def __init__(self, panel: Panel, max_tracks: int) -> None:
        self._panel, self._max_tracks = panel, max_tracks
        self._turn = self._plots = self._tracks = self._fed = 0
        self._strays = [0] * STRAY_TURNS

    def count_track(self, coasting: bool) -> None:
        self._tracks += 1
        self._fed += not coasting

    def take(self, message: Classified) -> None:
        if not isinstance(message.plots, Plots):
            return
        if (turn := math.floor(message.sweep.turns)) != self._turn:
            self._strays = [*self._strays[1:], max(self._plots - self._fed, 0)]
            # A new track's plots are strays for several turns, but hold one place.
            strays = min(sum(self._strays), STRAY_TURNS * self._strays[-1])
            share = (self._tracks + strays) / self._max_tracks
            if share >= NEARLY_FULL:
                text = f"the tracker is nearly full: tracker.max_tracks is {self._max_tracks}"
                self._panel.sound("capacity", "capacity", text)
            elif share < ROOMY:
                self._panel.clear("capacity")
            self._turn, self._plots, self._tracks, self._fed = turn, 0, 0, 0
        self._plots += len(message.plots) - int(np.count_nonzero(message.plots.land))
