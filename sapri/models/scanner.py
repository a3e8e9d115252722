"""Trains the network of the `supervised` detector on the simulator: `python -m sapri.models.scanner`."""

from collections.abc import Iterator

import numpy as np
from sklearn.neural_network import MLPClassifier

from sapri.simulator import Radar, Scene, Simulation, Vessel, Weather
from sapri.simulator.antenna import Antenna
from sapri.simulator.echoes import vessel_echoes
from stages.messages import Flags, Frame, Singles
from stages.segmentation.detection import BAND, make_setup
from stages.segmentation.detectors.bands import spokes_around
from stages.segmentation.detectors.supervised import FORMAT_VERSION, WEIGHTS, Supervised
from stages.settings import SegmentationSettings

SCENES, BOATS, HIDDEN, EPOCHS = 40, 60, 16, 15
ECHO, EMPTY = 1.0, 0.05  # an echo's power over the mean background; cells between these are left out
CLUTTER = 150  # windows without an echo from each band


def examples(seed: int) -> Iterator[tuple[Singles, Flags]]:
    """Windows from one turn of faint boats in noise or sea, and which are centred on a boat."""
    rng = np.random.default_rng(seed)
    radar = Radar(
        spokes=1024,
        cells=256,
        beam_deg=rng.uniform(0.8, 3),
        pulse_m=rng.uniform(10, 35),
        style="linear" if seed % 2 else "logarithmic",
        snr_db=10,
    )
    weather = Weather(rng.uniform(-20, 10), radar.range_m * rng.uniform(0.2, 1), 2 ** rng.uniform(-1, 2))
    ranges_m = radar.range_m * rng.uniform(0.15, 0.95, BOATS)
    sizes_m2 = 10 * (ranges_m / radar.range_m) ** 4 * 10 ** rng.uniform(-0.5, 1.5, BOATS)
    places = ranges_m * np.exp(2j * np.pi * rng.random(BOATS))
    boats = tuple(
        Vessel("fishing", rng.uniform(8, 40), place.real, place.imag, rng.uniform(0, 360), rcs_m2=size_m2)
        for place, size_m2 in zip(places, sizes_m2, strict=True)
    )
    simulation = Simulation(Scene(boats, weather=weather, seed=seed), radar, turns=1)
    video = np.concatenate([frame.video for frame in simulation if isinstance(frame, Frame)])
    truth, power = simulation.truth, np.zeros(video.shape)
    antenna = Antenna(radar, truth.own_path)
    for spokes in np.split(np.arange(radar.spokes), 8):
        for window, echo in vessel_echoes(antenna, truth.paths, truth.hulls, spokes):
            power[spokes[0] : spokes[-1] + 1][window] += echo
    power /= 1 + 10 ** ((weather.sea_db or 0) / 10) / (1 + (antenna.ranges_m / weather.sea_reach_m) ** 3)

    viewer = Supervised(make_setup(SegmentationSettings(), radar.full_scale, radar.cell_m, radar.cells))
    for top in range(0, radar.spokes, BAND):
        windows = viewer.windows(spokes_around(video, top, BAND, viewer.reach, reject=True))
        windows, here = windows.reshape(len(windows), -1).T, power[top : top + BAND].ravel()
        empty = np.flatnonzero(here < EMPTY)
        chosen = np.concatenate((np.flatnonzero(here > ECHO), rng.choice(empty, CLUTTER)))
        yield windows[chosen], here[chosen] > ECHO


def main() -> None:
    pairs = [pair for seed in range(SCENES) for pair in examples(1000 + seed)]
    windows, labels = (np.concatenate(column) for column in zip(*pairs, strict=True))
    network = MLPClassifier((HIDDEN,), alpha=0.1, batch_size=512, learning_rate_init=3e-3, random_state=0)
    for _ in range(EPOCHS):
        network.partial_fit(windows, labels, classes=[False, True])
    hidden, output = network.coefs_
    np.savez(
        WEIGHTS,
        format_version=FORMAT_VERSION,
        hidden=hidden.T,
        bias=network.intercepts_[0],
        output=output[:, 0],
    )
    print(f"{WEIGHTS}: {len(labels)} windows, {labels.mean():.0%} of them echoes, loss {network.loss_:.3f}")


if __name__ == "__main__":
    main()
