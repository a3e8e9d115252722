"""The frame of a detector that is written in numpy: it scores each cell, and the rest is done here."""

from abc import ABC, abstractmethod

import numpy as np

from stages.messages import Flags, Singles, Video
from stages.segmentation.denoising import REACH, for_detection, typical
from stages.segmentation.detection import BAND, RUN, Runs, Setup, runs_of
from stages.segmentation.detectors.bands import (
    OWN_SHARE,
    ROUNDING_SPREAD,
    SATURATED,
    SIGMAS,
    TILE,
    floor_of,
    spokes_around,
)
from stages.segmentation.detectors.tail import learn, new_tail

FOLLOW = 0.05  # the weight of a band in the scores' usual centre and spread, once settled
RAISED = 2.5  # spreads that a cell must have, or a wide filter would take the noise beside an echo for it
REFERENCE = 24  # cells in each of the two windows, which lie beyond a guard as long as a ship


class Scoring(ABC):
    reach = 0  # spokes that `score` looks at on each side of a cell

    def __init__(self, setup: Setup) -> None:
        self.context = self.reach + REACH + 1
        self.least_spread = ROUNDING_SPREAD * setup.step
        self._setup = setup
        self._tiles = 2 * int(np.clip(setup.longest_cells / TILE + 1, 4, 64)) + 1
        self._tail = new_tail(setup.settings.false_alarm_probability, setup.cells)
        self._starts = np.arange(0, setup.cells, TILE)
        self._centre, self._spread = np.zeros((2, setup.cells), np.float32)
        self._bands = 0

    @abstractmethod
    def score(self, clean: Singles, smooth: Singles) -> Singles:
        """How far each cell stands out, in any unit, but for the first and last `reach` spokes.

        Both arguments are free of interference, and `smooth` is also denoised.
        """

    def typical(self, values: Singles) -> Singles:
        """The level at each range, over a stretch that no ship fills."""
        return typical(values, self._tiles)

    def spread(self, deviations: Singles) -> Singles:
        return np.maximum(np.sqrt(self.typical(deviations * deviations)), self.least_spread / 10)

    def find_runs(self, video: Video, first: int, last: int, earlier: Runs) -> Runs:
        bands = [self._band(video, top, min(BAND, last - top)) for top in range(first, last, BAND)]
        return np.concatenate([earlier, *bands], dtype=RUN)

    def _band(self, video: Video, top: int, height: int) -> Runs:
        clean = spokes_around(video, top, height, self.reach + REACH, self._setup.reject_interference)
        smooth = for_detection(clean, self._setup.settings.denoising)
        clean, smooth = clean[REACH:-REACH], smooth[REACH:-REACH]
        own = slice(self.reach, self.reach + height)
        background = self.typical(smooth[own])
        excess = smooth[own] - background
        if np.median(np.minimum.reduceat(smooth[own].min(axis=0), self._starts)) > 0:
            hits = self._unusual(self.score(clean, smooth))
            hits &= excess > RAISED * self.spread(excess)
        else:  # the radar has thresholded this, which leaves no noise to score against
            limit = np.median(background + SIGMAS * self.spread(excess))
            hits = smooth[own] > np.clip(limit, floor_of(self._setup), SATURATED * self._setup.full_scale)
            background, excess = np.zeros_like(background), smooth[own]
        hits &= (excess > 0) & (clean[own] - background > OWN_SHARE * excess)
        runs = runs_of(hits)
        runs["row"] += top
        edges = np.column_stack((runs["start"], runs["stop"])).ravel()
        # The lowest under the run, so that each of its cells is above it.
        runs["background"] = np.minimum.reduceat(np.append(background, 0), edges)[::2]
        return runs

    def _unusual(self, scores: Singles) -> Flags:
        """Bring the scores to one scale at all ranges, and apply the learnt tail."""
        centre = self.typical(scores)
        spread = np.maximum(np.sqrt(self.typical((scores - centre) ** 2)), 1e-6)
        if self._bands:  # a coast must not drag them far
            centre = np.clip(centre, self._centre - self._spread, self._centre + self._spread)
            spread = np.minimum(spread, 2 * self._spread)
        self._bands += 1
        weight = max(FOLLOW, 1 / self._bands)
        self._centre += weight * (centre - self._centre)
        self._spread += weight * (spread - self._spread)
        scores = np.ascontiguousarray((scores - self._centre) / self._spread, np.float32)

        tail, cells = self._tail, scores.shape[1]
        hits: Flags = scores > np.repeat(tail.limit, np.diff(tail.edges) * TILE)[:cells]
        means = np.asarray(np.add.reduceat(scores.mean(axis=0), self._starts) / TILE, np.float32)
        peaks = np.maximum.reduceat(scores.max(axis=0), self._starts)
        learn(tail, scores, np.zeros_like(means), np.ones_like(means), means, peaks)
        return hits


class Windowed(Scoring):
    """A classical CFAR, which compares a cell with a nearer and a farther window of its band."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        guard = int(np.clip(setup.longest_cells, 4, max(setup.cells // 8, 4)))
        cell, offsets = np.arange(setup.cells)[:, None], guard + 1 + np.arange(REFERENCE)
        near, far = cell - offsets, cell + offsets
        # At the antenna, the cells that there are; at the far end, the near window twice.
        self.windows = np.stack((abs(near), np.where(far < setup.cells, far, near)))
        self.windows = self.windows.clip(0, setup.cells - 1)  # 2 x cells x REFERENCE

    def means(self, values: Singles) -> Singles:
        """Of each cell's nearer and farther window."""
        return np.asarray(values.mean(axis=0)[self.windows].mean(axis=2))

    def ratio(self, smooth: Singles, level: Singles) -> Singles:
        return np.asarray(smooth / np.maximum(level, self.least_spread))
