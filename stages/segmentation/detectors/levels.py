"""The level of a band of spokes at each range."""

import numpy as np

from stages.compiled import compiled
from stages.messages import Singles
from stages.segmentation.detectors.bands import TILE


@compiled
def column_means(values: Singles, centre: Singles, squared: bool) -> Singles:
    """Of each column's heights over `centre`, or of their squares."""
    means, share = np.zeros(values.shape[1], np.float32), np.float32(1 / len(values))
    for row in range(len(values)):
        spoke = values[row]
        for cell in range(len(spoke)):
            height = spoke[cell] - centre[cell]
            means[cell] += share * (height * height if squared else height)
    return means


@compiled
def steadied(means: Singles, tiles: int) -> Singles:
    """For each cell of range, the median of the nearest tiles' means, which an echo hardly moves."""
    cells, count = len(means), -(-len(means) // TILE)
    levels, middles = np.zeros(count, np.float32), np.empty(count, np.float32)
    for tile in range(count):
        start, stop = tile * TILE, min((tile + 1) * TILE, cells)
        for cell in range(start, stop):
            levels[tile] += means[cell] / np.float32(stop - start)
        middles[tile] = (start + stop - 1) / 2
    # The near end repeats, so that clutter can keep rising towards the antenna. The far end is mirrored.
    padded, period = np.empty(count + tiles - 1, np.float32), max(2 * count - 2, 1)
    for index in range(len(padded)):
        place = max(index - tiles // 2, 0) % period
        padded[index] = levels[min(place, period - place)]
    medians = np.empty(count, np.float32)
    for tile in range(count):
        window = padded[tile : tile + tiles]
        for value in window:  # counting has no branches, and is quicker than sorting so few
            below = equal = 0
            for other in window:
                below += other < value
                equal += other == value
            if below <= tiles // 2 < below + equal:
                break
        medians[tile] = value
    result = np.full(cells, medians[-1])
    for tile in range(count - 1):
        slope = (medians[tile + 1] - medians[tile]) / (middles[tile + 1] - middles[tile])
        for cell in range(int(middles[tile]) + 1, int(middles[tile + 1]) + 1):
            result[cell] = medians[tile] + slope * (cell - middles[tile])
    result[: int(middles[0]) + 1] = medians[0]
    return result


def typical(values: Singles, tiles: int = 9) -> Singles:
    return steadied(column_means(values, np.zeros(values.shape[1], np.float32), False), tiles)
