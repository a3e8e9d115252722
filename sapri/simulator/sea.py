"""Sea clutter: a K-distributed background, and the spikes of breaking waves."""

from functools import lru_cache

import numpy as np

from sapri.simulator.antenna import TAILS, Antenna, response
from sapri.simulator.motion import Places, bearing_of, direction, signed
from sapri.simulator.scene import Scene, Weather
from sapri.simulator.texture import Texture
from stages.messages import Floats, Integers, Singles

UPWIND_DB = 2.5  # sea clutter is this much above its mean upwind, and below it downwind
SPIKE_DB = (10.0, 4.0)  # mean and deviation of a spike's peak, over the mean clutter at its range
SPIKE_MPS = 4.0  # a breaking crest runs downwind
SPIKE_REACHES = 3.0  # times `sea_reach_m`; further out a spike is lost in the noise


def sea_level(weather: Weather, ranges_m: Floats | Singles) -> Floats | Singles:
    """The mean clutter over the noise, taken over all bearings."""
    near = 0.0 if weather.sea_db is None else 10 ** (weather.sea_db / 10)
    return near / (1 + (ranges_m / weather.sea_reach_m) ** 3)


def upwind(weather: Weather, bearings_deg: Floats) -> Floats:
    """The clutter on each bearing against `sea_level`."""
    return np.asarray(10 ** (UPWIND_DB / 10 * np.cos(np.radians(bearings_deg - weather.wind_from_deg))))


class Sea:
    def __init__(self, scene: Scene, antenna: Antenna) -> None:
        self._scene, self._weather, self._antenna = scene, scene.weather, antenna
        self._texture = Texture(antenna, scene.weather.sea_shape, scene.random("sea"))
        self.level = sea_level(scene.weather, antenna.ranges_m)
        self._period_s = 2 * scene.weather.sea_spike_s  # no spike lasts longer
        self._breakers = lru_cache(2)(self._break_waves)

    def at(self, spokes: Integers) -> Singles:
        origins, bearings_deg = self._antenna.rays(spokes)
        sea = self._texture.at(spokes)
        if self._weather.sea_spikes:
            self._add_spikes(sea, spokes[len(spokes) // 2] * self._antenna.spoke_s, origins, bearings_deg)
        sea *= self.level
        sea *= upwind(self._weather, bearings_deg).astype(np.float32)[:, None]
        return sea

    def _add_spikes(self, sea: Singles, elapsed_s: float, origins: Places, bearings_deg: Floats) -> None:
        radar, middle = self._antenna.radar, len(sea) // 2
        period = int(elapsed_s // self._period_s)
        places, (starts_s, lives_s, peaks) = self._breakers(period)
        ages_s = elapsed_s - starts_s
        offsets = places - SPIKE_MPS * direction(self._weather.wind_from_deg) * ages_s - origins[middle]
        sector_deg = len(sea) / 2 * self._antenna.spoke_deg + TAILS * radar.beam_deg
        seen = (ages_s > 0) & (ages_s < lives_s)
        seen &= np.abs(signed(bearing_of(offsets) - bearings_deg[middle])) < sector_deg
        if seen.any():
            beam = response(signed(bearings_deg[:, None] - bearing_of(offsets[seen])), radar.beam_deg)
            beam *= peaks[seen] * np.sin(np.pi * ages_s[seen] / lives_s[seen])
            cells, pulse = self._antenna.pulses(np.abs(offsets[seen]))
            sea[:, cells] += beam @ pulse

    def _break_waves(self, period: int) -> tuple[Places, Floats]:
        """The spikes that start in this period or the one before: places; starts, lives and peaks."""
        weather, places, rows = self._weather, [], []
        for each in (period - 1, period):
            rng = self._scene.random("breakers", each + 1)
            count = rng.poisson(2 * weather.sea_spikes * (SPIKE_REACHES / 2) ** 2)
            starts_s = (each + rng.random(count)) * self._period_s
            ranges_m = SPIKE_REACHES * weather.sea_reach_m * np.sqrt(rng.random(count))
            places.append(
                self._antenna.own.at(starts_s).place + ranges_m * direction(360 * rng.random(count))
            )
            rows.append(
                [starts_s, self._period_s * rng.random(count), 10 ** (rng.normal(*SPIKE_DB, count) / 10)]
            )
        return np.concatenate(places), np.hstack(rows)
