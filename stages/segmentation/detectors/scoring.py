"""The frame of a detector that only scores each cell; the rest is done here."""

from abc import ABC, abstractmethod

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Integers, Singles, Video
from stages.segmentation.denoising import REACH, for_detection
from stages.segmentation.detection import BAND, RUN, Runs, Setup
from stages.segmentation.detectors.bands import (
    OWN_SHARE,
    ROUNDING_SPREAD,
    SATURATED,
    SIGMAS,
    TILE,
    floor_of,
    mean_of_nine,
    spokes_around,
)
from stages.segmentation.detectors.levels import column_means, steadied, typical
from stages.segmentation.detectors.tail import Tail, learn, new_tail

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
        self._zeros, self._centre, self._spread = np.zeros((3, setup.cells), np.float32)
        self._bands = 0

    @abstractmethod
    def score(self, clean: Singles, smooth: Singles) -> Singles:
        """How far each cell stands out, in any unit, but for the first and last `reach` spokes.

        Both arguments are free of interference, and `smooth` is also denoised.
        """

    def typical(self, values: Singles) -> Singles:
        """The level at each range, over a stretch that no ship fills."""
        return typical(values, self._tiles)

    def spread(self, values: Singles, centre: Singles | None = None) -> Singles:
        squares = column_means(values, self._zeros if centre is None else centre, True)
        return np.maximum(np.sqrt(steadied(squares, self._tiles)), self.least_spread / 10)

    def find_runs(self, video: Video, first: int, last: int, earlier: Runs) -> Runs:
        bands = [self._band(video, top, min(BAND, last - top)) for top in range(first, last, BAND)]
        return np.concatenate([earlier, *bands], dtype=RUN)

    def _band(self, video: Video, top: int, height: int) -> Runs:
        clean, smooth = self._denoised(video, top, height)
        own = slice(self.reach, self.reach + height)
        background = self.typical(smooth[own])
        spread = self.spread(smooth[own], background)
        if _has_noise(smooth[own]):
            self._bands += 1
            scores = np.ascontiguousarray(self.score(clean, smooth), np.float32)
            hits = _unusual(scores, self._centre, self._spread, self._bands, self._tiles, self._tail)
            return _runs(hits, clean[own], smooth[own], background, RAISED * spread, top)
        # The radar has thresholded this, which leaves no noise to score against.
        limit = np.median(background + SIGMAS * spread)
        hits = smooth[own] > np.clip(limit, floor_of(self._setup), SATURATED * self._setup.full_scale)
        return _runs(hits, clean[own], smooth[own], self._zeros, self._zeros, top)

    def _denoised(self, video: Video, top: int, height: int) -> tuple[Singles, Singles]:
        name = self._setup.settings.denoising
        margin = 1 if name == "mean" else REACH
        clean = spokes_around(video, top, height, self.reach + margin, self._setup.reject_interference)
        if name != "mean":
            return clean[margin:-margin], for_detection(clean, name)[margin:-margin]
        smooth = np.empty_like(clean[1:-1])
        mean_of_nine(clean, smooth)
        return clean[1:-1], smooth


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
        return _window_means(column_means(values, self._zeros, False), self.windows)

    def ratio(self, smooth: Singles, level: Singles) -> Singles:
        return np.asarray(smooth / np.maximum(level, self.least_spread))


@compiled
def _window_means(columns: Singles, windows: Integers) -> Singles:
    sums = np.zeros(len(columns) + 1)
    for cell in range(len(columns)):
        sums[cell + 1] = sums[cell] + columns[cell]
    means = np.empty(windows.shape[:2], np.float32)
    for side in range(2):
        for cell in range(len(columns)):
            first, last = windows[side, cell, 0], windows[side, cell, REFERENCE - 1]
            if abs(last - first) == REFERENCE - 1:  # unbroken, as all are but near the ends
                total = sums[max(first, last) + 1] - sums[min(first, last)]
            else:
                total = 0.0
                for column in windows[side, cell]:
                    total += columns[column]
            means[side, cell] = total / REFERENCE
    return means


@compiled
def _has_noise(smooth: Singles) -> bool:
    """Whether at least half of the tiles have no empty cell."""
    empty = np.zeros(smooth.shape[1], np.bool_)
    for row in range(len(smooth)):
        for cell in range(len(empty)):
            empty[cell] |= smooth[row, cell] <= 0
    tiles = np.zeros(-(-len(empty) // TILE), np.bool_)
    for cell in range(len(empty)):
        tiles[cell // TILE] |= empty[cell]
    return bool(2 * tiles.sum() <= len(tiles))


@compiled
def _unusual(scores: Singles, centre: Singles, spread: Singles, bands: int, tiles: int, tail: Tail) -> Flags:
    """Bring the scores to one scale at all ranges, and apply the learnt tail. Updates all in place."""
    height, cells = scores.shape
    level = steadied(column_means(scores, np.zeros(cells, np.float32), False), tiles)
    squares = steadied(column_means(scores, level, True), tiles)
    weight, limits, zone = max(FOLLOW, 1 / bands), np.empty(cells, np.float32), 0
    for cell in range(cells):
        here, width = level[cell], max(np.sqrt(squares[cell]), 1e-6)
        if bands > 1:  # a coast must not drag them far
            here = min(max(here, centre[cell] - spread[cell]), centre[cell] + spread[cell])
            width = min(width, 2 * spread[cell])
        centre[cell] += weight * (here - centre[cell])
        spread[cell] += weight * (width - spread[cell])
        zone += cell == tail.edges[zone + 1] * TILE
        limits[cell] = tail.limit[zone]

    hits, sums = np.empty((height, cells), np.bool_), np.zeros(cells, np.float32)
    highest = np.full(cells, -np.inf, np.float32)
    for row in range(height):
        spoke, marks = scores[row], hits[row]
        for cell in range(cells):
            spoke[cell] = score = (spoke[cell] - centre[cell]) / spread[cell]
            marks[cell], highest[cell] = score > limits[cell], max(highest[cell], score)
            sums[cell] += score
    zeros, means = np.zeros((2, len(tail.odd)), np.float32)
    peaks = np.full(len(tail.odd), -np.inf, np.float32)
    for cell in range(cells):
        means[cell // TILE] += sums[cell] / (height * TILE)
        peaks[cell // TILE] = max(peaks[cell // TILE], highest[cell])
    learn(tail, scores, zeros, np.ones(len(zeros), np.float32), means, peaks)
    return hits


@compiled
def _runs(
    hits: Flags, clean: Singles, smooth: Singles, background: Singles, least: Singles, top: int
) -> Runs:
    """Of the hits that stand `least` over the background, and owe enough of that to themselves."""
    runs, count = np.zeros(np.count_nonzero(hits), RUN), 0
    for row in range(len(hits)):
        last_hit = -2
        for cell in range(hits.shape[1]):
            if not hits[row, cell]:
                continue
            level = background[cell]
            excess = smooth[row, cell] - level
            if excess > least[cell] and clean[row, cell] - level > OWN_SHARE * excess:
                if cell != last_hit + 1:
                    runs[count].row, runs[count].start, runs[count].background = top + row, cell, level
                    count += 1
                run, last_hit = runs[count - 1], cell
                # The lowest under the run, so that each of its cells is above it.
                run.stop, run.background = cell + 1, min(run.background, level)
    return runs[:count]
