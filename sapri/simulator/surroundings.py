"""The mean echo of land and rain, and the shadow of the land."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sapri.simulator.antenna import TAILS, Antenna, response
from sapri.simulator.ground import PER_DB, Ground
from sapri.simulator.motion import Places, direction
from sapri.simulator.scene import Scene
from sapri.simulator.terrain import Region, Relief
from stages.messages import Floats, Integers, Singles

LAND_DB = (8.0, 22.0)  # from low shore to cliff, over an echo of 10 square metres at the far end
RELIEF_DB = 11.0
SHADOW_DB = 30.0  # lost on the way through an island, or through the first SIGHT_M of a coast
SIGHT_M = 2500.0  # more on long ranges, where high ground shows far inland


class Surroundings:
    """Samples the world on a grid of about half the radar's resolution, then blurs it with beam and pulse."""

    def __init__(self, scene: Scene, antenna: Antenna, land: list[Region], showers: list[Region]) -> None:
        radar = antenna.radar
        self._antenna, self._land, self._showers = antenna, land, showers
        self._rain_levels = [10 ** (shower.level_db / 10) for shower in scene.weather.showers]
        self._land_levels = 10 ** ((radar.snr_db + scene.random("shore").uniform(*LAND_DB, len(land))) / 10)
        self._beam = radar.beam_deg / antenna.spoke_deg
        self._spoke_step = max(1, round(self._beam / 2))
        self._step_m = max(radar.cell_m, radar.pulse_m / 2)
        self._ranges_m = np.arange(
            self._step_m / 2, radar.range_m + self._step_m, self._step_m, dtype=np.float32
        )
        self._columns = (antenna.ranges_m / self._step_m).astype(np.intp)
        self._grain_m = max(radar.pulse_m / 2, radar.range_m / 400)
        self._relief = Relief(scene.random("relief"))
        self._sight_m = max(SIGHT_M, 0.4 * radar.range_m)
        self._ground = scene.coast and Ground(scene, scene.coast, radar, self._ranges_m)

        reach = int(np.ceil(TAILS * radar.pulse_m / self._step_m))
        taps = self._columns + np.arange(-reach, reach + 1)[:, None]
        self._taps = np.clip(taps, 0, len(self._ranges_m) - 1)
        self._pulse = response((taps + 0.5) * self._step_m - antenna.ranges_m, radar.pulse_m)
        self._pulse /= self._pulse.sum(axis=0)

    def add_to(self, power: Singles, spokes: Integers) -> Singles | None:
        """Add the echoes. Return the share of power that land lets through to each cell, unless it is all."""
        step, margin = self._spoke_step, int(np.ceil(TAILS * self._beam))
        rows = np.arange((spokes[0] - margin) // step, (spokes[-1] + margin) // step + 2) * step
        origins, bearings_deg = self._antenna.rays(rows)
        ahead, elapsed_s = direction(bearings_deg), rows * self._antenna.spoke_s
        echo, loss_db = np.zeros((2, len(rows), len(self._ranges_m)), np.float32)

        for index, window, places in self._in_view(self._showers, origins, ahead, elapsed_s):
            shower = self._showers[index]
            lumps = np.exp(0.5 * self._relief.at(places, shower.radius_m / 60))
            echo[window] += self._rain_levels[index] * rain_share(shower, places) * lumps
        for index, window, places in self._in_view(self._land, origins, ahead, elapsed_s):
            island = self._land[index]
            depth_m = island.depth_m(places)
            ashore = np.clip(depth_m / self._step_m + 0.5, 0, 1)
            shore_db = 20 * np.exp(-np.abs(depth_m) / (4 * self._grain_m))
            level_db = RELIEF_DB * self._relief.at(places, self._grain_m) + shore_db - 20
            echo[window] += (
                float(self._land_levels[index]) * ashore * np.exp(PER_DB * np.minimum(level_db, 12))
            )
            loss_db[window] += ashore * (SHADOW_DB * self._step_m / min(1.5 * island.radius_m, self._sight_m))
        passed = None
        if loss_db.any():
            passed = np.exp(-PER_DB * np.minimum(np.cumsum(loss_db, axis=1) - loss_db, 100))
        if self._ground and (seen := self._ground.look(origins, ahead, elapsed_s)):
            echo += seen.echo
            passed = seen.passed if passed is None else passed * seen.passed
        if not echo.any():
            return None

        beam = response(spokes[:, None] - rows, self._beam)
        beam /= beam.sum(axis=1, keepdims=True)
        light = None
        if passed is not None:
            echo *= passed
            light = beam @ passed[:, self._columns]
        lit = np.flatnonzero(echo.max(axis=0)[self._taps].any(axis=0))
        cells = slice(lit[0], lit[-1] + 1)
        by_range = np.ascontiguousarray(echo.T)[self._taps[:, cells]]
        power[:, cells] += beam @ np.einsum("tcr,tc->cr", by_range, self._pulse[:, cells]).T
        return light

    def _in_view(
        self, regions: list[Region], antenna_places: Places, ahead: Places, elapsed_s: Floats
    ) -> Iterator[tuple[int, tuple[slice, slice], NDArray[np.complex64]]]:
        """Each region that the rays may meet, the part of the grid around it, and the places there."""
        for index, region in enumerate(regions):
            origins = antenna_places - region.drift_mps * elapsed_s
            centre = (region.centre - origins) / ahead
            half_chord_m = np.sqrt(np.maximum((region.radius_m + self._step_m) ** 2 - centre.imag**2, 0))
            near_m, far_m = centre.real - half_chord_m, centre.real + half_chord_m
            hits = np.flatnonzero((half_chord_m > 0) & (far_m > 0) & (near_m < self._ranges_m[-1]))
            if hits.size:
                rows = slice(hits[0], hits[-1] + 1)
                columns = slice(*np.searchsorted(self._ranges_m, [near_m[hits].min(), far_m[hits].max()]))
                places = ahead[rows, None].astype(np.complex64) * self._ranges_m[columns]
                yield index, (rows, columns), places + origins[rows, None].astype(np.complex64)


def rain_share(shower: Region, places: Places | NDArray[np.complex64]) -> Singles:
    """The mean echo of a shower that has not drifted, against that at its heart."""
    return np.asarray(np.clip(shower.depth_m(places) / (0.6 * shower.radius_m), 0, 1) ** 2)
