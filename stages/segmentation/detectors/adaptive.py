"""The default detector: a two-parameter CFAR on tiles, which echoes do not mislead.

Video is worked through in bands of spokes that fit the processor's cache. Each band is cut into
tiles along range, and each tile proposes a threshold from its own mean and spread. The median
of the neighbouring proposals is used, so that a ship does not raise its own threshold, while
the edge of a shower still does. Next to the antenna a tile has neighbours on one side only, so
there it is also compared with the bands before it. The learnt tail then says how far from the
background towards that proposal, or past it, the threshold belongs.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stages.compiled import compiled
from stages.messages import Singles, Video
from stages.segmentation.detection import BAND, CONTEXT, Runs, Setup
from stages.segmentation.detectors.bands import (
    CEILING,
    OWN_SHARE,
    ROUNDING_SPREAD,
    SATURATED,
    SIGMAS,
    TILE,
    floor_of,
    mean_of_nine,
    reject_interference,
    spokes_around,
)
from stages.segmentation.detectors.tail import Tail, learn, new_tail

SOLID = 0.7  # a tile with this share of full scale on average is all echo, and tells nothing of the noise

# For each band, in the memory of the tiles:
FOLLOW = 0.25  # the weight of the new band
FAR_LEAP = 3.0  # farther out only a greater leap is resisted, such as to ships in line along the beam
CREEP = 1.02  # the rise through a leap, so that a lasting one is accepted in the end


class Limits(NamedTuple):
    full_scale: float
    floor: float
    least_spread: float
    longest_cells: float
    reject_interference: bool


class Adaptive:
    def __init__(self, setup: Setup) -> None:
        self.context, self._denoise = CONTEXT, None
        if setup.settings.denoising != "mean":  # which is compiled in
            from stages.segmentation.denoising import REACH, for_detection

            self.context, self._denoise = REACH + 1, partial(for_detection, name=setup.settings.denoising)
        floor, spread = floor_of(setup), ROUNDING_SPREAD * setup.step
        self._limits = Limits(setup.full_scale, floor, spread, setup.longest_cells, setup.reject_interference)
        self._memory = np.full((3, -(-setup.cells // TILE)), np.nan, np.float32)
        self._tail = new_tail(setup.settings.false_alarm_probability, setup.cells)

    def find_runs(self, video: Video, first: int, last: int, earlier: Runs) -> Runs:
        denoised = np.empty((last - first if self._denoise else 0, video.shape[1]), np.float32)
        if self._denoise:
            margin, reject = self.context - 1, self._limits.reject_interference
            for top in range(first, last, BAND):
                clean = spokes_around(video, top, min(BAND, last - top), margin, reject)
                denoised[top - first :][:BAND] = self._denoise(clean)[margin:-margin]
        return _find_runs(video, denoised, first, last, earlier, self._memory, self._tail, self._limits)


@compiled
def _find_runs(
    video: Video,
    denoised: Singles,
    first: int,
    last: int,
    earlier: Runs,
    memory: Singles,
    tail: Tail,
    limits: Limits,
) -> Runs:
    """`denoised` holds rows `first` up to `last`, or is empty for the 3 x 3 mean."""
    cells = video.shape[1]
    clean = np.empty((BAND + 2, cells), video.dtype)
    buffer = np.empty((BAND, cells), np.float32)
    runs, count = earlier.copy(), len(earlier)
    for top in range(first, last, BAND):
        height = min(BAND, last - top)
        reject_interference(video, top - 1, limits.reject_interference, clean)
        smooth = denoised[top - first : top - first + height] if len(denoised) else buffer[:height]
        if len(denoised) == 0:
            mean_of_nine(clean, smooth)
        background, threshold, peak, trough = _propose(_columns(smooth), limits)
        mean = background.copy()
        _median(background, limits.longest_cells)
        reach = _median(threshold, limits.longest_cells)
        _resist_jumps(background, threshold, memory, reach)
        spread = _settle(background, threshold, trough, memory[2], tail, limits)
        learn(tail, smooth, background, spread, mean, peak)
        hot = np.flatnonzero(peak > threshold)
        most = count + len(hot) * height * TILE // 2
        if most > len(runs):
            grown = np.empty(2 * most, runs.dtype)
            for index in range(count):
                grown[index] = runs[index]
            runs = grown
        count = _scan(clean[1:], smooth, hot, background, threshold, top, runs, count)
    return runs[:count]


@compiled
def _columns(smooth: Singles) -> Singles:
    """Each column's mean, mean square, peak and trough."""
    height, cells = smooth.shape
    columns = np.zeros((4, cells), np.float32)
    mean, square, peak, trough = columns[0], columns[1], columns[2], columns[3]
    trough[:] = np.inf
    share = np.float32(1 / height)
    for row in range(0, height, 2):  # in pairs, since the stores take longer than the sums
        spoke, after = smooth[row], smooth[min(row + 1, height - 1)]
        after_share = share * np.float32(row + 1 < height)
        for cell in range(cells):
            a, b = spoke[cell], after[cell]
            mean[cell] = mean[cell] + a * share + b * after_share
            square[cell] = square[cell] + a * a * share + b * b * after_share
            peak[cell], trough[cell] = max(peak[cell], max(a, b)), min(trough[cell], min(a, b))
    return columns


