"""The plane that tracks live in, which depends on the sensors that are working."""

import math
from typing import NamedTuple

import numpy as np

from stages.navigation import Motion
from stages.tactical.kalman import UNKNOWN_SPEED_MPS
from stages.tactical.tables import Table

UNSEEN_SWING_DEG = 2.0  # how far the bow may have swung since a track's last plot


class Reference(NamedTuple):
    """Over the ground with fix and heading; else around the radar, north up or bow up."""

    own: Motion
    grounded: bool
    north_up: bool

    @classmethod
    def best(cls, own: Motion | None, heading_deg: float) -> "Reference":
        north_up = not math.isnan(heading_deg)
        return cls(own, True, True) if own and north_up else cls(Motion(), False, north_up)


def carry_over(tracks: Table, old: Reference, new: Reference, rotation: float = 0.0) -> None:
    """Move tracks to another plane, turned by so many turns, keeping their relative motion."""
    cosine, sine = math.cos(math.tau * rotation), math.sin(math.tau * rotation)
    rotate = np.kron(np.eye(2), [[cosine, -sine], [sine, cosine]])
    relative = (tracks["state"] - _own_states(old.own, tracks)) @ rotate.T
    tracks["state"] = relative + _own_states(new.own, tracks)
    tracks["covariance"] = rotate @ tracks["covariance"] @ rotate.T
    tracks["passed"] += rotation
    tracks["drift"] = 0

    if new.north_up and not old.north_up:
        # Motion that was measured from the bow includes own ship's unknown rate of turn.
        slack = np.hypot(relative[:, 0], relative[:, 1]) * math.radians(UNSEEN_SWING_DEG)
        tracks["covariance"] += slack[:, None, None] ** 2 * np.diag([1, 1, 0, 0])
        tracks["covariance"] += UNKNOWN_SPEED_MPS**2 * np.diag([0, 0, 1, 1])
        tracks["state"][:, 2:] = 0
        tracks["motion_known"] = False
    tracks["state"][tracks["hits"] == 1, 2:] = 0


def _own_states(own: Motion, tracks: Table) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*own.position(tracks["time_s"]), own.north_mps, own.east_mps), axis=1)
