"""From the scene to video. Power is in units of the mean receiver noise."""

import numpy as np

from sapri.simulator.antenna import Antenna, response
from sapri.simulator.echoes import Fleet
from sapri.simulator.scene import Radar
from sapri.simulator.sea import Sea
from sapri.simulator.surroundings import Surroundings
from sapri.simulator.texture import Texture
from sapri.simulator.truth import Truth
from stages.messages import Bytes, Integers, Singles

LINEAR_NOISE = {4: 1 / 8, 8: 1 / 16}  # r.m.s. amplitude as a share of saturation, by bits
LOGARITHMIC_DB = (-12.0, 52.0)  # from zero to saturation
LOOKS = 4.0  # independent samples that a thresholding radar averages


def span_db(radar: Radar) -> tuple[float, float]:
    """The power over the noise at which the video starts, and that at which it saturates."""
    if radar.style == "linear":
        return -np.inf, -20 * np.log10(LINEAR_NOISE[radar.bits])
    return radar.span_db if radar.style == "thresholded" else LOGARITHMIC_DB


class Receiver:
    """Renders blocks of spokes, which must be asked for in order."""

    def __init__(self, truth: Truth, antenna: Antenna) -> None:
        scene, weather = truth.scene, truth.scene.weather
        self._antenna, self._radar, self._weather = antenna, antenna.radar, weather
        self._noise, self._phases, self._spikes = map(scene.random, ("noise", "phases", "spikes"))
        self._fleet = Fleet(antenna, truth.paths, truth.hulls)
        self._surroundings = self._sea = self._averaged = None
        if truth.land or truth.showers or scene.coast:
            self._surroundings = Surroundings(scene, antenna, truth.land, truth.showers)
        if weather.sea_db is not None:
            self._sea = Sea(scene, antenna)
        if self._radar.style == "thresholded":
            self._averaged = Texture(antenna, LOOKS, scene.random("speckle"))

    def video(self, spokes: Integers) -> Bytes:
        power = np.ones((len(spokes), self._radar.cells), np.float32)
        light = self._surroundings.add_to(power, spokes) if self._surroundings else None
        if self._sea:
            sea = self._sea.at(spokes)
            if light is not None:
                sea *= light
            power += sea
        if self._averaged:
            speckle = self._averaged.at(spokes)
        else:
            speckle = self._noise.standard_exponential(power.shape, np.float32)
        power *= speckle

        for window, echo in self._fleet.echoes(spokes):
            if light is not None:
                echo *= light[window]
            if self._averaged:
                echo *= speckle[window]
            else:  # the echo and the background add as phasors
                phase = 2 * np.pi * self._phases.random(echo.shape, np.float32)
                echo += 2 * np.sqrt(echo * power[window]) * np.cos(phase)
            power[window] += echo
        self._add_interference(power)
        if self._averaged and self._sea:
            power /= 1 + self._radar.sea_control * self._sea.level
        return self._quantise(power)

    def _add_interference(self, power: Singles) -> None:
        radar, rng = self._radar, self._spikes
        hit = np.flatnonzero(rng.random(len(power)) < self._weather.interference)
        offsets_m = self._antenna.ranges_m - rng.uniform(0, radar.range_m, (len(hit), 1))
        stretch = rng.uniform(1, 5, (len(hit), 1))
        power[hit] += 10 ** rng.uniform(1.2, 3, (len(hit), 1)) * response(offsets_m / stretch, radar.pulse_m)

    def _quantise(self, power: Singles) -> Bytes:
        radar = self._radar
        top = radar.saturation or radar.full_scale
        # Clipping the power also clips the video, and keeps the logarithm finite.
        if radar.style == "linear":
            noise = LINEAR_NOISE[radar.bits]
            np.sqrt(np.clip(power, 0, noise**-2, out=power), out=power)
            power *= top * noise
            power += 0.5
        else:
            low_db, high_db = span_db(radar)
            np.log(np.clip(power, 10 ** (low_db / 10), 10 ** (high_db / 10), out=power), out=power)
            power *= float(10 / np.log(10)) * top / (high_db - low_db)
            power += 0.5 - top * low_db / (high_db - low_db)
        video = power.astype(np.uint8)
        video[:, : radar.bang_cells] = top
        return video
