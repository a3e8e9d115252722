"""Remembers the latest echoes, to show why a target has its class."""

import cmath
import math
from collections import OrderedDict, deque
from typing import Any

import numpy as np

from stages.messages import MEASURES, Classified, Features, Plots
from stages.tactical.outputs.rows import Row, plot_rows

KEPT_TURNS = 2.2
MOST_BATCHES = 1000
SAME_TURN_S = 1.0
NEAR_M, NEAR_SHARE = 40.0, 0.02  # of range


class Explainer:
    def __init__(self) -> None:
        self._classified: deque[Classified] = deque(maxlen=MOST_BATCHES)
        self._features: OrderedDict[bytes, Features] = OrderedDict()

    def take(self, message: Features | Classified) -> None:
        if not isinstance(message.plots, Plots) or not len(message.plots):
            return
        oldest = message.sweep.turns - KEPT_TURNS
        if isinstance(message, Classified):
            self._classified.append(message)
            while self._classified[0].sweep.turns < oldest:
                self._classified.popleft()
        else:
            self._features[_key(message.plots)] = message
            while (
                len(self._features) > MOST_BATCHES or next(iter(self._features.values())).sweep.turns < oldest
            ):
                self._features.popitem(last=False)

    def explain(self, target: Row) -> dict[str, Any] | None:
        """The echo nearest to the target's latest report, if it had one."""
        if not target["has_track"] or target["coasting"]:
            return None
        place = cmath.rect(target["range_m"], math.radians(target["bearing_deg"]))
        nearest_m, found = NEAR_M + NEAR_SHARE * target["range_m"] + (target["length_m"] or 0) / 2, None
        for batch in self._classified:
            plots = batch.plots
            assert isinstance(plots, Plots)
            apart_m = abs(plots.range_m * np.exp(1j * np.radians(plots.bearing_deg)) - place)
            apart_m[abs(plots.time_s - target["time"]) > SAME_TURN_S] = np.inf
            if apart_m.min() < nearest_m:
                nearest_m, found = apart_m.min(), (batch, _key(plots), int(apart_m.argmin()))
        if not found:
            return None
        batch, key, index = found
        echo = plot_rows(batch)[index] | {"missing": batch.missing}
        if features := self._features.get(key):
            echo["measures"] = dict(zip(MEASURES, features.measures[index].tolist(), strict=True))
            echo["chip"] = features.chips[index].tolist()
        return echo


def _key(plots: Plots) -> bytes:
    return plots.time_s.tobytes() + plots.range_m.tobytes()
