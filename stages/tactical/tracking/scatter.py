"""How far a track's plots stray, learned from the plots alone, so that the filter cannot bias it.

Each point is compared with the line through the two before it. A point is a plot, or a mean of several.
"""

import math

from stages.common.rows import Row
from stages.compiled import compiled

GUESS_POINTS = 4.0  # the first guess counts for this many
LEARNING = 1.5  # over 1, since the guess may be wrong many times over
LARGEST_SURPRISE = 6.0  # times the variance, so that one turn of the ship is not learned as noise
LEAST = -7.0  # so that perfect plots leave a variance to learn from


class Scatter(Row):
    """Variances along and across the beam, as logarithms of their ratio to a guess."""

    along: float
    across: float
    samples: float


class Line(Row):
    last: complex
    last_s: float
    earlier: complex
    earlier_s: float


@compiled
def miss(line: Line, place: complex, time_s: float) -> complex:
    """Add a point. Returns how far off the line it lay, scaled to the error of one point, or NaN."""
    ratio = (time_s - line.last_s) / (line.last_s - line.earlier_s)
    error = (place - line.last - ratio * (line.last - line.earlier)) * (
        1 + (1 + ratio) ** 2 + ratio**2
    ) ** -0.5
    line.earlier, line.earlier_s, line.last, line.last_s = line.last, line.last_s, place, time_s
    return error if 0.3 < ratio < 3 else complex(math.nan)


@compiled
def learn(scatter: Scatter, error: complex, guess: complex, weight: float, memory: float) -> None:
    """`error` is along + i across the beam, and `guess` holds its two variances."""
    if not math.isnan(error.real):
        scatter.samples += weight
        gain = weight / min(GUESS_POINTS + scatter.samples / LEARNING, memory)
        known = variance(scatter, guess)
        scatter.along = max(
            scatter.along + gain * (min(error.real**2 / known.real, LARGEST_SURPRISE) - 1), LEAST
        )
        scatter.across = max(
            scatter.across + gain * (min(error.imag**2 / known.imag, LARGEST_SURPRISE) - 1), LEAST
        )


@compiled
def variance(scatter: Scatter, guess: complex) -> complex:
    return complex(math.exp(scatter.along) * guess.real, math.exp(scatter.across) * guess.imag)
