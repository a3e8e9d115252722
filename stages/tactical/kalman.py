"""A Kalman filter on north, east and their rates, for one model of a track's motion."""

import math

from stages.compiled import compiled
from stages.tactical.tables import Row

Covariance = tuple[float, float, float]  # north, mixed, east

GATE = 18.4  # squared standard deviations that hold 99.99% of a target's plots


@compiled
def position(estimate: Row, elapsed: float) -> tuple[float, float]:
    state = estimate.state
    return state[0] + state[2] * elapsed, state[1] + state[3] * elapsed


@compiled
def spread(model: Row, elapsed: float) -> Covariance:
    """Of the predicted position."""
    known, agility = model.covariance, model.agility
    cube, wander = abs(elapsed) ** 3 / 3, abs(elapsed) * model.wander
    return (
        known[0, 0] + elapsed * (2 * known[0, 2] + elapsed * known[2, 2]) + agility[0] * cube + wander,
        known[0, 1] + elapsed * (known[0, 3] + known[1, 2] + elapsed * known[2, 3]) + agility[1] * cube,
        known[1, 1] + elapsed * (2 * known[1, 3] + elapsed * known[3, 3]) + agility[2] * cube + wander,
    )


@compiled
def residual(
    model: Row, elapsed: float, plot: Row, noise: Covariance
) -> tuple[float, float, float, float, float]:
    """The plot's two whitened offsets from the prediction, and the Cholesky factor that whitens them."""
    north, east = position(model, elapsed)
    north_variance, mixed, east_variance = spread(model, elapsed)
    root_north = math.sqrt(north_variance + noise[0])
    root_mixed = (mixed + noise[1]) / root_north
    root_east = math.sqrt(east_variance + noise[2] - root_mixed**2)
    first = (plot.north_m - north) / root_north
    second = (plot.east_m - east - root_mixed * first) / root_east
    return first, second, root_north, root_mixed, root_east


@compiled
def predict(model: Row, elapsed: float) -> None:
    covariance, span = model.covariance, abs(elapsed)
    for axis in range(2):
        model.state[axis] += elapsed * model.state[axis + 2]
        for other in range(4):
            covariance[axis, other] += elapsed * covariance[axis + 2, other]
        for other in range(4):
            covariance[other, axis] += elapsed * covariance[other, axis + 2]
    for axis in range(2):
        covariance[axis, axis] += model.wander * span
        for other in range(2):
            added = model.agility[axis + other] * span
            covariance[axis, other] += added * span**2 / 3
            covariance[axis, other + 2] += added * elapsed / 2
            covariance[axis + 2, other] += added * elapsed / 2
            covariance[axis + 2, other + 2] += added


@compiled
def update(model: Row, plot: Row, noise: Covariance) -> float:
    """Take in a plot of the model's own time, and return its log density."""
    first, second, root_north, root_mixed, root_east = residual(model, 0.0, plot, noise)
    # The gain is applied to the whitened residual, which keeps the covariance symmetric.
    covariance = model.covariance
    north, east = covariance[0], covariance[1]
    by_first = north[0] / root_north, north[1] / root_north, north[2] / root_north, north[3] / root_north
    by_second = (
        (east[0] - root_mixed * by_first[0]) / root_east,
        (east[1] - root_mixed * by_first[1]) / root_east,
        (east[2] - root_mixed * by_first[2]) / root_east,
        (east[3] - root_mixed * by_first[3]) / root_east,
    )
    for row in range(4):
        model.state[row] += by_first[row] * first + by_second[row] * second
        for column in range(4):
            covariance[row, column] -= by_first[row] * by_first[column] + by_second[row] * by_second[column]
    return -(first**2 + second**2) / 2 - math.log(math.tau * root_north * root_east)
