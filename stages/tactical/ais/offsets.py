"""The radar's misalignment, from where its echoes lie against the places that AIS reports.

No echo has to be known for a vessel's own. Each one near her may be hers, or none, as in probabilistic data
association. A search over bearing and range finds the likeliest misalignment, and expectation-maximisation
refines it. The looks at one vessel share most of their error, so together they count as one.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, softmax

from stages.messages import Flags, Floats, Integers
from stages.tactical.ais.errors import Vectors, log_peak, points, squared_distance

# The corrections: degrees to add, metres to add, a share of the range to add, and metres to move the antenna.
BEARING, RANGE, SCALE, FORWARD, STARBOARD = range(5)
PRIOR = np.array([5.0, 100.0, 0.015])  # standard errors, of a radar that is misaligned
USUAL = np.array([2.0, 25.0, 0.005, 15.0, 15.0])  # and of any radar, before it is measured

WINDOW_DEG, WINDOW_M, WINDOW_SHARE = 12.0, 250.0, 0.03  # around a vessel, where her echo is looked for
SEEN_SHARE = 0.5  # of reported vessels, those that give an echo and tell the truth
LEAST_ODDS = 30.0  # that echoes and reports agree by more than chance
MOST_DOUBT_DEG = 1.0
LEAST_VESSELS = 3  # so that one who lies is outvoted
MODEL_VESSELS = 3.0  # beside the scatter between vessels, the error model counts for this many
APART_M = 150.0  # vessels that lie closer would all claim one echo
MEMORY_S = 600.0
LOOKS, MOST_AT_ONCE, MOST_VESSELS, ROUNDS = 12, 60, 200, 5

_AXES = np.linspace(-11, 11, 45), np.linspace(-200, 200, 17), np.linspace(-0.025, 0.025, 5)
_GRID = np.stack(np.meshgrid(*_AXES, indexing="ij"), axis=-1).reshape(len(_AXES[0]), -1, 3)
# Most radars are nearly aligned, so a large error needs more vessels to prove it.
_LOG_PRIOR = np.log(
    sum(softmax(-0.5 * np.square(_GRID / each).sum(axis=-1)) / 2 for each in (PRIOR, USUAL[:FORWARD]))
)
# What the search does not resolve.
_COARSE = np.diag(np.square([*((axis[1] - axis[0]) / 3 for axis in _AXES), *USUAL[FORWARD:]]))


class Offsets(NamedTuple):
    mean: Floats = np.zeros(len(USUAL))
    covariance: Floats = np.diag(USUAL**2)
    vessels: int = 0  # that it rests on

    def error(self, range_m: Floats, angle_deg: Floats) -> tuple[Vectors, Vectors]:
        """Radar less AIS at these places, as the misalignment makes it, and its variance."""
        effect = effects(range_m, angle_deg)
        return -effect @ self.mean, _variance(effect, self.covariance)

    def proven(self) -> Floats:
        """The corrections of bearing, range and scale, each times the probability that it is needed at all.

        So an aligned radar is left alone (the spike and slab of Mitchell and Beauchamp 1988).
        """
        needed = []
        for rows in ([BEARING], [RANGE, SCALE]):
            mean, covariance = self.mean[rows], self.covariance[np.ix_(rows, rows)]
            narrowing = np.linalg.slogdet(covariance)[1] / 2 - np.log(PRIOR[rows]).sum()
            needed += [expit(mean @ np.linalg.solve(covariance, mean) / 2 + narrowing)] * len(rows)
        return np.asarray(self.mean[:FORWARD] * needed)


class Looks(NamedTuple):
    """A row for each echo near a vessel, in one turn. A vessel's rows are together."""

    mmsi: Integers
    range_m: Floats  # hers
    angle_deg: Floats  # from the bow; NaN if unknown
    error: Vectors
    variance: Vectors
    odds: Floats  # that it is hers, from all but its place


def effects(range_m: Floats, angle_deg: Floats) -> Vectors:
    """What a unit of each correction adds to the error at each place."""
    ahead = np.where(np.isnan(angle_deg), 0, np.exp(-1j * np.radians(angle_deg)))
    return np.stack([1j * np.radians(range_m), np.ones_like(range_m), range_m, ahead, 1j * ahead], axis=-1)


def window_m(range_m: Floats) -> Vectors:
    """Half of it."""
    return np.asarray(WINDOW_M * (1 + 0.4j) + range_m * complex(WINDOW_SHARE, math.radians(WINDOW_DEG)))


def in_window(error: Vectors, range_m: Floats) -> Flags:
    window = window_m(range_m)
    return np.asarray((abs(error.real) < window.real) & (abs(error.imag) < window.imag))


def fit_to_look_at(offset: Vectors, variance: Vectors, has_echo: Flags) -> Integers:
    """The rows of the vessels that tell most: those that lie apart, and whose echoes' places are surest."""
    rows = np.flatnonzero(has_echo)
    rows = rows[KDTree(points(offset)).query(points(offset[rows]), [2])[0][:, 0] > APART_M]
    return np.asarray(rows[abs(variance[rows]).argsort(kind="stable")[:MOST_AT_ONCE]])


class _Witness(NamedTuple):
    time_s: float
    looks: tuple[Vectors, ...]  # a row an echo: error, variance, odds over the window's density, effects
    evidence: Floats  # the running mean of the log odds, at each point of the grid


