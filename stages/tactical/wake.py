"""A line through a track's last minutes, which shows a speed too low for the filter to see.

The filter remembers seconds, and in those a large ship that creeps moves less than her echo
wanders. The wake is a row of marks, each the mean time and place of some plots, newest last.
"""

import math

from stages.compiled import compiled
from stages.tactical.tables import MARKS, Row

MARK_S = 12.0  # about as long as an echo takes to forget where it was
LEAST_MARKS = 4
KINSHIP = 4.0  # how much it counts against a line that neighbouring marks stray from it together
UNSEEN_WANDER = 0.25  # in leashes; a few marks may line up by chance
BREAK_SCORE = 16.0  # squared standard errors, of a stop or of a mark off the line
BREAK_CAUTION = 6.0  # times the unseen wander, since a false break would clear her alarm


@compiled
def start(track: Row, plot: Row) -> None:
    track.marks = track.unmarked = 0
    track.marked_s, track.creeping = plot.time_s, False


@compiled
def extend(track: Row, plot: Row) -> bool:
    """Add the plot to the newest mark, and tell whether that is now complete."""
    wake = track.wake
    if not track.unmarked:
        _keep(track, min(track.marks, MARKS - 1))
        for column in range(3):
            wake[track.marks, column] = 0.0
    track.unmarked += 1
    for column, value in enumerate((plot.time_s, plot.north_m, plot.east_m)):
        wake[track.marks, column] += (value - wake[track.marks, column]) / track.unmarked
    if plot.time_s - track.marked_s < MARK_S:
        return False
    track.marks, track.unmarked, track.marked_s = track.marks + 1, 0, plot.time_s
    return True


@compiled
def fit(track: Row) -> tuple[float, float, int]:
    """North and east speed, and the mark until which she lay still, that explain the wake best."""
    if track.marks < LEAST_MARKS:
        return 0.0, 0.0, 0
    best, most = 0, 0.0
    for first in range(track.marks - LEAST_MARKS + 1):
        explained = _explained(track, first, track.marks - 1)
        if explained > most:
            best, most = first, explained
    north, east, _ = _line(track, best, track.marks - 1)
    return north, east, best


@compiled
def cut(track: Row, first: int, leash_m: float) -> bool:
    """If she has stopped, slowed or turned since this mark, forget what went before, and tell so."""
    last = stop = track.marks - 1
    explained = most = _explained(track, first, last)
    for mark in range(first + 1, track.marks - LEAST_MARKS + 1):
        if _explained(track, first, mark) > most:
            stop, most = mark, _explained(track, first, mark)
    unseen = BREAK_CAUTION * (UNSEEN_WANDER * leash_m) ** 2 / last
    along, across, aside_m = _wander(track, first, stop)
    if most - explained > BREAK_SCORE * (along + unseen):
        _keep(track, track.marks - stop)
    elif aside_m**2 > BREAK_SCORE * (across + unseen):
        _keep(track, LEAST_MARKS)
    return bool(track.marks <= last)


@compiled
def clearness(track: Row, first: int, leash_m: float) -> float:
    """The fitted speed in squared standard errors."""
    last = track.marks - 1
    variance = _wander(track, first, last)[0] + (UNSEEN_WANDER * leash_m) ** 2 / (last - 1)
    return float(_explained(track, first, last) / variance)


@compiled
def _explained(track: Row, first: int, last: int) -> float:
    north, east, leverage = _line(track, first, last)
    return (north**2 + east**2) * leverage


@compiled
def _wander(track: Row, first: int, last: int) -> tuple[float, float, float]:
    """Variance of the marks along such a line and across it, and how far aside the newest lies."""
    north, east, _ = _line(track, first, last)
    speed, (mean_s, mean_north, mean_east) = math.sqrt(north**2 + east**2), _middle(track, first, last)
    along = across = kinship = ahead = aside = 0.0
    for index in range(track.marks):
        mark, run_s = track.wake[index], track.wake[max(first, min(index, last)), 0] - mean_s
        off_north, off_east = mark[1] - mean_north - north * run_s, mark[2] - mean_east - east * run_s
        before, across = ahead, across + aside**2
        ahead = (off_north * north + off_east * east) / speed
        aside = (off_east * north - off_north * east) / speed
        along, kinship = along + ahead**2, kinship + ahead * before
    freedom = track.marks - 2
    return (along + KINSHIP * max(kinship, 0.0)) / freedom, across / freedom, aside


@compiled
def _line(track: Row, first: int, last: int) -> tuple[float, float, float]:
    """Her velocity if she moved only between these marks, and the sum of squared times behind it."""
    wake, (mean_s, _, _) = track.wake, _middle(track, first, last)
    north = east = leverage = 0.0
    for index in range(track.marks):
        run_s = wake[max(first, min(index, last)), 0] - mean_s
        north += run_s * (wake[index, 1] - wake[0, 1])
        east += run_s * (wake[index, 2] - wake[0, 2])
        leverage += run_s**2
    return north / leverage, east / leverage, leverage


@compiled
def _middle(track: Row, first: int, last: int) -> tuple[float, float, float]:
    """The mean mark, by a clock that runs only between these two."""
    wake, time_s, north, east = track.wake, 0.0, 0.0, 0.0
    for index in range(track.marks):
        time_s += wake[max(first, min(index, last)), 0]
        north, east = north + wake[index, 1], east + wake[index, 2]
    return time_s / track.marks, north / track.marks, east / track.marks


@compiled
def _keep(track: Row, count: int) -> None:
    for index in range(count):
        for column in range(3):
            track.wake[index, column] = track.wake[track.marks - count + index, column]
    track.marks = count
