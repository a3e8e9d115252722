"""The plane that the tracks live in. It outlasts any sensor, so relative motion never starts afresh.

With fix and heading it is the ground. Without a fix own ship is taken to stand on, and without a heading to
hold her course. When they return, the tracks are moved by what that guess got wrong.
"""

import cmath
import math

import numpy as np

from stages.common.rows import Table
from stages.geometry import signed_deg
from stages.messages import AT_REST, UNDER_WAY, Flags, Floats, HeadingStep, OwnShip, Plots, Sweep
from stages.navigation import DeadReckoning, Motion
from stages.tactical.tracking import imm
from stages.tactical.tracking.imm import REST, STEADY
from stages.tactical.tracking.kalman import PLACE, VELOCITY

OVERTAKEN_S = 10.0
UNNOTICED_MPS = 0.3  # a smaller change in own ship's velocity leaves what is at rest at rest


class Plane:
    def __init__(self) -> None:
        self.own = Motion()
        self.heading_deg = 0.0  # the last that was known
        self.north_up = self.grounded = False
        self._navigation = DeadReckoning()
        self._is_continuous = True
        self._heading_s = -math.inf
        self._step = HeadingStep(-math.inf, 0.0)

    def take_fix(self, fix: OwnShip) -> None:
        self._is_continuous &= self._navigation.update(fix)

    def take_step(self, step: HeadingStep, tracks: Table) -> float:
        """Returns by how much the plane has turned, in degrees."""
        self._step, angle_deg = step, step.step_deg * self.north_up
        self.heading_deg += angle_deg
        _carry_over(tracks, self.own, self.own, angle_deg)
        return angle_deg

    def advance(self, sweep: Sweep, tracks: Table) -> float:
        """Returns by how much the plane has turned, in degrees."""
        old, angle_deg, north_up = self.own, 0.0, not math.isnan(sweep.heading_deg)
        own = self._navigation.motion(sweep.time_s) if north_up else None
        self.own = own or old
        if north_up:
            heading_deg = sweep.heading_deg + self._step.step_deg * bool(self._precedes_step(sweep.time_s))
            angle_deg = 0.0 if self.north_up else signed_deg(heading_deg - self.heading_deg)
            if angle_deg or (own and not (self.grounded and self._is_continuous)):
                turn_deg_s = angle_deg / max(sweep.time_s - self._heading_s, 1)
                _carry_over(tracks, old, self.own, angle_deg, turn_deg_s)
            self.heading_deg, self._heading_s = heading_deg, sweep.time_s
        self.north_up, self.grounded, self._is_continuous = north_up, own is not None, True
        return angle_deg

    def bearings_deg(self, plots: Plots) -> Floats:
        heading_deg = plots.heading_deg + self._step.step_deg * self._precedes_step(plots.time_s)
        return plots.angle_deg + np.where(
            np.isnan(heading_deg) | (not self.north_up), self.heading_deg, heading_deg
        )

    def _precedes_step(self, time_s: Floats | float) -> Flags | bool:
        """A step overtakes the spokes that were read with the old compass."""
        return (self._step.time_s - OVERTAKEN_S < time_s) & (time_s <= self._step.time_s)


def _carry_over(tracks: Table, old: Motion, new: Motion, angle_deg: float, turn_deg_s: float = 0.0) -> None:
    """Keep each track's motion relative to own ship, who may have been turning unseen at this rate."""
    turn, filters, echoes = cmath.rect(1.0, math.radians(angle_deg)), tracks["imm"], tracks["echo"]
    rotation = np.kron(np.eye(3), [[turn.real, -turn.imag], [turn.imag, turn.real]])
    before, after = (_own_states(own, filters["time_s"]) for own in (old, new))
    relative = filters["mean"] - before
    filters["mean"] = relative @ rotation.T + after
    filters["covariance"] = rotation @ filters["covariance"] @ rotation.T
    doubt = np.square(relative[..., PLACE : PLACE + 2]).sum(axis=2) * math.radians(turn_deg_s) ** 2
    for axis in (VELOCITY, VELOCITY + 1):
        filters["covariance"][:, STEADY:, axis, axis] += doubt[:, STEADY:]
    echoes["direction"] *= turn
    echoes["plots"]["last_s"] = echoes["means"]["last_s"] = math.nan
    echoes["place_sum"] = echoes["time_sum"] = echoes["count"] = 0
    tracks["passed"] += angle_deg / 360
    tracks["due"] += angle_deg / 360
    for track in tracks:
        _keep_rest_still(track)


def _keep_rest_still(track: np.void) -> None:
    """What lay still in one plane moves in the other, and what moved may now lie still."""
    estimate = track["imm"]
    probability, mean, covariance = estimate["probability"], estimate["mean"], estimate["covariance"]
    if math.hypot(*mean[REST, VELOCITY : VELOCITY + 2]) > UNNOTICED_MPS:
        if track["motion"] == AT_REST:
            mean[STEADY], track["motion"] = mean[REST], UNDER_WAY
        probability[STEADY] += probability[REST]
        mean[REST], covariance[REST] = mean[STEADY], covariance[STEADY]
        spread = covariance[STEADY, VELOCITY, VELOCITY] + UNNOTICED_MPS**2
        probability[REST] = math.exp(-(math.hypot(*mean[STEADY, VELOCITY : VELOCITY + 2]) ** 2) / spread / 2)
    mean[REST, VELOCITY : VELOCITY + 2] = 0
    imm.combine(estimate)


def _own_states(own: Motion, time_s: Floats) -> Floats:
    states = np.broadcast_arrays(*own.position(time_s), own.north_mps, own.east_mps, 0.0, 0.0)
    return np.stack(states, axis=1)[:, None]
