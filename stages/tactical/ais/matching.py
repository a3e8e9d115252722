"""Which track is which AIS vessel: one assignment over all of them, by likelihood ratio.

The ratio is that of a track's place and velocity if it is hers, to those of a track that has nothing to do
with her (Blackman and Popoli 1999, track-to-track association). Errors last for many turns, so a pair's
score is a running mean of the log ratio, and not its sum.
"""

import math
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from stages.messages import Flags, Floats, Integers, Sweep
from stages.tactical.ais.errors import (
    Vectors,
    log_peak,
    points,
    polar_error,
    radar_variance,
    squared_distance,
)
from stages.tactical.ais.offsets import BEARING, PRIOR, Looks, Offsets, fit_to_look_at, in_window, window_m
from stages.tactical.ais.sizes import sizes_differ
from stages.tactical.ais.vessels import Picture, Vessel, bearing_of

FREEDOM = 5.0  # degrees of freedom of Student's t: echoes merge, and ships turn
DIFFERS, GATE = 4.0, 8.0  # standard errors
LAG_MPS, LAG_SHARE = 0.3, 0.1  # of her speed: a track lags a manoeuvre by more than its own errors say
# Unrelated tracks are counted within a radius. Some are at rest, and the others have any velocity.
NEIGHBOURHOOD_M, STILL_SHARE, ANY_MPS = 1000.0, 0.5, 7.0
# Log odds.
JOIN, PART = 1.0, -2.0
STANDING = 3.0  # for a pair that exists, against a rival
UNCONFIRMED = -1.5  # for a track that may be clutter
SUREST = 6.0  # of one turn, so that a long agreement does not outweigh a present difference
GAIN = 0.35  # of the running means: a change shows in the third turn


class Track(NamedTuple):
    steady_s: float
    offset: complex  # as the radar shows it, uncorrected
    velocity: complex  # relative, and corrected; NaN if unknown
    variance: complex
    velocity_variance: complex
    length_m: float
    settled: bool
    coasting: bool
    true_bearing: bool


class Tracks(NamedTuple):
    """The columns of Track."""

    id: list[int]
    steady_s: Floats
    offset: Vectors
    velocity: Vectors
    variance: Vectors
    velocity_variance: Vectors
    length_m: Floats
    settled: Flags
    coasting: Flags
    true_bearing: Flags

    @classmethod
    def of(cls, tracks: dict[int, Track]) -> "Tracks":
        return cls(list(tracks), *map(np.array, zip(*tracks.values(), strict=True)))


@dataclass(slots=True)
class Pair:
    vessel: Vessel
    row: int  # in the latest picture
    score: float
    _apart: float  # the running shares of the turns in which they differ
    _unlike: float = 0.0
    finding: str = "matched"

    def judge(self, apart: bool, unlike: bool) -> None:
        self._apart += GAIN * (apart - self._apart)
        self._unlike += GAIN * (unlike - self._unlike)
        shares = {"position_differs": self._apart, "size_differs": self._unlike}
        found = (name for name, share in shares.items() if share > (1 if name == self.finding else 2) / 3)
        self.finding = next(found, "matched")


