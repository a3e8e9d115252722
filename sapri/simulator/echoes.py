"""The echoes of vessels, each drawn where it is when the beam passes."""

from collections.abc import Iterator

import numpy as np

from sapri.simulator.antenna import TAILS, Antenna, response
from sapri.simulator.hulls import Hull
from sapri.simulator.motion import Path, bearing_of, direction, signed
from stages.messages import Integers, Singles

Window = tuple[slice, slice]


def vessel_echoes(
    antenna: Antenna, paths: list[Path], hulls: list[Hull], spokes: Integers
) -> Iterator[tuple[Window, Singles]]:
    """Power over the noise, for each vessel that these spokes touch."""
    radar = antenna.radar
    origins, bearings_deg = antenna.rays(spokes)
    middle = len(spokes) // 2
    sector_deg = np.abs(signed(bearings_deg - bearings_deg[middle])).max() + (TAILS + 1) * radar.beam_deg
    for path, hull in zip(paths, hulls, strict=True):
        pose = path.at(spokes[middle] * antenna.spoke_s)
        offset = pose.place - origins[middle]
        reach_m = hull.length_m + abs(origins[-1] - origins[0]) + pose.speed_mps * radar.turn_s
        spread_deg = np.degrees(np.arcsin(reach_m / abs(offset))) if abs(offset) > reach_m else 180
        off_deg = signed(bearing_of(offset) - bearings_deg[middle])
        if abs(off_deg) > sector_deg + spread_deg or abs(offset) - reach_m > radar.range_m:
            continue

        passing = float(spokes[middle])
        for _ in range(4):  # closes in on the moment when the beam points at the vessel
            passing += float(off_deg) / antenna.spoke_deg
            origin, pointing_deg = antenna.rays(passing)
            pose = path.at(passing * antenna.spoke_s)
            off_deg = signed(bearing_of(pose.place - origin) - pointing_deg)
        ahead = direction(pose.course_deg)
        points = pose.place - origin + hull.points * ahead
        ranges_m = np.abs(points)
        beam = response(signed(bearings_deg[:, None] - bearing_of(points)), radar.beam_deg)
        lit = np.flatnonzero(beam.any(axis=1))
        if not lit.size:
            continue

        rows = slice(lit[0], lit[-1] + 1)
        tail_m = TAILS * radar.pulse_m
        cells = slice(*np.searchsorted(antenna.ranges_m, [ranges_m.min() - tail_m, ranges_m.max() + tail_m]))
        pulse = response(antenna.ranges_m[cells] - ranges_m[:, None], radar.pulse_m)
        towards_radar = complex(-direction(pointing_deg) / ahead)
        powers = hull.cross_sections(towards_radar, passing * antenna.spoke_s) * antenna.gain(ranges_m)
        yield (rows, cells), (beam[rows] * powers.astype(np.float32)) @ pulse