class Estimator:
    def __init__(self) -> None:
        self._vessels: dict[int, _Witness] = {}  # by MMSI, the longest unseen first
        self._found_deg = math.nan

    def add(self, time_s: float, looks: Looks) -> None:
        effect, window = effects(looks.range_m, looks.angle_deg), window_m(looks.range_m)
        _, first, vessel = np.unique(looks.mmsi, return_index=True, return_inverse=True)
        share = looks.odds / np.maximum(np.bincount(vessel, looks.odds), 1)[vessel]
        odds = SEEN_SHARE / (1 - SEEN_SHARE) * share * 4 * window.real * window.imag
        echoes = np.column_stack([looks.error, looks.variance, odds, effect])

        coarse = looks.variance + _variance(effect, _COARSE)
        across = looks.error.imag[:, None] + np.outer(effect[:, BEARING].imag, _AXES[BEARING])
        along = looks.error.real[:, None] + effect[:, :FORWARD].real @ _GRID[0].T
        by_deg = np.exp(log_peak(coarse)[:, None] - across**2 / coarse.imag[:, None] / 2) * odds[:, None]
        by_m = np.exp(-(along**2) / coarse.real[:, None] / 2)
        for mmsi, start, count in zip(looks.mmsi[first].tolist(), first, np.bincount(vessel), strict=True):
            rows = slice(start, start + count)
            evidence = np.log(1 - SEEN_SHARE + (1 - SEEN_SHARE) * by_deg[rows].T @ by_m[rows])
            before = self._vessels.pop(mmsi, _Witness(time_s, (), evidence))
            kept = (*before.looks, echoes[rows].copy())[-LOOKS:]
            self._vessels[mmsi] = _Witness(
                time_s, kept, before.evidence + (evidence - before.evidence) / len(kept)
            )
        recent = [each for each in self._vessels.items() if abs(time_s - each[1].time_s) < MEMORY_S]
        self._vessels = dict(recent[-MOST_VESSELS:])

    def estimate(self, antenna_m: float = USUAL[FORWARD]) -> Offsets | None:
        """None while it is in doubt. `antenna_m` is by how much the antenna's place may be wrong."""
        vessels = list(self._vessels.values())
        start = _search(vessels, self._found_deg) if len(vessels) >= LEAST_VESSELS else None
        if start is None:
            return None
        if found := _refine(vessels, start, np.diag(np.append(PRIOR, [antenna_m] * 2) ** -2)):
            self._found_deg = found.mean[BEARING]
        return found


def _search(vessels: list[_Witness], found_deg: float) -> Floats | None:
    """The best point of the grid, if it is clear. What was found before need not be proved again."""
    log_odds = sum((each.evidence for each in vessels), _LOG_PRIOR)
    best = np.unravel_index(log_odds.argmax(), log_odds.shape)
    weights = np.exp(log_odds - log_odds[best]).sum(axis=1)
    doubt_deg = math.sqrt(np.average((_AXES[BEARING] - _GRID[best][BEARING]) ** 2, weights=weights))
    is_proved = log_odds[best] + math.log(weights.sum()) > math.log(LEAST_ODDS) and doubt_deg < MOST_DOUBT_DEG
    if not (is_proved or abs(_GRID[best][BEARING] - found_deg) < MOST_DOUBT_DEG):
        return None
    return np.append(_GRID[best], [0, 0])


def _refine(vessels: list[_Witness], mean: Floats, prior: Floats) -> Offsets | None:
    looks = [look for each in vessels for look in each.looks]
    counts, echoes = np.array([len(each.looks) for each in vessels]), np.concatenate(looks)
    look = np.repeat(np.arange(len(looks)), [len(each) for each in looks])
    vessel = np.repeat(np.arange(len(vessels)), counts)[look]
    firsts = np.flatnonzero(np.diff(vessel, prepend=-1))
    error, variance, odds, effect = echoes[:, 0], echoes[:, 1], echoes[:, 2].real, echoes[:, 3:]
    # Each echo is two measurements, scaled to unit variance.
    sigma = np.sqrt([variance.real, variance.imag])
    design, measured = (
        np.array([effect.real, effect.imag]) / sigma[..., None],
        [error.real, error.imag] / -sigma,
    )

    covariance = _COARSE
    for _ in range(ROUNDS):
        spread = variance + _variance(effect, covariance)
        hers = odds * np.exp(log_peak(spread) - squared_distance(error + effect @ mean, spread) / 2)
        weight = hers / (1 + np.bincount(look, hers))[look] / counts[vessel]
        weighted = design * weight[:, None]
        covariance = np.linalg.inv(prior + np.tensordot(weighted, design, ([0, 1], [0, 1])))
        mean = covariance @ np.tensordot(measured, weighted)
    if (count := int(np.sum(np.bincount(vessel, weight) > 0.5))) < LEAST_VESSELS:
        return None

    # The jackknife: how far the estimate moves without each vessel. What rests on one alone stays in doubt.
    information = np.add.reduceat(np.einsum("aei,aej->eij", weighted, design), firsts)
    pull = np.add.reduceat(np.einsum("aei,ae->ei", weighted, measured - design @ mean), firsts)
    total = information.sum(axis=0)
    moves = np.linalg.solve(prior + total - information, pull[..., None])[..., 0]
    modelled = covariance @ (prior + total * MODEL_VESSELS / (MODEL_VESSELS + count)) @ covariance
    return Offsets(mean, modelled + moves.T @ moves, count)


def _variance(effect: Vectors, covariance: Floats) -> Vectors:
    along, across = (((part @ covariance) * part).sum(axis=-1) for part in (effect.real, effect.imag))
    return np.asarray(along + 1j * across)