class Comparison:
    """One turn's vessels and tracks. Rows count vessels, and columns tracks."""

    def __init__(self, picture: Picture, tracks: Tracks, sweep: Sweep, steady_s: float) -> None:
        self._picture, self._tracks, self._sweep = picture, tracks, sweep
        self._range_m = np.abs(picture.offset)
        self._later_s = tracks.steady_s - steady_s
        self._tree = KDTree(points(tracks.offset))
        self._run = picture.reckoned_velocity
        self._run_m = abs(self._run) * abs(self._later_s).max()

    def looks(self) -> Looks:
        """What can be learned of the radar's misalignment."""
        picture, tracks, radius_m = self._picture, self._tracks, np.abs(window_m(self._range_m))
        has_echo = self._tree.query(points(picture.offset))[0] < radius_m
        rows = fit_to_look_at(picture.offset, picture.variance, has_echo)
        rows, columns = self._near(rows, picture.offset[rows], radius_m[rows])
        error = self._error(rows, columns, picture.offset)
        kept = in_window(error, self._range_m[rows]) & (tracks.true_bearing & ~tracks.coasting)[columns]
        rows, columns = rows[kept], columns[kept]
        odds = self._velocity_score(rows, columns, PRIOR[BEARING]) + UNCONFIRMED * ~tracks.settled[columns]
        mmsi = np.array([picture.vessels[row].mmsi for row in rows.tolist()], np.int64)
        range_m, sweep = self._range_m[rows], self._sweep
        variance = radar_variance(range_m, sweep.cell_m, sweep.pulse_m, sweep.beam_deg)
        variance += picture.variance[rows] + tracks.variance[columns]
        angle_deg = bearing_of(picture.offset[rows]) - sweep.heading_deg
        return Looks(mmsi, range_m, angle_deg, error[kept], variance, np.exp(odds))

    def match(self, pairs: dict[int, Pair], offsets: Offsets) -> dict[int, Pair]:
        """The pairs after this turn, by track id."""
        picture, tracks = self._picture, self._tracks
        shown, variance = expected_echoes(picture, self._sweep, offsets)
        variance = variance + picture.variance
        rows, columns, standing = self._candidates(pairs, shown, GATE * np.sqrt(abs(variance)))

        error, variance = self._error(rows, columns, shown), variance[rows] + tracks.variance[columns]
        error = np.where(tracks.true_bearing[columns], error, error.real)  # without a heading, range alone
        distance = squared_distance(error, variance)
        others = self._tree.query_ball_point(points(shown[rows]), NEIGHBOURHOOD_M, return_length=True)
        density = np.maximum(others, 1) / (math.pi * NEIGHBOURHOOD_M**2)
        score = _log_density(distance, variance) - np.log(density)
        score += self._velocity_score(rows, columns, math.sqrt(offsets.covariance[BEARING, BEARING]))
        score = np.where(distance < GATE**2, score + UNCONFIRMED * ~tracks.settled[columns], -SUREST)

        may_join = (score > JOIN) & (tracks.true_bearing & ~tracks.coasting)[columns]
        edges = np.flatnonzero(standing | may_join)
        gain = np.where(standing, np.maximum(score + STANDING, JOIN), score)
        edges = edges[_assign(rows[edges], columns[edges], gain[edges])]
        rows, columns = rows[edges], columns[edges]

        # An echo that is longer than she is may hold another ship too, and she may be anywhere in it.
        spare = (1 + 1j) * np.fmax(tracks.length_m[columns] - picture.length_m[rows], 0) ** 2 / 12
        apart = squared_distance(error[edges], variance[edges] + spare) > DIFFERS**2
        unlike = sizes_differ(picture, rows, tracks.length_m[columns], self._sweep)
        score, lasting = score[edges].clip(-SUREST, SUREST), {}
        for n, (row, column) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
            number, vessel = tracks.id[column], picture.vessels[row]
            pair = pairs[number] if standing[edges[n]] else Pair(vessel, row, score[n], float(apart[n]))
            pair.row, pair.score = row, pair.score + GAIN * (score[n] - pair.score)
            if not tracks.coasting[column]:  # a prediction can lose her, but cannot show her report false
                pair.judge(apart[n], unlike[n])
            if pair.score > PART:
                lasting[number] = pair
        return lasting

    def _candidates(
        self, pairs: dict[int, Pair], shown: Vectors, radius_m: Floats
    ) -> tuple[Integers, Integers, Flags]:
        """The tracks near each vessel and the pairs that stand, with a flag for those."""
        row_of = {vessel: row for row, vessel in enumerate(self._picture.vessels)}
        held = [
            row_of[pair.vessel] * len(self._tracks.id) + column
            for column, pair in enumerate(map(pairs.get, self._tracks.id))
            if pair and pair.vessel in row_of
        ]
        radius_m = np.minimum(radius_m, abs(window_m(self._range_m)) + NEIGHBOURHOOD_M) + self._run_m
        rows, columns = self._near(np.arange(len(shown)), shown, radius_m)
        edges = np.union1d(rows * len(self._tracks.id) + columns, np.array(held, np.int64))
        return *np.divmod(edges, len(self._tracks.id)), np.isin(edges, held)

    def _near(self, rows: Integers, places: Vectors, radius_m: Floats) -> tuple[Integers, Integers]:
        near = self._tree.query_ball_point(points(places), radius_m)
        return np.repeat(rows, [len(each) for each in near]), np.fromiter(chain(*near), np.int64)

    def _error(self, rows: Integers, columns: Integers, places: Vectors) -> Vectors:
        """At the time of the track, which may not know its own velocity yet."""
        reported = places[rows] + self._run[rows] * self._later_s[columns]
        return polar_error(self._tracks.offset[columns], reported)

    def _velocity_score(self, rows: Integers, columns: Integers, doubt_deg: float) -> Floats:
        """0 where either velocity is unknown."""
        picture, tracks = self._picture, self._tracks
        seen = np.where(tracks.true_bearing[columns], tracks.velocity[columns] + picture.own_velocity, np.nan)
        own = tracks.velocity_variance[columns]
        own = own + (1 + 1j) * (LAG_MPS**2 + (math.radians(doubt_deg) * abs(picture.own_velocity)) ** 2)
        share = math.hypot(LAG_SHARE, math.radians(doubt_deg))
        hers = picture.velocity_error_mps[rows] ** 2 + abs(share * picture.velocity[rows]) ** 2
        back = np.exp(-1j * np.angle(picture.offset[rows]))

        def log_density(mean: Vectors | float, variance: Vectors) -> Floats:
            return _log_density(squared_distance((seen - mean) * back, variance), variance)

        unrelated = STILL_SHARE * np.exp(log_density(0.0, own))
        unrelated += (1 - STILL_SHARE) * np.exp(log_density(0.0, own + (1 + 1j) * ANY_MPS**2))
        score = log_density(picture.velocity[rows], own + (1 + 1j) * hers) - np.log(unrelated)
        return np.where(np.isnan(score), 0, score)


