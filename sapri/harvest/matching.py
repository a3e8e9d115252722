"""Which echoes belong to one vessel beyond doubt, on a radar that may be misaligned."""

from typing import NamedTuple

import numpy as np

from sapri.harvest.pairs import Pairs
from stages.messages import Flags, Floats, Integers

MOST_DEG, MOST_M = 10.0, 200.0  # the misalignment that is searched
GRID_DEG, GRID_M = np.linspace(-MOST_DEG, MOST_DEG, 101), np.linspace(-MOST_M, MOST_M, 81)
WINDOW_DEG, WINDOW_M = MOST_DEG + 2, MOST_M + 100
SEEN_SHARE = 0.7  # of reported vessels, those that give an echo
MEMORY_TURNS, MEMORY_S, MOST_WITNESSES = 20, 600.0, 500
LEAST_ODDS = 30.0  # that echoes and reports agree by more than chance
MOST_DOUBT_DEG, MOST_DOUBT_M = 1.0, 40.0
GATE, RIVAL_GATE = 2.0, 4.0  # standard deviations
MOST_CHANCE = 0.9  # unrelated echoes to be expected within the rivals' gate
LONGEST_SHARE = 1.5  # of the vessel's length; a longer echo holds something else too

# Most radars are nearly aligned, so a large error needs more vessels to prove it.
_NEAR = np.exp(-0.5 * ((GRID_DEG[:, None] / 1.0) ** 2 + (GRID_M / 30) ** 2))
LOG_PRIOR = np.log(0.5 * _NEAR / _NEAR.sum() + 0.5 / _NEAR.size)


class Shift(NamedTuple):
    error_deg: float
    error_m: float


class _Witness(NamedTuple):
    time_s: float
    turns: int
    evidence: Floats  # the log odds of each misalignment


class ShiftFinder:
    """Finds the misalignment that lays most vessels on echoes. Each vessel has one vote."""

    def __init__(self) -> None:
        self._witnesses: dict[int, _Witness] = {}

    def update(self, pairs: Pairs) -> Shift | None:
        """None while it is in doubt."""
        now_s = pairs.picture.time_s
        near = pairs.within(0, 0, WINDOW_DEG, WINDOW_M) & pairs.is_whole & pairs.is_of_turn
        for row in np.flatnonzero(pairs.is_fresh & near.any(axis=1)):
            columns, mmsi = np.flatnonzero(near[row]), pairs.picture.vessels[row].mmsi
            by_deg = _density(GRID_DEG, pairs.error_deg[row, columns], pairs.sigma_deg[row, columns])
            by_m = _density(GRID_M, pairs.error_m[row, columns], pairs.sigma_m[row, columns])
            odds = by_deg.T @ by_m * (4 * WINDOW_DEG * WINDOW_M / len(columns))
            evidence = np.log(1 - SEEN_SHARE + SEEN_SHARE * odds)
            before = self._witnesses.pop(mmsi, _Witness(now_s, 0, evidence))
            turns = min(before.turns + 1, MEMORY_TURNS)
            self._witnesses[mmsi] = _Witness(
                now_s, turns, before.evidence + (evidence - before.evidence) / turns
            )
        recent = [item for item in self._witnesses.items() if abs(now_s - item[1].time_s) < MEMORY_S]
        self._witnesses = dict(recent[-MOST_WITNESSES:])

        log_odds = sum((each.evidence for each in self._witnesses.values()), LOG_PRIOR)
        weights = np.exp(log_odds - log_odds.max())
        if log_odds.max() + np.log(weights.sum()) < np.log(LEAST_ODDS):
            return None
        error_deg, doubt_deg = _moments(GRID_DEG, weights.sum(axis=1))
        error_m, doubt_m = _moments(GRID_M, weights.sum(axis=0))
        return Shift(error_deg, error_m) if doubt_deg < MOST_DOUBT_DEG and doubt_m < MOST_DOUBT_M else None


def sure_matches(pairs: Pairs, shift: Shift) -> tuple[Integers, Integers]:
    """Rows and columns of the pairs in which neither the vessel nor the echo has another candidate."""
    plots = pairs.plots
    off_deg, off_m = abs(pairs.error_deg - shift.error_deg), abs(pairs.error_m - shift.error_m)
    distance = np.hypot(off_deg / pairs.sigma_deg, off_m / pairs.sigma_m)
    touches = pairs.within(*shift, plots.width_deg / 2 + pairs.sigma_deg, plots.depth_m / 2 + pairs.sigma_m)
    rivals = distance < RIVAL_GATE

    sure = (distance < GATE) & pairs.is_fresh[:, None] & pairs.is_whole & pairs.is_of_turn
    sure &= (rivals | touches).sum(axis=0) == 1
    longest_m = LONGEST_SHARE * pairs.picture.length_m[:, None]
    # The learned pulse length can be far too long among few echoes, so depth is judged by the other vessels'.
    usual_m = np.median(plots.depth_m[sure.any(axis=0)]) if sure.any() else 0.0
    sure &= ~((plots.length_m > longest_m + pairs.blur_m / 2) | (plots.depth_m > longest_m + 1.5 * usual_m))
    sure &= ~(pairs.is_still & (touches & plots.land).any(axis=1))[:, None]  # alongside a quay
    around = pairs.within(*shift, WINDOW_DEG, WINDOW_M)
    rows, columns = np.nonzero(sure)
    same_pass = abs(pairs.turns - pairs.turns[columns, None]) < 0.5
    gate_share = np.pi * RIVAL_GATE**2 * (pairs.sigma_deg * pairs.sigma_m)[sure] / (4 * WINDOW_DEG * WINDOW_M)
    chance = ((around[rows] & same_pass).sum(axis=1) - 1) * gate_share
    alone = ((rivals[rows] & same_pass).sum(axis=1) == 1) & (chance < MOST_CHANCE)
    return rows[alone], columns[alone]


def may_belong(pairs: Pairs, shift: Shift | None) -> Flags:
    """The pairs that cannot be ruled out."""
    if shift is None:
        return pairs.within(0, 0, WINDOW_DEG, WINDOW_M)
    off_deg = pairs.plots.width_deg / 2 + RIVAL_GATE * pairs.sigma_deg
    return pairs.within(*shift, off_deg, pairs.plots.depth_m / 2 + RIVAL_GATE * pairs.sigma_m)


def _density(grid: Floats, means: Floats, sigmas: Floats) -> Floats:
    scaled = (grid - means[:, None]) / sigmas[:, None]
    return np.asarray(np.exp(-0.5 * scaled**2) / (np.sqrt(2 * np.pi) * sigmas[:, None]))


def _moments(grid: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(grid, weights=weights))
    return mean, float(np.sqrt(np.average((grid - mean) ** 2, weights=weights)))
