"""Where a ship is at any time. A place is a complex number, north + i east, so its angle is a bearing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sapri.simulator.scene import Own, Vessel
from stages.messages import Flags, Floats

Places = NDArray[np.complex128]

STEP_S = 0.25
TRACK_STEPS = 8  # from one waypoint to the next
AT_REST_MPS = 0.25  # slower than this, a track says nothing of the heading
LONGEST_GAP_S = 900.0  # between waypoints; for a longer one the vessel is away


def direction(bearing_deg: ArrayLike) -> Places:
    return np.asarray(np.exp(1j * np.radians(bearing_deg)))


def bearing_of(offset: Places) -> Floats:
    return np.asarray(np.angle(offset, deg=True) % 360)


def signed(angle_deg: ArrayLike) -> Floats:
    """The same angle, from -180 to 180."""
    angle = np.asarray(angle_deg)
    return np.asarray(angle - 360 * np.floor((angle + 180) / 360))  # several times as fast as %


class Pose(NamedTuple):
    place: Places
    course_deg: Floats
    speed_mps: Floats


class Path:
    """A ship's legs, integrated once, or a smooth curve through her waypoints."""

    def __init__(self, ship: Own | Vessel, start: complex = 0j) -> None:
        self._waypoints_s = np.array([waypoint[0] for waypoint in ship.track])
        if ship.track:
            self._follow(ship)
        else:
            self._sail(ship, start)
        self._repeats = ship.repeat and self._times[-1] > 0

    def present(self, elapsed_s: ArrayLike) -> Flags:
        if not self._waypoints_s.size:
            return np.ones(np.shape(elapsed_s), bool)
        gaps_s = np.diff(self._waypoints_s, prepend=-np.inf, append=np.inf)
        return np.asarray(gaps_s[np.searchsorted(self._waypoints_s, elapsed_s, "right")] <= LONGEST_GAP_S)

    def _follow(self, ship: Own | Vessel) -> None:
        from scipy.interpolate import PchipInterpolator  # it does not overshoot where a ship stops

        curve = PchipInterpolator(self._waypoints_s, np.array(ship.track)[:, 1:])
        steps = np.arange((len(ship.track) - 1) * TRACK_STEPS + 1) / TRACK_STEPS
        self._times = np.interp(steps, np.arange(len(ship.track)), self._waypoints_s)
        self._places, velocity = (curve(self._times, order) @ np.array([1, 1j]) for order in (0, 1))
        self._speeds = np.abs(velocity)
        self._courses = np.full(len(steps), float(ship.course_deg))
        if (moving := self._speeds > AT_REST_MPS).any():
            courses = np.unwrap(bearing_of(velocity[moving]), period=360)
            self._courses = np.interp(self._times, self._times[moving], courses)

    def _sail(self, ship: Own | Vessel, start: complex) -> None:
        times, courses, speeds = [np.zeros(1)], [np.full(1, ship.course_deg)], [np.full(1, ship.speed_mps)]
        for leg in ship.legs:
            elapsed = np.linspace(0, leg.duration_s, int(np.ceil(leg.duration_s / STEP_S)) + 1)
            course, speed = courses[-1][-1], speeds[-1][-1]
            turn, change = elapsed * leg.turn_deg_s, elapsed * leg.acceleration_mps2
            times.append(times[-1][-1] + elapsed)
            courses.append(course + np.clip(signed(leg.course_deg - course), -turn, turn))
            speeds.append(speed + np.clip(leg.speed_mps - speed, -change, change))
        self._times, self._courses, self._speeds = (
            np.concatenate(parts, dtype=float) for parts in (times, courses, speeds)
        )
        velocity = self._speeds * direction(self._courses)
        steps = np.diff(self._times) * (velocity[1:] + velocity[:-1]) / 2
        self._places = start + np.concatenate([[0], np.cumsum(steps)])

    def at(self, elapsed_s: ArrayLike) -> Pose:
        within = np.asarray(elapsed_s, float)
        if self._repeats:
            laps, within = np.divmod(within, self._times[-1])
        course = np.interp(within, self._times, self._courses)
        speed = np.interp(within, self._times, self._speeds)
        if self._repeats:
            beyond = laps * (self._places[-1] - self._places[0])
        else:
            beyond = (np.minimum(within, 0) + np.maximum(within - self._times[-1], 0)) * speed
            beyond = beyond * direction(course)
        return Pose(np.interp(within, self._times, self._places) + beyond, course % 360, speed)
