"""The echoes of vessels, each drawn where it is when the beam passes."""

from collections.abc import Iterator

import numpy as np

from sapri.simulator.antenna import TAILS, Antenna
from sapri.simulator.hulls import Hull
from sapri.simulator.motion import Path, bearing_of, direction, signed
from sapri.simulator.scene import Radar
from stages.messages import Floats, Integers, Singles

Window = tuple[slice, slice]

FLASH = 4.0  # how far a ship's echo may rise over its mean, when she is square on
MOST_RETURNED = 0.01  # of an echo, by one more trip between two ships
MULTIPLES = (2, 3, 4)


class Fleet:
    """Finds once a turn where each vessel is, so that a block of spokes visits only those near it."""

    def __init__(self, antenna: Antenna, paths: list[Path], hulls: list[Hull]) -> None:
        self._antenna, self._paths, self._hulls = antenna, paths, hulls
        self._lengths_m = np.array([hull.length_m for hull in hulls])
        self._turn = -1

    def echoes(self, spokes: Integers) -> Iterator[tuple[Window, Singles]]:
        antenna, radar = self._antenna, self._antenna.radar
        if (turn := spokes[0] // radar.spokes) != self._turn:
            self._turn = turn
            self._survey((turn + np.array([0, 0.5, 1])) * radar.turn_s)
        bearings_deg = antenna.rays(spokes)[1]
        off_deg = np.abs(signed(self._bearings_deg[:, None] - bearings_deg)).min(axis=1)
        near = np.flatnonzero(off_deg <= self._spreads_deg)
        paths, hulls = [self._paths[index] for index in near], [self._hulls[index] for index in near]
        return vessel_echoes(antenna, paths, hulls, spokes)

    def _survey(self, elapsed_s: Floats) -> None:
        antenna = self._antenna
        places = np.array([path.at(elapsed_s).place for path in self._paths]).reshape(-1, 3)
        first, middle, last = (places - antenna.own.at(elapsed_s).place).T
        reach_m = self._lengths_m + abs(middle - first) + abs(last - middle)
        nearest_m = np.maximum(abs(middle) - reach_m, 0)
        rcs_m2 = np.array([_brightest_m2(hull, antenna.radar) for hull in self._hulls])
        spreads_deg = _spread_deg(reach_m, abs(middle)) + antenna.reach_deg(rcs_m2 * antenna.gain(nearest_m))
        self._bearings_deg = bearing_of(middle)
        self._spreads_deg = np.where(
            nearest_m > antenna.radar.range_m + TAILS * antenna.radar.pulse_m, -1, spreads_deg
        )


def vessel_echoes(
    antenna: Antenna, paths: list[Path], hulls: list[Hull], spokes: Integers
) -> Iterator[tuple[Window, Singles]]:
    """Power over the noise, for each vessel that these spokes touch, and for her multiples."""
    if not paths:
        return
    radar = antenna.radar
    origins, bearings_deg = antenna.rays(spokes)
    middle = len(spokes) // 2
    for path, hull in zip(paths, hulls, strict=True):
        passing, origin, pointing_deg = float(spokes[middle]), origins[middle], bearings_deg[middle]
        pose = path.at(passing * antenna.spoke_s)
        reach_m = hull.length_m + abs(origins[-1] - origins[0]) + pose.speed_mps * radar.turn_s
        if abs(pose.place - origin) - reach_m > radar.range_m:
            continue
        for _ in range(4):  # closes in on the moment when the beam points at the vessel
            off_deg = float(signed(bearing_of(pose.place - origin) - pointing_deg))
            if abs(off_deg) < 1e-9:
                break
            passing += off_deg / antenna.spoke_deg
            origin, pointing_deg = antenna.rays(passing)
            pose = path.at(passing * antenna.spoke_s)

        if not path.present(passing * antenna.spoke_s):
            continue

        ahead, range_m = direction(pose.course_deg), abs(pose.place - origin)
        points = pose.place - origin + hull.points * ahead
        ranges_m, points_deg = np.abs(points), bearing_of(points)
        spread_deg = np.abs(signed(points_deg - pointing_deg)).max()
        spread_deg += antenna.reach_deg(_brightest_m2(hull, radar) * antenna.gain(range_m))
        near = np.flatnonzero(np.abs(signed(bearings_deg - pointing_deg)) <= spread_deg)
        if not near.size:
            continue
        beam = antenna.pattern(signed(bearings_deg[near[0] : near[-1] + 1, None] - points_deg))
        lit = np.flatnonzero(beam.any(axis=1))
        if not lit.size:
            continue

        rows = slice(near[0] + lit[0], near[0] + lit[-1] + 1)
        sections_m2 = hull.cross_sections(
            complex(-direction(pointing_deg) / ahead), passing * antenna.spoke_s
        )
        powers = sections_m2 * antenna.gain(ranges_m)
        beam = beam[lit[0] : lit[-1] + 1] * powers.astype(np.float32)
        yield _pulses(antenna, rows, beam, ranges_m)
        for trips, share in _multiples(antenna, range_m, sections_m2.sum()):
            if share * powers.sum() > 1:
                yield _pulses(antenna, rows, beam * share, ranges_m + (trips - 1) * range_m)


def _multiples(antenna: Antenna, range_m: float, rcs_m2: float) -> Iterator[tuple[int, float]]:
    """The power of each multiple against the first echo, by the radar equation for each further trip.

    It arrives late, and so gets the swept gain of its apparent range.
    """
    returned = min(antenna.radar.own_rcs_m2 * rcs_m2 / (4 * np.pi * max(range_m, 1) ** 2) ** 2, MOST_RETURNED)
    for trips in MULTIPLES if returned > 1e-10 else ():
        swept = trips**4 * antenna.gain(trips * range_m) / antenna.gain(range_m)
        yield trips, float(returned ** (trips - 1) * swept)


def _pulses(antenna: Antenna, rows: slice, beam: Singles, ranges_m: Floats) -> tuple[Window, Singles]:
    cells, pulse = antenna.pulses(ranges_m)
    return (rows, cells), beam @ pulse


def _brightest_m2(hull: Hull, radar: Radar) -> float:
    """About the most that one pulse length of her can return."""
    return FLASH * hull.rcs_m2 * min(1, 2 * radar.pulse_m / hull.length_m)


def _spread_deg(reach_m: Floats, range_m: Floats) -> Floats:
    """Half the angle that a circle takes up."""
    return np.where(range_m > reach_m, np.degrees(np.arcsin(reach_m / np.maximum(range_m, reach_m))), 180)
