"""The one place that says whether a target is under way or at rest. It is blind to the class."""

from stages.compiled import compiled
from stages.messages import AT_REST, UNDECIDED, UNDER_WAY
from stages.tactical.tracking import imm, kalman
from stages.tactical.tracking.imm import REST, STEADY, Imm
from stages.tactical.tracking.kalman import VELOCITY
from stages.tactical.tracking.parameters import Parameters

TREND_S = 45.0  # by when it must be one or the other; IMO MSC.192(79) asks for a trend within a minute
LARGEST_ERROR_MPS = 1.5  # with a larger one, a ship under way looks the same as one at rest


@compiled
def judge(motion: int, estimate: Imm, age_s: float, p: Parameters) -> int:
    """The state holds until the evidence for the other is clear."""
    at_rest = estimate.probability[REST]
    distance = kalman.mahalanobis_squared(estimate.velocity, imm.spread_of(estimate, VELOCITY))
    if distance > p.under_way_sigmas**2:
        return UNDER_WAY
    north, _, east = kalman.block(estimate.covariance[STEADY], VELOCITY)
    if at_rest > p.at_rest_probability and max(north, east) < LARGEST_ERROR_MPS**2:
        return AT_REST
    return AT_REST if motion == UNDECIDED and age_s > TREND_S else motion
