"""Where a ship is at any time. A place is a complex number, north + i east, so its angle is a bearing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sapri.simulator.scene import Own, Vessel
from stages.messages import Floats

Places = NDArray[np.complex128]

STEP_S = 0.25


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
    """A ship's legs, integrated once."""

    def __init__(self, ship: Own | Vessel, start: complex = 0j) -> None:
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
        self._repeats = ship.repeat and self._times[-1] > 0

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
