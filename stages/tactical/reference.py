"""The plane that tracks live in, which depends on the sensors that are working."""

import math
from typing import NamedTuple

import numpy as np

from stages.navigation import Motion
from stages.tactical.models import FIRST_CHANCES, FIRST_SPEEDS_MPS, LEAST_CHANCE, STOPPING_MPS
from stages.tactical.tables import AT_REST, STEADY, STILL, UNDECIDED, UNDER_WAY, Table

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
    models, before, after = tracks["models"], _own_states(old.own, tracks), _own_states(new.own, tracks)
    relative = (tracks["state"] - before) @ rotate.T
    tracks["state"] = relative + after
    models["state"] = (models["state"] - before[:, None]) @ rotate.T + after[:, None]
    models["covariance"] = rotate @ models["covariance"] @ rotate.T
    tracks["passed"] += rotation
    tracks["home"], tracks["trail"][:, :, 0], tracks["run"] = tracks["state"][:, :2], math.nan, 0
    tracks["marks"], tracks["unmarked"], tracks["creeping"] = 0, 0, False

    afresh = tracks["hits"] <= 1
    if new.north_up and not old.north_up:
        # Motion that was measured from the bow includes own ship's unknown rate of turn.
        slack = np.hypot(relative[:, 0], relative[:, 1]) * math.radians(UNSEEN_SWING_DEG)
        models["covariance"] += slack[:, None, None, None] ** 2 * np.diag([1, 1, 0, 0])
        models["covariance"] += np.square(FIRST_SPEEDS_MPS)[:, None, None] * np.diag([0, 0, 1, 1])
        tracks["headway"], tracks["born_s"] = UNDECIDED, tracks["time_s"]
        afresh[:] = True
    elif (
        math.hypot(old.own.north_mps - new.own.north_mps, old.own.east_mps - new.own.east_mps) > STOPPING_MPS
    ):
        # What lay still in one plane moves in the other.
        models["chance"][:, STEADY] += models["chance"][:, STILL]
        models["chance"][:, STILL] = LEAST_CHANCE
        tracks["headway"][tracks["headway"] == AT_REST] = UNDER_WAY
    tracks["velocity"] = tracks["state"][:, 2:]
    models["chance"][afresh] = FIRST_CHANCES
    tracks["state"][afresh, 2:] = models["state"][afresh, :, 2:] = models["state"][:, STILL, 2:] = 0


def _own_states(own: Motion, tracks: Table) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*own.position(tracks["time_s"]), own.north_mps, own.east_mps), axis=1)
