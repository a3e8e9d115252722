"""Judges whether a target really moves. A phantom speed would be a false collision alarm.

The centre of an echo wanders over the thing that gives it, and a filter takes that for speed. So
a target counts as moving only once she has held a direction and left her usual place, or once
her wake shows that she creeps.
"""

import math

from stages.compiled import compiled
from stages.tactical import echo, wake
from stages.tactical.association import MISS_SCORE
from stages.tactical.tables import AT_REST, SOUND_QUALITY, STEADY, STILL, TURNING, UNDECIDED, UNDER_WAY, Row

HOME_MEMORY_S = 120.0
LEASH_ERRORS = 2.0  # how far from its mean place a still echo strays: standard errors
LEASH_SIZES = 0.5  # and shares of its size
FAR_LEASHES = 2.0
CLEAR_SPEED = 9.0  # squared standard errors
LEAST_RUN_PLOTS = 4
LEAST_RUN_SCORE = 14.0  # clutter lines up so well about once in a million tries
DOUBTED_RUN_SCORE = 36.0  # a shore or a shower lines up far more often
CLEAN_QUALITY = 4.5
LONG_RUN_S = 30.0  # no echo wanders one way for so long
LONG_SHORE_RUN_S = 90.0  # except a shore that comes into view
HELD_COURSE = math.cos(math.radians(30))
LEAST_REST_PLOTS = 4
KNOWN_REST_MPS = 1.0  # rest can be told once speed and its standard error are below this
DECIDED_BY_S = 45.0
CREEP_SCORE, HELD_CREEP_SCORE = 50.0, 12.0  # squared standard errors: to begin, and to go on
CREEP_LEASHES = 0.8  # a ship that sheers about her anchor makes less
LEAST_CREEP_MPS, MOST_CREEP_MPS = 0.25, 3.5
LEAST_SHIP_M = 20.0  # a bright point that slides along a shore passes for a creeping boat
LEAST_DEPTH_M = 45.0  # but a ship that is seen end on may be measured short
PROVING_MARKS = 12  # a wake that was cut needs so many to prove a creep again


@compiled
def start(track: Row, plot: Row) -> None:
    track.headway, track.run, track.born_s = UNDECIDED, 0, plot.time_s
    track.home[0], track.home[1] = plot.north_m, plot.east_m
    track.run_s = plot.time_s
    wake.start(track, plot)


@compiled
def velocity(track: Row) -> tuple[float, float]:
    """As reported, once the track is decided."""
    if track.headway != UNDER_WAY:
        return 0.0, 0.0
    if track.creeping and not _holds_on(track):
        return track.creep[0], track.creep[1]
    return track.velocity[0], track.velocity[1]


@compiled
def judge(track: Row, plot: Row, gain: float, non_vessel: bool) -> None:
    """After the track has taken the plot, which added `gain` to its score."""
    steady, still = track.models[STEADY], track.models[STILL].chance
    north, east, known = steady.state[2], steady.state[3], steady.covariance
    clearness = (north**2 * known[3, 3] - 2 * north * east * known[2, 3] + east**2 * known[2, 2]) / (
        known[2, 2] * known[3, 3] - known[2, 3] ** 2
    )
    outward = north * (track.state[0] - track.home[0]) + east * (track.state[1] - track.home[1]) > 0
    leashes = _leashes(track, plot, non_vessel)
    strayed = leashes > 1
    # A slow boat's speed never stands out from its error, but the distance that she makes does.
    clear = (clearness > CLEAR_SPEED and still < 0.1) or (leashes > FAR_LEASHES and outward and still < 0.5)
    clear = clear or (strayed and outward and still < 0.5 and not non_vessel)
    _follow_run(track, plot, clear)
    track.run_score = gain + (track.run_score + MISS_SCORE * track.misses if track.run > 1 else 0.0)

    if wake.extend(track, plot):
        ship = not (non_vessel or (track.length_m < LEAST_SHIP_M and track.extent[0] < LEAST_DEPTH_M))
        track.creeping = ship and track.quality > SOUND_QUALITY and _creeps(track, plot)
    if track.creeping:
        track.headway = UNDER_WAY
    elif track.headway == UNDER_WAY:
        if still > 0.8 or (not clear and not strayed and track.models[TURNING].chance < 0.3):
            track.headway = AT_REST
            track.home[0], track.home[1] = track.state[0], track.state[1]
        elif track.quality < 0 and not track.manual:  # it lives on clutter
            track.headway, track.run = UNDECIDED, 0
        return
    run_s, overdue = plot.time_s - track.run_s, plot.time_s - track.born_s > DECIDED_BY_S
    needed = DOUBTED_RUN_SCORE if non_vessel or track.quality < CLEAN_QUALITY else LEAST_RUN_SCORE
    proven = track.run >= LEAST_RUN_PLOTS and (track.run_score > needed or track.manual)
    if proven and (strayed or plot.doppler or run_s > (LONG_SHORE_RUN_S if non_vessel else LONG_RUN_S)):
        track.headway = UNDER_WAY
    elif track.headway == UNDECIDED and track.hits >= LEAST_REST_PLOTS and not (clear or strayed):
        slow = north**2 + east**2 + known[2, 2] + known[3, 3] < KNOWN_REST_MPS**2
        if overdue or (still > 0.7 and (slow or plot.fixed)):
            track.headway = AT_REST


