"""The Kalman filter of one mode of motion (Bar-Shalom, Li and Kirubarajan 2001, chapters 5 and 6).

The state is north and east of the place, of the velocity, and of the wander: the offset of the echo's centre
from that place, a first-order Gauss-Markov process. A plot measures the place plus the wander.
"""

from stages.compiled import compiled
from stages.messages import Floats

PLACE, VELOCITY, WANDER, STATES = 0, 2, 4, 6

Covariance = tuple[float, float, float]  # of north, of both, and of east


@compiled
def rotated(along: float, across: float, direction: complex) -> Covariance:
    """From the variances along and across a unit vector."""
    cosine, sine = direction.real, direction.imag
    return (
        along * cosine**2 + across * sine**2,
        (along - across) * cosine * sine,
        along * sine**2 + across * cosine**2,
    )


@compiled
def variance_along(covariance: Covariance, direction: complex) -> float:
    north, both, east = covariance
    return north * direction.real**2 + 2 * both * direction.real * direction.imag + east * direction.imag**2


@compiled
def summed(one: Covariance, other: Covariance, factor: float) -> Covariance:
    return one[0] + factor * other[0], one[1] + factor * other[1], one[2] + factor * other[2]


@compiled
def outer(vector: complex) -> Covariance:
    return vector.real**2, vector.real * vector.imag, vector.imag**2


@compiled
def determinant(covariance: Covariance) -> float:
    return covariance[0] * covariance[2] - covariance[1] ** 2


@compiled
def inverse(covariance: Covariance) -> Covariance:
    scale = 1 / determinant(covariance)
    return covariance[2] * scale, -covariance[1] * scale, covariance[0] * scale


@compiled
def times(matrix: Covariance, vector: complex) -> complex:
    north, both, east = matrix
    return complex(north * vector.real + both * vector.imag, both * vector.real + east * vector.imag)


@compiled
def mahalanobis_squared(vector: complex, covariance: Covariance) -> float:
    return variance_along(inverse(covariance), vector)


@compiled
def part(mean: Floats, first: int) -> complex:
    return complex(mean[first], mean[first + 1])


@compiled
def block(covariance: Floats, first: int) -> Covariance:
    return covariance[first, first], covariance[first, first + 1], covariance[first + 1, first + 1]


@compiled
def add_block(covariance: Floats, row: int, column: int, addend: Covariance, factor: float) -> None:
    covariance[row, column] += factor * addend[0]
    covariance[row, column + 1] += factor * addend[1]
    covariance[row + 1, column] += factor * addend[1]
    covariance[row + 1, column + 1] += factor * addend[2]


@compiled
def predict(
    mean: Floats, covariance: Floats, elapsed_s: float, noise: Covariance, wander: Covariance, kept: float
) -> None:
    """Nearly constant velocity, with `noise` the acceleration's spectral density.

    The share `kept` of the wander remains, and `wander` is its variance in the long run.
    """
    for axis in range(2):
        mean[PLACE + axis] += elapsed_s * mean[VELOCITY + axis]
        mean[WANDER + axis] *= kept
        for other in range(STATES):
            covariance[PLACE + axis, other] += elapsed_s * covariance[VELOCITY + axis, other]
            covariance[WANDER + axis, other] *= kept
    for axis in range(2):
        for other in range(STATES):
            covariance[other, PLACE + axis] += elapsed_s * covariance[other, VELOCITY + axis]
            covariance[other, WANDER + axis] *= kept
    add_block(covariance, PLACE, PLACE, noise, elapsed_s**3 / 3)
    add_block(covariance, PLACE, VELOCITY, noise, elapsed_s**2 / 2)
    add_block(covariance, VELOCITY, PLACE, noise, elapsed_s**2 / 2)
    add_block(covariance, VELOCITY, VELOCITY, noise, elapsed_s)
    add_block(covariance, WANDER, WANDER, wander, 1 - kept**2)


@compiled
def expected(mean: Floats, covariance: Floats) -> tuple[complex, Covariance]:
    """Where the plot should be, and the covariance of that, without the plot's own noise."""
    north, east = _with_plot(covariance, PLACE), _with_plot(covariance, PLACE + 1)
    north, east = north + _with_plot(covariance, WANDER), east + _with_plot(covariance, WANDER + 1)
    return part(mean, PLACE) + part(mean, WANDER), (north.real, north.imag, east.imag)


@compiled
def update(mean: Floats, covariance: Floats, weighted: complex, information: Covariance) -> None:
    """For one plot, `information` is the inverse of the innovation's covariance, and `weighted` is that times
    the innovation. Written so, several plots can be averaged before the update."""
    cross = (
        _with_plot(covariance, 0),
        _with_plot(covariance, 1),
        _with_plot(covariance, 2),
        _with_plot(covariance, 3),
        _with_plot(covariance, 4),
        _with_plot(covariance, 5),
    )
    for row in range(STATES):
        mean[row] += cross[row].real * weighted.real + cross[row].imag * weighted.imag
        gain = times(information, cross[row])
        for column in range(row + 1):
            covariance[row, column] -= gain.real * cross[column].real + gain.imag * cross[column].imag
            covariance[column, row] = covariance[row, column]


@compiled
def _with_plot(covariance: Floats, state: int) -> complex:
    """The covariance of one state with the plot's north and east."""
    north = covariance[state, PLACE] + covariance[state, WANDER]
    return complex(north, covariance[state, PLACE + 1] + covariance[state, WANDER + 1])