def expected_echoes(picture: Picture, sweep: Sweep, offsets: Offsets) -> tuple[Vectors, Vectors]:
    """Where the radar should show each vessel, and the variance that the radar adds."""
    range_m = np.maximum(np.abs(picture.offset), 1)
    error, variance = offsets.error(range_m, bearing_of(picture.offset) - sweep.heading_deg)
    bearing = np.angle(picture.offset) + error.imag / range_m
    shown = np.maximum(range_m + error.real, 1) * np.exp(1j * bearing)
    return shown, variance + radar_variance(range_m, sweep.cell_m, sweep.pulse_m, sweep.beam_deg)


def _log_density(distance: Floats, variance: Vectors) -> Floats:
    return np.asarray(log_peak(variance) - (FREEDOM + 2) / 2 * np.log1p(distance / FREEDOM))


def _assign(rows: Integers, columns: Integers, gain: Floats) -> Flags:
    """The edges of the matching with the greatest gain."""
    if not len(rows):
        return np.zeros(0, bool)
    # Each vessel also has a column of its own, for staying alone. A weight of 0 would be no edge.
    alone = np.arange(rows.max() + 1)
    weights = 1 + gain.max() - np.concatenate([gain, np.zeros(len(alone))])
    places = np.concatenate([rows, alone]), np.concatenate([columns, columns.max() + 1 + alone])
    _, chosen = min_weight_full_bipartite_matching(csr_array((weights, places)))
    return np.asarray(chosen[rows] == columns)
