"""Measures of each echo's shape and brightness, and its chip.

In a patch, x runs along a row (outwards, on a radar) and y down the rows. Sizes are in the unit
of the patch's spacing.
"""

from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import Bytes, Flags, Floats, Integers, Singles

_CHIP_MARGIN = 1.25  # the chip's side over the echo's length


class Axis(NamedTuple):
    """The centre of brightness, and the direction in which the echo is longest."""

    x: float
    y: float
    cos: float
    sin: float


@compiled
def describe(
    shape: Integers,
    spacing: Floats,
    background: Floats,
    values: Singles,
    mask: Flags,
    measures: Singles,
    chips: Bytes,
) -> None:
    """Fill each row of `measures`, in the order of MEASURES, and each chip."""
    start = 0
    for echo in range(len(shape)):
        rows, columns = shape[echo]
        dy, dx = spacing[echo]
        patch = values[start : start + rows * columns].reshape(rows, columns)
        inside = mask[start : start + rows * columns].reshape(rows, columns)
        start += rows * columns
        x, y, level = _cells(patch, inside, dx, dy)
        axis, length = _measure(
            x, y, level, background[echo], dx, dy, _outline(inside, dx, dy), measures[echo]
        )
        _draw_chip(patch, background[echo], dx, dy, axis, length * _CHIP_MARGIN, chips[echo])


@compiled
def _cells(patch: Singles, inside: Flags, dx: float, dy: float) -> tuple[Floats, Floats, Floats]:
    cells, count = np.empty((3, patch.size)), 0
    for row in range(patch.shape[0]):
        for column in range(patch.shape[1]):
            cells[0, count], cells[1, count], cells[2, count] = column * dx, row * dy, patch[row, column]
            count += inside[row, column]
    return cells[0, :count], cells[1, :count], cells[2, :count]


@compiled
def _outline(inside: Flags, dx: float, dy: float) -> float:
    length = 0.0
    for row in range(inside.shape[0]):
        for column in range(inside.shape[1]):
            if inside[row, column]:  # each stretch of cells has two ends, so count where one begins
                length += 2 * dy * (column == 0 or not inside[row, column - 1])
                length += 2 * dx * (row == 0 or not inside[row - 1, column])
    return length


@compiled
def _measure(
    x: Floats, y: Floats, level: Floats, background: float, dx: float, dy: float, outline: float, out: Singles
) -> tuple[Axis, float]:
    """Fill `out`. Returns the main axis through the middle of the echo, and the side of a square round it."""
    peak, mean = level.max(), level.mean()
    weight = np.maximum(level - background, 1e-9)
    weight /= weight.sum()
    x0, y0 = _mean(x, weight), _mean(y, weight)
    x, y = x - x0, y - y0
    # A cell is a rectangle, not a point, which adds a twelfth of its side squared.
    xx, yy, xy = (
        _mean(x * x, weight) + dx * dx / 12,
        _mean(y * y, weight) + dy * dy / 12,
        _mean(x * y, weight),
    )
    angle = 0.5 * np.arctan2(2 * xy, xx - yy)
    cos, sin = np.cos(angle), np.sin(angle)
    along, across = x * cos + y * sin, y * cos - x * sin
    major = np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))
    minor = np.sqrt(max(xx + yy - major * major, 1e-12))
    skew = _mean(along * along * along, weight) / major**3
    length = along.max() - along.min() + np.hypot(dx * cos, dy * sin)
    width = across.max() - across.min() + np.hypot(dx * sin, dy * cos)
    area = len(level) * dx * dy
    core = level >= (peak + min(background, peak)) / 2
    sizes = (
        length,
        width,
        area,
        np.ptp(x) + dx,
        np.ptp(y) + dy,
        np.ptp(x[core]) + dx,
        np.ptp(y[core]) + dy,
        major,
        minor,
        np.sqrt(xx),
        np.sqrt(yy),
        dx,
        dy,
        outline * outline / (16 * area),
        (peak + 0.01) / (background + 0.01),
        _mean(along * along * along * along, weight) / major**4 + 1,
    )
    shares = (
        area / (length * width),
        abs(cos),
        abs(xy) / np.sqrt(xx * yy),
        abs(skew),
        peak,
        mean,
        level.std(),
        background,
        np.mean(level >= 0.95 * peak),
        np.mean(core),
    )
    for index in range(len(sizes)):
        out[index] = np.log(sizes[index])
    for index in range(len(shares)):
        out[len(sizes) + index] = shares[index]

    forward, aside = (along.max() + along.min()) / 2, (across.max() + across.min()) / 2
    x0, y0 = x0 + forward * cos - aside * sin, y0 + forward * sin + aside * cos
    turn = -1.0 if skew < 0 else 1.0  # the brighter end goes left, whichever way the vessel heads
    return Axis(x0, y0, turn * cos, turn * sin), max(length, width)


@compiled
def _mean(values: Floats, weight: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index] * weight[index]
    return total


@compiled
def _draw_chip(
    patch: Singles, background: float, dx: float, dy: float, axis: Axis, side: float, chip: Bytes
) -> None:
    """Sample the patch bilinearly on a square of the given side, with the background beyond its edge."""
    rows, columns = patch.shape
    framed = np.full((rows + 3, columns + 3), np.float32(background))
    for row in range(rows):
        for column in range(columns):
            framed[row + 1, column + 1] = patch[row, column]
    # Where a pixel of the chip spans several cells, one sample would turn a ship's structure into noise.
    fine = 2 if side / len(chip) > max(dx, dy) else 1
    size, total = fine * len(chip), np.zeros(chip.shape, np.float32)
    step, half = side / size, (size - 1) / 2
    x_step, y_step = step * axis.cos / dx, step * axis.sin / dy
    for row in range(size):
        left = 1 + (axis.x - (row - half) * step * axis.sin) / dx - half * x_step
        top = 1 + (axis.y + (row - half) * step * axis.cos) / dy - half * y_step
        sums = total[row // fine]
        for column in range(size):
            # In this order, min and max also turn a NaN into a place inside the frame.
            x = min(columns + 1.0, max(0.0, left + column * x_step))
            y = min(rows + 1.0, max(0.0, top + column * y_step))
            i, j = int(y), int(x)
            upper = framed[i, j] + (x - j) * (framed[i, j + 1] - framed[i, j])
            lower = framed[i + 1, j] + (x - j) * (framed[i + 1, j + 1] - framed[i + 1, j])
            sums[column >> (fine - 1)] += upper + (y - i) * (lower - upper)
    for row in range(len(chip)):
        for column in range(len(chip)):
            chip[row, column] = min(255.0, max(0.0, 255 * total[row, column] / fine**2 + 0.5))
