"""Denoising and CFAR: from video to the runs of cells that stand out from their surroundings.

Video is worked through in bands of spokes that fit the processor's cache. Each band is cut into
tiles along range, and each tile proposes a threshold from its own mean and spread. The median
of the neighbouring proposals is used, so that a ship does not raise its own threshold, while
the edge of a shower still does. Next to the antenna a tile has neighbours on one side only, so
there it is also compared with the bands before it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stages.compiled import compiled
from stages.messages import Singles, Video
from stages.segmentation.detection import BAND, CONTEXT, Runs, Setup

TILE = 16  # cells
ROUNDING_SPREAD = 0.15  # the least spread that smoothed whole numbers can show

# As shares of full scale:
FLOOR = 0.1  # the weakest echo in video that the radar has already thresholded
SATURATED = 0.8  # no threshold is higher
SOLID = 0.7  # a tile this bright on average is all echo, and tells nothing of the noise

# For each band, in the memory of the tiles next to the antenna:
FOLLOW = 0.25  # the weight of the new band
CREEP = 1.02  # the rise through a leap, so that a lasting one is accepted in the end


class Limits(NamedTuple):
    full_scale: float
    least_spread: float
    sigmas: float
    longest_cells: float  # of an echo that must not mask itself
    reject_interference: bool


class Adaptive:
    context = CONTEXT

    def __init__(self, setup: Setup) -> None:
        reject = setup.settings.reject_interference and not setup.image
        sigmas = float(setup.settings.threshold_sigmas)
        spread = ROUNDING_SPREAD * setup.step
        self._limits = Limits(setup.full_scale, spread, sigmas, setup.longest_cells, reject)
        self._memory = new_memory(setup.cells)

    def find_runs(self, video: Video, first: int, last: int, earlier: Runs) -> Runs:
        return find_runs(video, first, last, earlier, self._memory, self._limits)


def new_memory(cells: int) -> Singles:
    """Each tile's background and threshold in recent bands."""
    return np.full((2, -(-cells // TILE)), np.nan, np.float32)


@compiled
def find_runs(video: Video, first: int, last: int, earlier: Runs, memory: Singles, detector: Limits) -> Runs:
    """The `earlier` runs, then those in rows `first` up to `last`, by row and then by range."""
    cells = video.shape[1]
    clean = np.empty((BAND + 2, cells), video.dtype)
    smooth = np.empty((BAND, cells), np.float32)
    runs, count = earlier.copy(), len(earlier)
    for top in range(first, last, BAND):
        height = min(BAND, last - top)
        _reject_interference(video, top - 1, detector.reject_interference, clean)
        background, threshold, peak = _propose(_smooth(clean, smooth[:height]), detector)
        _median(background, detector.longest_cells)
        reach = _median(threshold, detector.longest_cells)
        _resist_jumps(background[:reach], threshold[:reach], memory)
        hot = np.flatnonzero(peak > threshold)
        most = count + len(hot) * height * TILE // 2
        if most > len(runs):
            grown = np.empty(2 * most, runs.dtype)
            grown[:count] = runs[:count]
            runs = grown
        for row in range(height):
            count = _scan(clean[row + 1], smooth[row], hot, background, threshold, top + row, runs, count)
    return runs[:count]


@compiled
def _reject_interference(video: Video, top: int, reject: bool, clean: Video) -> None:
    """Cut each cell down to its brighter neighbour in bearing: another radar's pulse hits one spoke."""
    for index in range(len(clean)):
        row = _reflect(top + index, len(video))
        spoke, out = video[row], clean[index]
        before = video[_reflect(row - 1, len(video))] if reject else spoke
        after = video[_reflect(row + 1, len(video))]
        for cell in range(len(spoke)):
            out[cell] = min(spoke[cell], max(before[cell], after[cell]))


@compiled
def _smooth(clean: Video, smooth: Singles) -> Singles:
    """Fill `smooth` with 3 x 3 means. Returns each column's mean, mean square, peak and trough."""
    height, cells = smooth.shape
    across = np.empty(cells + 2, np.float32)
    columns = np.zeros((4, cells), np.float32)
    mean, square, peak, trough = columns[0], columns[1], columns[2], columns[3]
    trough[:] = np.inf
    middle, farther, share = across[1:], across[2:], np.float32(1 / height)
    for row in range(height):
        before, spoke, after, out = clean[row], clean[row + 1], clean[row + 2], smooth[row]
        for cell in range(cells):
            middle[cell] = np.float32(before[cell]) + np.float32(spoke[cell]) + np.float32(after[cell])
        across[0], across[-1] = across[min(2, cells)], across[max(cells - 1, 1)]
        for cell in range(cells):
            value = (across[cell] + middle[cell] + farther[cell]) * np.float32(1 / 9)
            out[cell] = value
            mean[cell] += value * share
            square[cell] += value * value * share
        for cell in range(cells):
            peak[cell], trough[cell] = max(peak[cell], out[cell]), min(trough[cell], out[cell])
    return columns


@compiled
def _propose(columns: Singles, detector: Limits) -> tuple[Singles, Singles, Singles]:
    """Each tile's own background, threshold and peak."""
    cells, full = columns.shape[1], detector.full_scale
    tiles = -(-cells // TILE)
    background, threshold, peak = np.empty((3, tiles), np.float32)
    for tile in range(tiles):
        start = max(0, min(tile * TILE, cells - TILE))  # a short last tile overlaps the one before
        mean, square, high, low = np.float32(0), np.float32(0), np.float32(0), np.float32(np.inf)
        for cell in range(np.uint64(start), np.uint64(min(start + TILE, cells))):
            mean += columns[0, cell]
            square += columns[1, cell]
            high, low = max(high, columns[2, cell]), min(low, columns[3, cell])
        level = mean / min(TILE, cells)
        spread = np.sqrt(np.maximum(square / min(TILE, cells) - level * level, detector.least_spread**2))
        limit = min(level + detector.sigmas * spread, SATURATED * full)
        thresholded = low == 0  # noise leaves no nine cells empty
        if high > SATURATED * full and (thresholded or level > SOLID * full):
            level, limit = np.float32(0), FLOOR * full
        elif thresholded:
            limit = max(limit, FLOOR * full)
        background[tile], threshold[tile], peak[tile] = level, limit, high
    return background, threshold, peak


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
        here, farther = padded[step:], padded[2 * step :]
        for index in range(size):
            a, b = padded[index], farther[index]
            values[index] = max(min(a, b), min(max(a, b), here[index]))
        if step == widest:
            return step
        step = min(3 * step, widest)


@compiled
def _resist_jumps(background: Singles, threshold: Singles, memory: Singles) -> None:
    """Clutter changes slowly with bearing. Where a tile's threshold leaps, keep the one before."""
    for tile in range(len(threshold)):
        level, limit = memory[0, tile], memory[1, tile]
        if np.isnan(limit):
            memory[0, tile], memory[1, tile] = background[tile], threshold[tile]
        elif threshold[tile] > limit + (limit - level):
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
    row: int,
    runs: Runs,
    count: int,
) -> int:
    """Append one spoke's runs, and return the new count."""
    last_hit = -2
    for tile in hot:
        for cell in range(tile * TILE, min((tile + 1) * TILE, len(smooth))):
            # The second test keeps smoothing from fattening the echo.
            if smooth[cell] > threshold[tile] and clean[cell] > background[tile]:
                if cell != last_hit + 1:
                    run = runs[count]
                    run.row, run.start, run.background, run.oversize = row, cell, background[tile], False
                    count += 1
                runs[count - 1].stop = cell + 1
                last_hit = cell
    return count


@compiled
def _reflect(index: int, size: int) -> int:
    return max(0, size - 1 - abs(size - 1 - abs(index)))