@compiled
def _holds_on(track: Row) -> bool:
    """Whether the filter has long been sure of her direction. It follows a change sooner than her wake."""
    return bool(track.run > 0 and track.time_s - track.run_s > LONG_RUN_S)


@compiled
def _creeps(track: Row, plot: Row) -> bool:
    """Fit her wake, or what is left of it after a manoeuvre, and tell whether it shows headway."""
    while True:
        north, east, first = wake.fit(track)
        speed = math.sqrt(north**2 + east**2)
        if speed < LEAST_CREEP_MPS:
            return False
        leash_m = speed / _in_leashes(track, plot, north, east, False)
        if not wake.cut(track, first, leash_m):
            break
    if speed > min(MOST_CREEP_MPS, FAR_LEASHES * leash_m / LONG_RUN_S):
        return False  # the filter sees such a speed, and sees it end sooner
    old_north, old_east = track.creep[0], track.creep[1]
    onward = north * old_north + east * old_east > HELD_COURSE * speed * math.hypot(old_north, old_east)
    track.creep[0], track.creep[1] = north, east
    if track.creeping and onward and track.marks < PROVING_MARKS:
        return True  # she may only have slowed
    far = speed * (plot.time_s - track.wake[first, 0]) > CREEP_LEASHES * leash_m
    needed = HELD_CREEP_SCORE if track.headway == UNDER_WAY else CREEP_SCORE
    return bool((far or track.creeping) and wake.clearness(track, first, leash_m) > needed)


@compiled
def _follow_run(track: Row, plot: Row, clear: bool) -> None:
    """Count the plots in a row that bear out one direction."""
    north, east = track.state[2], track.state[3]
    speed = math.sqrt(north**2 + east**2)
    if not clear or plot.fixed:
        track.run = 0
    elif track.run and north * track.course[0] + east * track.course[1] > HELD_COURSE * speed:
        track.run += 1
    else:
        track.run, track.run_s = 1, plot.time_s
    if clear:
        track.course[0], track.course[1] = north / speed, east / speed


@compiled
def _leashes(track: Row, plot: Row, non_vessel: bool) -> float:
    """How far the track is from home, against the wander of its echo. Its home follows it slowly."""
    memory_s = max(HOME_MEMORY_S, 4 * track.extent[0])
    gain = max(1 / track.hits, min((plot.time_s - track.born_s) / track.hits / memory_s, 0.5))
    north, east = track.state[0] - track.home[0], track.state[1] - track.home[1]
    track.home[0] += gain * north
    track.home[1] += gain * east
    return _in_leashes(track, plot, north, east, non_vessel)


@compiled
def _in_leashes(track: Row, plot: Row, north: float, east: float, non_vessel: bool) -> float:
    away, distance = echo.offsets(plot, north, east), 0.0
    for axis in range(2):
        size = track.extent[axis]
        if non_vessel:
            size = max(track.extent[0], track.extent[1])
        elif axis:  # the beam widens it
            size = min(track.length_m, size) if track.length_m > 0 else echo.size(track)
        distance += away[axis] ** 2 / (LEASH_ERRORS**2 * track.variance[axis] + (LEASH_SIZES * size) ** 2)
    return math.sqrt(distance)
