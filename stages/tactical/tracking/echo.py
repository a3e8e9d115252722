"""What a track knows of its own echo: its extent and strength, and how far its plots scatter."""

import math

from stages.common.rows import Row
from stages.compiled import compiled
from stages.tactical.tracking import kalman
from stages.tactical.tracking.kalman import Covariance
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import Plot

GUESS_PLOTS = 4.0  # the scatter that is guessed from the extent counts for this many plots
RADAR_PLOTS = 100.0
LARGEST_SURPRISE = 6.0  # times the variance, so that one turn of the ship is not learned as noise
LARGEST_LENGTH_STEP = 0.3  # as a logarithm


class Scatter(Row):
    """Variances, as logarithms of their ratio to those that the extent suggests."""

    along: float
    across: float
    samples: float


class Echo(Row):
    extent: complex
    range_m: float
    direction: complex
    log_strength: float
    scatter: Scatter
    last: complex  # its last two plots
    last_s: float
    earlier: complex
    earlier_s: float
    length_m: float
    lengths: float  # how many plots that rests on


@compiled
def start(echo: Echo, plot: Plot, usual: Scatter, p: Parameters) -> None:
    echo.extent, echo.log_strength = plot.extent, math.log(plot.strength)
    echo.scatter.along, echo.scatter.across = usual.along, usual.across
    echo.scatter.samples = echo.lengths = 0.0
    echo.length_m = echo.last_s = math.nan
    _remember(echo, plot, p)


@compiled
def noise(echo: Echo, plot: Plot, p: Parameters) -> Covariance:
    """Of this plot, if it is the track's."""
    usual, growth = variance(echo, p), p.error_per_growth * (plot.extent - echo.extent)
    across = usual.imag + growth.imag**2 + plot.clipped * echo.extent.imag**2
    return kalman.rotated(usual.real + growth.real**2, across, plot.direction)


@compiled
def wander(echo: Echo, compass_rad: float, p: Parameters) -> Covariance:
    """The bright spot roams over the hull, and the compass strays."""
    hull, compass_m = p.wander_per_extent * echo.extent, compass_rad * echo.range_m
    slow = p.wander_per_scatter**2 * variance(echo, p)
    return kalman.rotated(hull.real**2 + slow.real, hull.imag**2 + slow.imag + compass_m**2, echo.direction)


@compiled
def hull_m(echo: Echo) -> float:
    """Either side of an echo may be the radar's own blur."""
    return min(echo.extent.real, echo.extent.imag)


@compiled
def resemblance(echo: Echo, plot: Plot, p: Parameters) -> float:
    """The likelihood of the plot's strength, as a share of the greatest (Lerro and Bar-Shalom 1993)."""
    distance = ((math.log(plot.strength) - echo.log_strength) / p.strength_spread) ** 2
    return 1 / (1 + distance / 5) ** 3  # Student's t, with 5 degrees of freedom


@compiled
def touches(echo: Echo, place: complex, plot: Plot) -> bool:
    """Whether the plot would run into this echo, if that lay at this place."""
    apart, reach = (plot.place - place) * plot.direction.conjugate(), (echo.extent + plot.extent) / 2
    return (apart.real / reach.real) ** 2 + (apart.imag / reach.imag) ** 2 < 1


@compiled
def has_left(echo: Echo, origin: complex, place: complex, p: Parameters) -> bool:
    apart = (place - origin) * echo.direction.conjugate()
    return (apart.real / echo.extent.real) ** 2 + (apart.imag / echo.extent.imag) ** 2 > p.left**2


@compiled
def learn(echo: Echo, plot: Plot, usual: Scatter, share: float, p: Parameters) -> None:
    """Scatter is measured against the line through the last two plots, so the filter cannot bias it.

    The radar's `usual` scatter learns from it too, by this share.
    """
    ratio = (plot.time_s - echo.last_s) / (echo.last_s - echo.earlier_s)
    if 0.3 < ratio < 3 and not plot.clipped:
        error = (plot.place - echo.last - ratio * (echo.last - echo.earlier)) * plot.direction.conjugate()
        guess, least, terms = _guess(echo, p), _least(echo, p), 1 + (1 + ratio) ** 2 + ratio**2
        along, across = max(error.real**2 / terms, least.real / 4) / guess.real, max(error.imag**2 / terms, least.imag / 4) / guess.imag
        _average(echo.scatter, along, across, 1.0, p.memory_plots, p)
        _average(usual, along, across, share, RADAR_PLOTS, p)
    echo.extent += (plot.extent - echo.extent) / GUESS_PLOTS
    echo.log_strength += (math.log(plot.strength) - echo.log_strength) / GUESS_PLOTS
    _remember(echo, plot, p)


@compiled
def _average(scatter: Scatter, along: float, across: float, weight: float, plots: float, p: Parameters) -> None:
    """In logarithms, since the first guess may be wrong many times over."""
    scatter.samples += weight
    gain = weight / min(p.guess_plots + scatter.samples / p.learning, plots)
    scatter.along += gain * (min(along / math.exp(scatter.along), LARGEST_SURPRISE) - 1)
    scatter.across += gain * (min(across / math.exp(scatter.across), LARGEST_SURPRISE) - 1)


@compiled
def _guess(echo: Echo, p: Parameters) -> complex:
    least = _least(echo, p)
    along, across = p.error_per_depth * echo.extent.real, p.error_per_breadth * echo.extent.imag
    return complex(least.real + along**2, least.imag + across**2)


@compiled
def _least(echo: Echo, p: Parameters) -> complex:
    return complex(
        p.least_error_m**2, p.least_error_m**2 + (math.radians(p.least_error_deg) * echo.range_m) ** 2
    )


@compiled
def variance(echo: Echo, p: Parameters) -> complex:
    guess, least = _guess(echo, p), _least(echo, p)
    return complex(
        max(math.exp(echo.scatter.along) * guess.real, least.real), max(math.exp(echo.scatter.across) * guess.imag, least.imag)
    )


@compiled
def _remember(echo: Echo, plot: Plot, p: Parameters) -> None:
    echo.earlier, echo.earlier_s, echo.last, echo.last_s = echo.last, echo.last_s, plot.place, plot.time_s
    echo.range_m, echo.direction = plot.range_m, plot.direction
    if plot.length_m > 0 and not plot.clipped:
        echo.lengths = min(echo.lengths + 1, p.memory_plots)
        if echo.lengths == 1:
            echo.length_m = plot.length_m
        step, limit = (
            math.log(plot.length_m / echo.length_m),
            LARGEST_LENGTH_STEP * p.memory_plots / echo.lengths,
        )
        echo.length_m *= math.exp(max(-limit, min(step, limit)) / echo.lengths)
