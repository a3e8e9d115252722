"""Learns how far the background's tail reaches, so that a false-alarm probability becomes a threshold.

A score is a cell's height over its background, in local standard deviations. In each zone of
range, three marks follow the scores that one cell in 10, 100 and 1,000 exceeds. Against the
same quantiles of a normal distribution, noise and clutter lie close to a parabola, and that is
extended to the probability that was asked for.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from stages.compiled import compiled
from stages.messages import Flags, Floats, Integers, Singles
from stages.segmentation.detectors.bands import TILE

SHARES = (1e-1, 1e-2, 1e-3)
DEVIATES = tuple(-NormalDist().inv_cdf(share) for share in SHARES)
ECHO_DEVIATE = 5.5  # a score beyond this is an echo's, and nothing near it is learnt from
FIRST_BEND = 0.06  # a little more than that of smoothed Rayleigh noise
BENDS = (-0.04, 0.12)  # the least and most, as shares of the slope
UNEVEN = 0.45  # of the last mark: the most that a plain tile's mean differs from its background
GROWTH = 1.13  # the most that a tail outreaches all nearer ones; more would be learnt from a coast
PLAIN_SHARE = 0.5  # of a zone that must be free of echoes for a band to count

# In spreads:
STEP = 2.0  # the most that a plain tile's background lies over a nearer one
RISE = 0.03  # more for each tile between them, as a receiver's gain may grow with range

# In cells of one zone:
FIRST_WEIGHT = 4e3  # of the marks' first places
BEND_WEIGHT = 6e4  # of the first bend
MEMORY = 4e5


class Tail(NamedTuple):
    deviate: float  # of the false-alarm probability
    edges: Integers  # of the zones, in tiles
    marks: Floats  # zones x 3
    seen: Floats  # cells
    limit: Floats  # the score that gives the false-alarm probability
    echo: Floats  # and that of ECHO_DEVIATE
    odd: Flags  # the tiles that held an echo in the last band


def new_tail(false_alarm_probability: float, cells: int) -> Tail:
    """Zones widen with range, as clutter changes ever more slowly."""
    tiles, edges = -(-cells // TILE), [0]
    while edges[-1] < tiles:
        width = max(4, edges[-1] // 2)
        edges.append(edges[-1] + width if edges[-1] + 1.5 * width <= tiles else tiles)
    zones, deviate = len(edges) - 1, -NormalDist().inv_cdf(false_alarm_probability)
    places = np.tile([*DEVIATES, deviate, ECHO_DEVIATE], (zones, 1))
    places += FIRST_BEND * (places**2 - 1)
    limit, echo = places[:, 3].copy(), places[:, 4].copy()
    return Tail(
        deviate, np.array(edges), places[:, :3].copy(), np.zeros(zones), limit, echo, np.zeros(tiles, bool)
    )


@compiled
def learn(
    tail: Tail, values: Singles, background: Singles, spread: Singles, mean: Singles, peak: Singles
) -> None:
    """Take in one band of `values`. The rest are by tile, and a `spread` of 0 leaves a tile out."""
    plain = _plain(tail, background, spread, mean, peak)
    levels, gains = np.zeros((2, len(plain) * TILE), np.float32)
    for tile in range(len(plain)):
        if plain[tile]:
            level, gain = background[tile], 1 / spread[tile]
            for cell in range(np.uint64(tile * TILE), np.uint64((tile + 1) * TILE)):
                levels[cell], gains[cell] = level, gain
    for zone in range(len(tail.seen)):
        start, stop = tail.edges[zone] * TILE, min(tail.edges[zone + 1] * TILE, values.shape[1])
        gain, marks = gains[start:stop], tail.marks[zone]
        columns = 0
        for cell in range(len(gain)):
            columns += gain[cell] > 0
        if columns < PLAIN_SHARE * len(gain):
            continue
        low, middle, high = np.float32(marks[0]), np.float32(marks[1]), np.float32(marks[2])
        a = b = c = np.int32(0)
        for row in range(len(values)):
            for cell in range(np.uint64(start), np.uint64(stop)):
                score = (values[row, cell] - levels[cell]) * gains[cell]
                a, b, c = (
                    np.int32(a + (score > low)),
                    np.int32(b + (score > middle)),
                    np.int32(c + (score > high)),
                )
        _move(tail, zone, columns * len(values), (int(a), int(b), int(c)))


@compiled
def _plain(tail: Tail, background: Singles, spread: Singles, mean: Singles, peak: Singles) -> Flags:
    """The tiles of noise or sea: no ship or land is in them, beside them, or there in the band before."""
    plain, zone, highest = np.ones(len(mean) + 2, np.bool_), 0, np.inf
    for tile in range(len(mean)):
        zone += tile == tail.edges[zone + 1]
        level, unit = background[tile], spread[tile]
        uneven = abs(mean[tile] - level) > UNEVEN * tail.marks[zone, 2] * unit
        odd = uneven or peak[tile] > level + tail.echo[zone] * unit
        # Sea clutter only falls with range, so a background far above a nearer one is land or rain.
        if odd or tail.odd[tile] or unit == 0 or level > highest:
            plain[tile] = plain[tile + 1] = plain[tile + 2] = False
        if unit > 0:
            highest = min(highest + RISE * unit, level + STEP * unit)
        tail.odd[tile] = odd
    return plain[1:-1]


@compiled
def _move(tail: Tail, zone: int, cells: int, counts: tuple[int, int, int]) -> None:
    """One Robbins-Monro step for each mark, and the parabola through them."""
    marks, (u0, u1, u2) = tail.marks[zone], DEVIATES
    tail.seen[zone] += cells
    seen = tail.seen[zone]
    weight = min(FIRST_WEIGHT + seen / 2, MEMORY)  # by half, so that a wrong start is soon forgotten
    slope = (marks[2] - marks[0]) / (u2 - u0)
    for index in range(3):
        surplus = (counts[index] / SHARES[index] - cells) / weight
        marks[index] += slope * min(surplus, 1.0) / (DEVIATES[index] + 0.4)
        marks[index] = max(marks[index], marks[index - 1] + 0.2 if index else 0.2)
    near, far = (marks[1] - marks[0]) / (u1 - u0), (marks[2] - marks[1]) / (u2 - u1)
    trust = seen / (seen + BEND_WEIGHT)
    bend = min(max((far - near) / (u2 - u0), BENDS[0] * far), BENDS[1] * far)
    bend = trust * bend + (1 - trust) * max(bend, FIRST_BEND * far)
    for out, deviate in ((tail.limit, tail.deviate), (tail.echo, ECHO_DEVIATE)):
        nearer = 0.0 if zone else np.inf
        for index in range(zone):
            nearer = max(nearer, out[index])
        out[zone] = min(marks[2] + (deviate - u2) * (far + bend * (deviate - u1)), GROWTH * nearer)