@compiled
def _propose(columns: Singles, limits: Limits) -> tuple[Singles, Singles, Singles, Singles]:
    """Each tile's own background, threshold, peak and trough."""
    cells, full = columns.shape[1], limits.full_scale
    tiles = -(-cells // TILE)
    background, threshold, peak, trough = np.empty((4, tiles), np.float32)
    for tile in range(tiles):
        start = max(0, min(tile * TILE, cells - TILE))  # a short last tile overlaps the one before
        mean, square, high, low = np.float32(0), np.float32(0), np.float32(0), np.float32(np.inf)
        for cell in range(np.uint64(start), np.uint64(min(start + TILE, cells))):
            mean += columns[0, cell]
            square += columns[1, cell]
            high, low = max(high, columns[2, cell]), min(low, columns[3, cell])
        level = mean / min(TILE, cells)
        spread = np.sqrt(np.maximum(square / min(TILE, cells) - level * level, limits.least_spread**2))
        limit = level + SIGMAS * spread
        thresholded = low == 0  # noise leaves no nine cells empty
        if high > SATURATED * full and (thresholded or level > SOLID * full):
            level, limit, low = np.float32(0), limits.floor, np.float32(0)
        elif thresholded:
            limit = min(max(limit, limits.floor), SATURATED * full)
        background[tile], threshold[tile], peak[tile], trough[tile] = level, limit, high, low
    return background, threshold, peak, trough


@compiled
def _settle(
    background: Singles, threshold: Singles, trough: Singles, recent: Singles, tail: Tail, limits: Limits
) -> Singles:
    """Turn the proposals into thresholds. Returns each tile's spread, or 0 where it shows no noise."""
    spreads, zone = np.zeros(len(threshold), np.float32), 0
    for tile in range(len(threshold)):
        zone += tile == tail.edges[zone + 1]
        level = background[tile]
        if trough[tile] > 0 and level > 0:
            spread = max((threshold[tile] - level) / SIGMAS, limits.least_spread)
            # Steadied by earlier bands: a spread that is low by chance would give most false alarms.
            if spread / 2 < recent[tile] < 2 * spread:
                recent[tile] += FOLLOW * (spread - recent[tile])
            else:
                recent[tile] = spread
            spreads[tile] = max(recent[tile], 0.75 * spread)
            threshold[tile] = level + tail.limit[zone] * spreads[tile]
        threshold[tile] = min(threshold[tile], CEILING * limits.full_scale)
    return spreads


@compiled
def _median(values: Singles, longest_cells: float) -> int:
    """Medians of three, ever wider apart: near enough to a running median, and free of branches.

    Works in place, and returns the widest step, which is also the longest bump that it removes.
    """
    size, step = len(values), 1
    widest = max(3, min(int(longest_cells / TILE) + 2, size // 2))
    while True:
        # The near end repeats, so that clutter can keep rising towards the antenna.
        padded = np.zeros(size + 2 * step, np.float32)
        for index in range(size + step):
            padded[index] = values[max(index - step, 0)]
        for index in range(max(size - step, 2 * step), size):  # the far end looks back twice as far
            padded[index + 2 * step] = values[index - 2 * step]
        here, farther = padded[step:], padded[2 * step :]
        for index in range(size):
            a, b = padded[index], farther[index]
            values[index] = max(min(a, b), min(max(a, b), here[index]))
        if step == widest:
            return step
        step = min(3 * step, widest)


@compiled
def _resist_jumps(background: Singles, threshold: Singles, memory: Singles, near: int) -> None:
    """Clutter changes slowly with bearing. Where a tile's threshold leaps, keep the one before."""
    for tile in range(len(threshold)):
        level, limit = memory[0, tile], memory[1, tile]
        if np.isnan(limit):
            memory[0, tile], memory[1, tile] = background[tile], threshold[tile]
        elif threshold[tile] > limit + (limit - level) * (1 if tile < near else FAR_LEAP):
            background[tile], threshold[tile] = level, limit + (limit - level) / 3
            memory[0, tile], memory[1, tile] = CREEP * level, CREEP * limit
        else:
            memory[0, tile] += FOLLOW * (background[tile] - level)
            memory[1, tile] += FOLLOW * (threshold[tile] - limit)


@compiled
def _scan(
    clean: Video,
    smooth: Singles,
    hot: NDArray[np.intp],
    background: Singles,
    threshold: Singles,
    top: int,
    runs: Runs,
    count: int,
) -> int:
    """Append one band's runs, and return the new count."""
    height, cells = smooth.shape
    for row in range(height):
        last_hit = -2
        for tile in hot:
            level, limit = background[tile], threshold[tile]
            start, stop = np.uint64(tile * TILE), np.uint64(min((tile + 1) * TILE, cells))
            for place in range(start, stop):
                value, cell = smooth[row, place], int(np.int64(place))
                if value > limit and clean[row, place] - level > OWN_SHARE * (value - level) > 0:
                    if cell != last_hit + 1:
                        run = runs[count]
                        run.row, run.start, run.background, run.oversize = top + row, cell, level, False
                        count += 1
                    runs[count - 1].stop = cell + 1
                    last_hit = cell
    return count
