"""How much the compass wanders. Its error is the part of the bearing innovations that all tracks share."""

import math

from stages.common.rows import Row
from stages.compiled import compiled
from stages.tactical.tracking import imm, kalman
from stages.tactical.tracking.imm import Measurement
from stages.tactical.tracking.plots import Plot
from stages.tactical.tracking.track import Track

PAIRS = 300  # of innovations, over which it is averaged
FIRST_DEG, FIRST_WEIGHT = 0.08, 10 / math.radians(0.5) ** 4  # as ten pairs with errors of half a degree
GAIN = 3.0  # the filters follow a slow wander, so their innovations show only part of its variance


class Compass(Row):
    id: int  # of the last track
    innovation: float  # hers, in radians
    variance: float
    products: float  # weighted sums over successive tracks
    weights: float


@compiled
def learn(compass: Compass, track: Track, measurement: Measurement, plot: Plot) -> None:
    innovation, spread = imm.innovation(track.imm, measurement)
    variance = kalman.variance_along(spread, 1j * plot.direction) / (plot.range_m + 1) ** 2
    across, limit = (
        (innovation * plot.direction.conjugate()).imag / (plot.range_m + 1),
        3 * math.sqrt(variance),
    )
    across = min(max(across, -limit), limit)
    if compass.variance and track.id != compass.id:
        weight = 1 / (variance * compass.variance)
        compass.products += weight * across * compass.innovation - compass.products / PAIRS
        compass.weights += weight - compass.weights / PAIRS
    compass.id, compass.innovation, compass.variance = track.id, across, variance


@compiled
def wander_rad(compass: Compass) -> float:
    first = math.radians(FIRST_DEG) ** 2
    return math.sqrt(
        max(GAIN * compass.products + FIRST_WEIGHT * first, 0.0) / (compass.weights + FIRST_WEIGHT)
    )
