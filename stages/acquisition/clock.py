"""Turns the times in files into a time that only runs forward."""

import numpy as np
import structlog

from stages.messages import Floats

MAX_JITTER_S = 0.5
MAX_SILENCE_S = 60.0


class SteadyClock:
    """Takes the steps out of a recorded clock, so that the data carries on from where it was.

    Time stands still through a small step back, as between two interfaces. A larger one is a step
    of the clock. So is a silence of all traffic for over a minute within one file, since a radar
    reports even on standby.
    """

    def __init__(self) -> None:
        self._recorded_s = np.nan
        self._offset_s = 0.0
        self._latest_s = -np.inf
        self._new_file = True

    def start_file(self) -> None:
        """The gap before a file with a later date is real, however long."""
        self._new_file = True

    def steady(self, recorded_s: Floats) -> Floats:
        """Correct one or more times."""
        change_s = np.diff(recorded_s, prepend=self._recorded_s)
        forward = change_s > MAX_SILENCE_S
        forward[0] &= not self._new_file
        stepped = forward | (change_s < -MAX_JITTER_S)
        correction_s = np.where(stepped, -change_s, 0.0)
        if stepped.any():
            structlog.get_logger().info("closing a step of the clock", step_s=float(change_s[stepped][0]))
        correction_s[0] += self._offset_s
        offset_s = np.cumsum(correction_s)
        time_s = np.maximum.accumulate(np.maximum(recorded_s + offset_s, self._latest_s))
        self._recorded_s, self._offset_s, self._latest_s = recorded_s[-1], offset_s[-1], time_s[-1]
        self._new_file = False
        return time_s
