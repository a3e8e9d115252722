"""Which track is which AIS vessel: one assignment over all of them, which favours standing pairs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from stages.messages import Floats, Sweep
from stages.tactical.ais.vessels import Picture, Vessel

# Misses are counted in what radar and AIS may differ by when both are right.
JOIN, PART = 2.0, 3.0
STEADY_TURNS = 3  # that a change must last
UNPAIRED_COST = 2 * JOIN**2 + 1
STANDING_SHARE = 0.2  # of its cost, for a pair that exists
BEARING_ERROR = math.radians(2)
USUAL_LENGTH_M = 60.0
SPEED_ERROR_MPS, SPEED_ERROR_SHARE = 1.5, 0.25


class Track(NamedTuple):
    steady_s: float
    offset: complex
    velocity: complex  # relative; NaN if unknown
    length_m: float
    settled: bool


@dataclass(slots=True)
class Pair:
    vessel: Vessel
    row: int  # in the latest picture
    joined: bool = False
    finding: str = "matched"
    _turns: int = 0
    _apart: int = 0
    _against: int = 0

    def weigh(self, miss: float, speed_miss: float, size_differs: bool) -> bool:
        """Take one turn's evidence. Returns whether the pair lasts."""
        self._turns += 1
        self._apart = self._apart + 1 if max(miss, speed_miss) > PART else 0
        finding = "position_differs" if miss > 1 else "size_differs" if size_differs else "matched"
        self._against = self._against + 1 if finding != self.finding else 0
        if self._against >= STEADY_TURNS:
            self.finding, self._against = finding, 0
        if not self.joined and max(miss, speed_miss) > JOIN:
            return False
        self.joined |= max(miss, speed_miss) <= 1 or self._turns >= STEADY_TURNS
        return self._apart < STEADY_TURNS


def slack_m(picture: Picture, sweep: Sweep) -> Floats:
    """In range. The AIS antenna can be at one end of the hull, and an old report is reckoned forward."""
    hull_m = np.nan_to_num(picture.length_m, nan=USUAL_LENGTH_M) / 2
    drift_m = np.nan_to_num(0.15 * abs(picture.velocity), nan=2.0) * np.maximum(picture.age_s, 0)
    return np.asarray(30 + 0.01 * abs(picture.offset) + np.fmax(sweep.pulse_m, 0) / 2 + hull_m + drift_m)


def match(
    picture: Picture, tracks: dict[int, Track], pairs: dict[int, Pair], sweep: Sweep, steady_s: float
) -> dict[int, Pair]:
    """The pairs after this turn, by track id."""
    if not tracks or not picture.vessels:
        return {}
    ids, count = list(tracks), len(picture.vessels)
    time_s, offset, velocity, length_m, settled = map(np.array, zip(*tracks.values(), strict=True))
    still = -complex(picture.own.north_mps, picture.own.east_mps)
    offset = offset + np.where(np.isnan(velocity), still, velocity) * (steady_s - time_s)
    along_m = slack_m(picture, sweep)
    across_m = along_m + BEARING_ERROR * abs(picture.offset)

    tree = KDTree(offset.view(float).reshape(-1, 2))
    near = tree.query_ball_point(picture.offset.view(float).reshape(-1, 2), JOIN * across_m)
    row_of = {vessel: row for row, vessel in enumerate(picture.vessels)}
    held = {
        (row_of[pair.vessel], column)
        for column, pair in enumerate(map(pairs.get, ids))
        if pair and pair.vessel in row_of
    }
    edges = sorted(held.union((row, column) for row, columns in enumerate(near) for column in columns))
    if not edges:
        return {}
    rows, columns = np.array(edges).T
    error = (offset[columns] - picture.offset[rows]) * np.exp(-1j * np.angle(picture.offset[rows]))
    miss = np.hypot(error.real / along_m[rows], error.imag / across_m[rows])
    speed_error = abs(velocity[columns] - picture.relative_velocity[rows])
    speed_slack = SPEED_ERROR_MPS + SPEED_ERROR_SHARE * abs(picture.velocity[rows])
    speed_miss = np.nan_to_num(speed_error / speed_slack) * settled[columns]

    standing = np.array([edge in held and pairs[ids[edge[1]]].joined for edge in edges])
    cost = miss**2 + speed_miss**2 + 0.5 * ~settled[columns]
    allowed = standing | (np.maximum(miss, speed_miss) <= JOIN)
    cost = np.where(standing, STANDING_SHARE * np.minimum(cost, UNPAIRED_COST), cost + 0.5)
    # Each vessel also has a column of its own, for staying alone. A weight of 0 would be no edge.
    alone = np.arange(count)
    weights = 1 + np.concatenate([cost[allowed], np.full(count, UNPAIRED_COST)])
    places = np.concatenate([rows[allowed], alone]), np.concatenate([columns[allowed], len(ids) + alone])
    _, chosen = min_weight_full_bipartite_matching(csr_array((weights, places)))

    blur_m = 20 + np.fmax(np.fmax(sweep.pulse_m, abs(offset[columns]) * math.radians(sweep.beam_deg)), 0)
    seen_m, said_m = length_m[columns], picture.length_m[rows]
    # A ship shades herself, so an echo may be much too short, but hardly too long.
    size_differs = (seen_m > 2 * said_m + blur_m) | (seen_m < said_m / 3 - blur_m)
    lasting = {}
    for edge in np.flatnonzero(chosen[rows] == columns).tolist():
        row, column = edges[edge]
        pair = pairs[ids[column]] if edges[edge] in held else Pair(picture.vessels[row], row)
        pair.row = row
        if pair.weigh(float(miss[edge]), float(speed_miss[edge]), bool(size_differs[edge])):
            lasting[ids[column]] = pair
    return lasting
