"""What a track knows of its own echo: its extent, strength and length, and how far its plots stray."""

import math

from stages.common.rows import Row
from stages.compiled import compiled
from stages.tactical.tracking import kalman, scatter
from stages.tactical.tracking.kalman import Covariance
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plots import Plot
from stages.tactical.tracking.scatter import Line, Scatter

# Over how many plots each thing is averaged.
EXTENT_PLOTS, TRACK_PLOTS, RADAR_PLOTS = 4.0, 20.0, 100.0
WIDEST_WANDER = 0.18  # of the extent
WANDER_WEIGHT = 1.5  # a mean counts for more than a plot, since it comes more rarely
LARGEST_LENGTH_STEP = 0.3  # as a logarithm


class Errors(Row):
    noise: Scatter  # from plot to plot, against what the extent suggests
    wander: Scatter  # from one `wander_s` to the next, against what the noise suggests


class Echo(Row):
    extent: complex  # along + i across the beam
    range_m: float
    direction: complex
    log_strength: float
    errors: Errors
    plots: Line
    means: Line
    place_sum: complex  # of the plots since the last mean
    time_sum: float
    count: int
    length_m: float
    lengths: float  # how many plots that rests on


@compiled
def start(echo: Echo, plot: Plot, radar: Errors, p: Parameters) -> None:
    """Its errors are at first those of the radar's other echoes."""
    echo.extent, echo.log_strength = plot.extent, math.log(plot.strength)
    noise, wander = echo.errors.noise, echo.errors.wander
    noise.along, noise.across, noise.samples = radar.noise.along, radar.noise.across, 0.0
    wander.along, wander.across, wander.samples = radar.wander.along, radar.wander.across, 0.0
    echo.length_m = echo.plots.last_s = echo.means.last_s = math.nan
    echo.place_sum, echo.time_sum, echo.count, echo.lengths = 0j, 0.0, 0, 0.0
    learn(echo, plot, radar, 0.0, p)


@compiled
def learn(echo: Echo, plot: Plot, radar: Errors, share: float, p: Parameters) -> None:
    """The radar's errors learn from the plot too, by this share."""
    echo.range_m, echo.direction = plot.range_m, plot.direction
    if plot.clipped:
        return
    error = scatter.miss(echo.plots, plot.place, plot.time_s) * plot.direction.conjugate()
    scatter.learn(echo.errors.noise, error, _guess(echo, p), 1.0, TRACK_PLOTS)
    scatter.learn(radar.noise, error, _guess(echo, p), share, RADAR_PLOTS)
    echo.place_sum, echo.time_sum, echo.count = (
        echo.place_sum + plot.place,
        echo.time_sum + plot.time_s,
        echo.count + 1,
    )
    if 2 * (plot.time_s - echo.time_sum / echo.count) >= p.wander_s:
        error = (
            scatter.miss(echo.means, echo.place_sum / echo.count, echo.time_sum / echo.count)
            * plot.direction.conjugate()
        )
        guess = p.wander_per_noise**2 * variance(echo, p)
        scatter.learn(echo.errors.wander, error, guess, WANDER_WEIGHT, TRACK_PLOTS)
        scatter.learn(radar.wander, error, guess, share / 2, RADAR_PLOTS)
        echo.place_sum, echo.time_sum, echo.count = 0j, 0.0, 0
    echo.extent += (plot.extent - echo.extent) / EXTENT_PLOTS
    echo.log_strength += (math.log(plot.strength) - echo.log_strength) / EXTENT_PLOTS
    if plot.length_m > 0:
        echo.lengths = min(echo.lengths + 1, TRACK_PLOTS)
        if echo.lengths == 1:
            echo.length_m = plot.length_m
        step, limit = (
            math.log(plot.length_m / echo.length_m),
            LARGEST_LENGTH_STEP * TRACK_PLOTS / echo.lengths,
        )
        echo.length_m *= math.exp(max(-limit, min(step, limit)) / echo.lengths)


@compiled
def variance(echo: Echo, p: Parameters) -> complex:
    """Of her plots, along + i across the beam."""
    learned, least = scatter.variance(echo.errors.noise, _guess(echo, p)), _least(echo, p)
    return complex(max(learned.real, least.real), max(learned.imag, least.imag))


@compiled
def noise(echo: Echo, plot: Plot, p: Parameters) -> Covariance:
    """Of this plot, if it is the track's."""
    usual, growth = variance(echo, p), p.error_per_growth * (plot.extent - echo.extent)
    across = usual.imag + growth.imag**2 + plot.clipped * echo.extent.imag**2
    return kalman.rotated(usual.real + growth.real**2, across, plot.direction)


@compiled
def wander(echo: Echo, compass_rad: float, p: Parameters) -> Covariance:
    """The bright spot roams over the hull, and the compass strays."""
    learned = scatter.variance(echo.errors.wander, p.wander_per_noise**2 * variance(echo, p))
    widest = WIDEST_WANDER * echo.extent
    return kalman.rotated(
        min(learned.real, widest.real**2),
        min(learned.imag, widest.imag**2) + (compass_rad * echo.range_m) ** 2,
        echo.direction,
    )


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
    return _is_within((plot.place - place) * plot.direction.conjugate(), (echo.extent + plot.extent) / 2)


@compiled
def has_left(echo: Echo, origin: complex, place: complex) -> bool:
    """Whether her echo has moved clear of the one that she first gave."""
    return not _is_within((place - origin) * echo.direction.conjugate(), echo.extent)


@compiled
def _is_within(offset: complex, axes: complex) -> bool:
    return (offset.real / axes.real) ** 2 + (offset.imag / axes.imag) ** 2 < 1


@compiled
def _guess(echo: Echo, p: Parameters) -> complex:
    along, across = p.error_per_depth * echo.extent.real, p.error_per_breadth * echo.extent.imag
    return _least(echo, p) + complex(along**2, across**2)


@compiled
def _least(echo: Echo, p: Parameters) -> complex:
    across_m = math.radians(p.least_error_deg) * echo.range_m
    return complex(p.least_error_m**2, p.least_error_m**2 + across_m**2)
