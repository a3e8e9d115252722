"""The radar's misalignment, from where its echoes lie against the places that AIS reports.

No echo has to be known for a vessel's own. Each one near her may be hers, or none, as in probabilistic data
association. A search over bearing and range finds the likeliest misalignment, and expectation-maximisation
refines it. The looks at one vessel share most of their error, so together they count as one.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from stages.messages import Flags, Floats, Integers
from stages.tactical.ais.errors import Vectors, log_peak, points, squared_distance

# The corrections: degrees to add, metres to add, a share of the range to add, and metres to move the antenna.
BEARING, RANGE, SCALE, FORWARD, STARBOARD = range(5)
PRIOR = np.array([5.0, 100.0, 0.01])  # standard errors, of a radar that is misaligned
USUAL = np.array([2.0, 25.0, 0.005, 15.0, 15.0])  # and of any radar, before it is measured

WINDOW_DEG, WINDOW_M = 12.0, 300.0  # around a vessel, where her echo is looked for
GRID_DEG, GRID_M = np.linspace(-11, 11, 45), np.linspace(-200, 200, 21)
SEEN_SHARE = 0.5  # of reported vessels, those that give an echo and tell the truth
LEAST_ODDS = 30.0  # that echoes and reports agree by more than chance
MOST_DOUBT_DEG = 1.0
LEAST_VESSELS = 3  # so that one who lies is outvoted
MODEL_VESSELS = 3.0  # beside the scatter between vessels, the error model counts for this many
APART_M = 150.0  # vessels that lie closer would all claim one echo
MEMORY_S = 600.0
LOOKS, MOST_AT_ONCE, MOST_VESSELS, ROUNDS = 12, 60, 200, 5

# Most radars are nearly aligned, so a large error needs more vessels to prove it.
_NEAR = np.exp(-0.5 * ((GRID_DEG[:, None] / USUAL[BEARING]) ** 2 + (GRID_M / USUAL[RANGE]) ** 2))
_LOG_PRIOR = np.log(0.5 * _NEAR / _NEAR.sum() + 0.5 / _NEAR.size)
# What the search does not resolve.
_COARSE = np.diag(np.square([np.diff(GRID_DEG)[0] / 3, np.diff(GRID_M)[0] / 3, *USUAL[SCALE:]]))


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
        return self.mean[:FORWARD] * needed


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
    return np.asarray(WINDOW_M + 1j * (np.radians(WINDOW_DEG) * range_m + WINDOW_M / 3))


def in_window(error: Vectors, range_m: Floats) -> Flags:
    return np.asarray((abs(error.real) < WINDOW_M) & (abs(error.imag) < window_m(range_m).imag))


def fit_to_look_at(offset: Vectors, variance: Vectors, has_echo: Flags) -> Integers:
    """The rows of the vessels that tell most: those that lie apart, and whose echoes' places are surest."""
    rows = np.flatnonzero(has_echo)
    rows = rows[KDTree(points(offset)).query(points(offset[rows]), [2])[0][:, 0] > APART_M]
    return rows[abs(variance[rows]).argsort(kind="stable")[:MOST_AT_ONCE]]


class _Look(NamedTuple):
    time_s: float
    echoes: Vectors  # a row each: error, variance, odds against the window's density, and the effects
    evidence: Floats  # the log odds of each point of the grid


class Estimator:
    def __init__(self) -> None:
        self._looks: dict[int, deque[_Look]] = {}  # by MMSI, the longest unseen first

    def add(self, time_s: float, looks: Looks) -> None:
        effect, window = effects(looks.range_m, looks.angle_deg), window_m(looks.range_m)
        _, first, vessel = np.unique(looks.mmsi, return_index=True, return_inverse=True)
        share = looks.odds / np.maximum(np.bincount(vessel, looks.odds), 1)[vessel]
        odds = SEEN_SHARE / (1 - SEEN_SHARE) * share * 4 * window.real * window.imag
        echoes = np.column_stack([looks.error, looks.variance, odds, effect])

        coarse = looks.variance + _variance(effect, _COARSE)
        across = looks.error.imag[:, None] + np.outer(effect[:, BEARING].imag, GRID_DEG)
        by_deg = np.exp(-0.5 * across**2 / coarse.imag[:, None]) * (odds * np.exp(log_peak(coarse)))[:, None]
        by_m = np.exp(-0.5 * (looks.error.real[:, None] + GRID_M) ** 2 / coarse.real[:, None])
        for mmsi, start, count in zip(looks.mmsi[first].tolist(), first, np.bincount(vessel), strict=True):
            rows = slice(start, start + count)
            evidence = np.log1p(by_deg[rows].T @ by_m[rows]) + math.log(1 - SEEN_SHARE)
            self._looks[mmsi] = self._looks.pop(mmsi, deque(maxlen=LOOKS))
            self._looks[mmsi].append(_Look(time_s, echoes[rows].copy(), evidence))
        recent = [each for each in self._looks.items() if abs(time_s - each[1][-1].time_s) < MEMORY_S]
        self._looks = dict(recent[-MOST_VESSELS:])

    def estimate(self, antenna_m: float = USUAL[FORWARD]) -> Offsets | None:
        """None while it is in doubt. `antenna_m` is by how much the antenna's place may be wrong."""
        vessels = list(self._looks.values())
        start = _search(vessels) if len(vessels) >= LEAST_VESSELS else None
        return (
            None
            if start is None
            else _refine(vessels, start, np.diag(np.append(PRIOR, [antenna_m] * 2) ** -2))
        )


def _search(vessels: list[deque[_Look]]) -> Floats | None:
    log_odds = sum((sum(look.evidence for look in each) / len(each) for each in vessels), _LOG_PRIOR)
    best = np.unravel_index(log_odds.argmax(), log_odds.shape)
    weights = np.exp(log_odds - log_odds[best]).sum(axis=1)
    doubt_deg = math.sqrt(np.average((GRID_DEG - GRID_DEG[best[0]]) ** 2, weights=weights))
    if log_odds[best] + math.log(weights.sum()) < math.log(LEAST_ODDS) or doubt_deg > MOST_DOUBT_DEG:
        return None
    return np.array([GRID_DEG[best[0]], GRID_M[best[1]], 0, 0, 0])


def _refine(vessels: list[deque[_Look]], mean: Floats, prior: Floats) -> Offsets | None:
    looks = [look.echoes for each in vessels for look in each]
    counts, echoes = np.array([len(each) for each in vessels]), np.concatenate(looks)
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
