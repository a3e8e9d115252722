"""What a track learns of its own echo: its size, and how far its plots scatter.

Pairs of values are along the beam, then across it, in metres.
"""

import math

from stages.compiled import compiled
from stages.tactical.kalman import Covariance
from stages.tactical.tables import Row

MEMORY_PLOTS = 20.0
SIZE_GAIN = 0.25
GUESS_PLOTS = 4.0  # the error guessed from the extent counts for this many plots
MARGIN = 1.5  # on a variance that is measured from so few plots
LARGEST_SURPRISE = 6.0  # times the variance; so that one turn of the ship is not learned as noise
SHIFT_PER_GROWTH = 0.3  # an echo that gains or sheds a part moves its centre
LARGEST_ROLL_ERROR = math.radians(0.4)
LARGEST_ROAM, BOAT_M = 0.5, 30.0  # a bright spot roams over this share of what a hull has beyond a boat's
STEADY_SCATTER, ROAM_PER_SCATTER = 0.035, 15.0  # a share of the extent, and what more than that betrays
WILD_VARIANCE = 6.0
LARGEST_LENGTH_STEP = 0.3  # as a logarithm


@compiled
def start(track: Row, plot: Row) -> None:
    for axis in range(2):
        track.extent[axis], track.scatter[axis], track.misfit[axis] = plot.extent[axis], 0.0, 0.0
        track.guess[axis] = track.variance[axis] = plot.guess[axis]
    track.samples = track.lengths = 0.0
    track.length_m = math.nan
    track.trail[0, 0] = math.nan
    _remember(track, plot)


@compiled
def noise(track: Row, plot: Row, wildness: float) -> Covariance:
    """Of this plot, if it is the track's. Wildness is 0 for a usual plot and 1 for a wild one."""
    along, across = _variance(track, plot, 0, wildness), _variance(track, plot, 1, wildness)
    return (
        along * plot.cosine**2 + across * plot.sine**2,
        (along - across) * plot.cosine * plot.sine,
        along * plot.sine**2 + across * plot.cosine**2,
    )


@compiled
def offsets(plot: Row, north: float, east: float) -> tuple[float, float]:
    """A vector's parts along and across the beam that found the plot."""
    return north * plot.cosine + east * plot.sine, east * plot.cosine - north * plot.sine


@compiled
def size(track: Row) -> float:
    """Of the thing itself, as far as is known."""
    least = min(track.extent[0], track.extent[1])
    return float(track.length_m if track.length_m < least else least)


@compiled
def learn(track: Row, plot: Row) -> None:
    """After the filter has taken the plot.

    The scatter is measured against the line through the last two plots, so the filter cannot bias it.
    Errors that last for several turns, as from a roll or a roaming bright spot, show only in the misfit
    to the estimate.
    """
    last, earlier = track.trail[0], track.trail[1]
    ratio = (plot.time_s - last[0]) / (last[0] - earlier[0])
    if 0.3 < ratio < 2.5 and not plot.clipped and track.hits > 3:  # the first plot may have been a stray
        north = plot.north_m - last[1] - ratio * (last[1] - earlier[1])
        east = plot.east_m - last[2] - ratio * (last[2] - earlier[2])
        errors = offsets(plot, north, east)
        misfits = offsets(plot, plot.north_m - track.state[0], plot.east_m - track.state[1])
        track.samples += 1
        gain = 1 / min(track.samples, MEMORY_PLOTS)
        trust = track.samples**2 / (track.samples**2 + GUESS_PLOTS**2)
        for axis in range(2):
            sample = errors[axis] ** 2 / (1 + (1 + ratio) ** 2 + ratio**2)
            most = LARGEST_SURPRISE * track.variance[axis]
            track.scatter[axis] += gain * (min(sample, most) - track.scatter[axis])
            lasting = max(axis * LARGEST_ROLL_ERROR * plot.range_m, _roam(track, axis))
            track.misfit[axis] += gain * (min(abs(misfits[axis]), lasting) ** 2 - track.misfit[axis])
            measured = max(MARGIN * max(track.scatter[axis], track.misfit[axis]), plot.least[axis])
            track.variance[axis] = measured**trust * track.guess[axis] ** (1 - trust)
    for axis in range(2):
        track.extent[axis] += SIZE_GAIN * (plot.extent[axis] - track.extent[axis])
    _remember(track, plot)


@compiled
def _roam(track: Row, axis: int) -> float:
    """How far the bright spot may stray. The misfit of a steady echo is the filter's own lag."""
    restless = math.sqrt(track.scatter[axis]) - STEADY_SCATTER * track.extent[axis]
    return float(min(ROAM_PER_SCATTER * restless, LARGEST_ROAM * (size(track) - BOAT_M)))


@compiled
def _variance(track: Row, plot: Row, axis: int, wildness: float) -> float:
    growth = SHIFT_PER_GROWTH * (plot.extent[axis] - track.extent[axis])
    usual = max(track.variance[axis], plot.least[axis]) + growth**2
    return float(usual + wildness * max(WILD_VARIANCE * track.variance[axis], track.guess[axis]))


@compiled
def _remember(track: Row, plot: Row) -> None:
    for index, value in enumerate((plot.time_s, plot.north_m, plot.east_m)):
        track.trail[1, index], track.trail[0, index] = track.trail[0, index], value
    if plot.length_m > 0 and not plot.clipped:
        track.lengths = min(track.lengths + 1, MEMORY_PLOTS)
        if track.lengths == 1:
            track.length_m = plot.length_m
        step = math.log(plot.length_m / track.length_m)
        limit = LARGEST_LENGTH_STEP * MEMORY_PLOTS / track.lengths
        track.length_m *= math.exp(max(-limit, min(step, limit)) / track.lengths)
