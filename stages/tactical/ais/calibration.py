"""The radar's misalignment as the chain runs: what is known of it, and what is taken out of the targets."""

import math

import numpy as np

from pipeline.stage import Counters
from stages.messages import Targets
from stages.tactical.ais.amending import corrected
from stages.tactical.ais.matching import Comparison
from stages.tactical.ais.offsets import BEARING, Estimator, Offsets

LOOK_EVERY_S = 10.0  # once it is found; until then, every turn
APPLIED = ("offset_bearing_deg", "offset_range_m", "offset_range_share")


class Calibration:
    def __init__(self) -> None:
        self.offsets = Offsets()
        self._estimator = Estimator()
        self._applied: list[float] = []
        self._looked_s = -math.inf

    def learn(self, comparison: Comparison, now_s: float) -> None:
        if self._applied and now_s < self._looked_s + LOOK_EVERY_S:
            return
        self._looked_s = now_s
        self._estimator.add(now_s, comparison.looks())
        if found := self._estimator.estimate():
            self.offsets, self._applied = found, found.proven().tolist()
        else:  # it outlasts the vessels that showed it, though less surely
            self.offsets = Offsets(self.offsets.mean)

    def take_step(self, step_deg: float) -> None:
        """Another compass has another error."""
        self._estimator = Estimator()
        if self._applied:
            self._applied[BEARING] -= step_deg
            self.offsets = Offsets(self.offsets.mean - step_deg * np.eye(len(self.offsets.mean))[BEARING])

    def correct(self, targets: Targets) -> Targets:
        return corrected(targets, *self._applied) if self._applied else targets

    def counters(self) -> Counters:
        if not self._applied:
            return {}
        return dict(zip(APPLIED, self._applied, strict=True), offset_vessels=self.offsets.vessels)
