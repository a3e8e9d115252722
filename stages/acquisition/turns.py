"""Counts the antenna's turns, and the video that a source has given."""

import numpy as np

from pipeline.stage import Counters
from stages.messages import Floats, Frame

MAX_GAP_DEG = 5.0


class TurnCounter:
    """Counts the stretches from one crossing of the bow to the next that have no jump over 5 degrees."""

    def __init__(self) -> None:
        self.turns = 0
        self._previous_deg = np.nan
        self._unbroken = False

    def add(self, angle_deg: Floats) -> None:
        angles = np.concatenate(([self._previous_deg], angle_deg % 360))
        self._previous_deg = angles[-1]
        steps = angles[1:] - angles[:-1]
        for step in steps[np.abs(steps) > MAX_GAP_DEG].tolist():
            crossed_bow = step <= MAX_GAP_DEG - 360  # a jump over the bow spoils the turns on both sides
            self.turns += crossed_bow and self._unbroken
            self._unbroken = crossed_bow


class VideoTally:
    def __init__(self) -> None:
        self._turns = TurnCounter()
        self._spokes = 0
        self._first_s = self._last_s = 0.0

    def add(self, frame: Frame) -> None:
        if not self._spokes:
            self._first_s = float(frame.time_s[0])
        self._last_s = float(frame.time_s[-1])
        self._spokes += len(frame.time_s)
        self._turns.add(frame.angle_deg)

    def counters(self) -> Counters:
        return {"spokes": self._spokes, "turns": self._turns.turns, "data_s": self._last_s - self._first_s}
