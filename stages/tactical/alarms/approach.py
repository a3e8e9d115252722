"""The closest approach as a probability, and the risk by which targets are ranked.

The errors are carried to the closest approach along a straight run, and taken as normal there.
A vector is along + i across the line of sight.
"""

import math
from typing import NamedTuple

# The risk falls by a factor of e for each.
RISK_M, RISK_S = 926.0, 360.0


class Approach(NamedTuple):
    range_m: float
    velocity: complex  # relative
    place_error: complex = 0j  # standard errors
    velocity_error: complex = 0j

    @property
    def tcpa_s(self) -> float:
        return -(self.range_m / self.velocity).real

    @property
    def cpa_m(self) -> float:
        return abs(self.range_m + self.velocity * self.tcpa_s)

    def probability(self, cpa_m: float, tcpa_s: float) -> float:
        """That the closest approach is yet to come, and is within both limits."""
        if (time_s := self.tcpa_s) <= 0:
            return 0.0
        speed, miss_m = abs(self.velocity), self.cpa_m
        ahead = self.velocity / speed
        across_m = self._error_m(1j * ahead, time_s)
        near = _below(cpa_m - miss_m, across_m) - _below(-cpa_m - miss_m, across_m)
        return near * _below(speed * (tcpa_s - time_s), self._error_m(ahead, tcpa_s))

    def urgency(self) -> float:
        """How near and how soon, from 0 to 1."""
        return math.exp(-self.cpa_m / RISK_M - max(self.tcpa_s, 0) / RISK_S)

    def _error_m(self, direction: complex, time_s: float) -> float:
        place, run = self.place_error, self.velocity_error * time_s
        along, across = math.hypot(place.real, run.real), math.hypot(place.imag, run.imag)
        return math.hypot(along * direction.real, across * direction.imag)


def _below(limit: float, error: float) -> float:
    """The probability that a normal error of mean 0 is below the limit."""
    return math.erfc(-limit / error / math.sqrt(2)) / 2 if error else float(limit > 0)
