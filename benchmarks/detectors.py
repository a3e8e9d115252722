"""False alarms, sensitivity and time of each detector on simulated video; draws the manual's pictures."""

import copy
import time
from functools import cache
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.common import heading, row
from sapri.simulator import Radar, Scene, Shower, Simulation, Vessel, Weather
from stages.messages import Flags, Frame, Video
from stages.segmentation.denoising import DENOISERS, REACH
from stages.segmentation.detection import BAND, RUN, Detector, make_detector
from stages.segmentation.detectors.bands import spokes_around
from stages.settings import SegmentationSettings

DOCS = Path(__file__).parents[1] / "docs"
NAMES = get_args(get_type_hints(SegmentationSettings)["detector"])
CHOICES = [(name, "mean") for name in NAMES] + [("adaptive", "speckle"), ("adaptive", "wavelet")]
STYLES = ("linear", "logarithmic")
SEAS = {"noise": Weather(), "K 2": Weather(12, 4000, 2), "K 0.5": Weather(6, 4000, 0.5)}
SPOKES, CELLS, SEED = Radar.spokes, Radar.cells, 7
TURNS = 5  # the first is for learning, and is not counted
RATIOS_DB = np.arange(0.0, 11.0)


def main() -> None:
    heading("Setting", *(f"{sea}, {style}" for style in STYLES for sea in SEAS))
    for probability in (1e-3, 1e-4, 1e-5, 1e-6):
        row(f"{probability:.0e}", *(f"{ratio:.1f}" for ratio in false_alarms(CHOICES[0], probability, 13)[0]))
    print()
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    marcum = stats.ncx2.sf(stats.chi2.isf(1e-6, 18), 18, 18 * 10 ** (RATIOS_DB / 10))
    axes.plot(RATIOS_DB, marcum, "k--", label="Marcum, 9 cells")
    heading("Detector", "Denoising", "Noise", "K 2", "K 0.5", "Loss at 50%", "at 90%", "Time a turn")
    for choice in CHOICES:
        ratios, seconds = false_alarms(choice, 1e-5, TURNS)
        curves = [detection_curve(choice, style) for style in STYLES]
        losses = (
            " / ".join(f"{needed_db(curve, share) - needed_db(marcum, share):.1f}" for curve in curves)
            + " dB"
            for share in (0.5, 0.9)
        )
        pairs = (f"{linear:.1f} / {log:.1f}" for linear, log in zip(ratios[:3], ratios[3:], strict=True))
        row(*choice, *pairs, *losses, f"{seconds * 1e3:.0f} ms")
        axes.plot(RATIOS_DB, curves[0], lw=3 if choice == CHOICES[0] else 1, label=", ".join(choice))
    axes.set(xlabel="Signal to noise in each cell, dB", ylabel="Share detected")
    axes.legend(fontsize=8)
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "detection_curves.png", dpi=80)
    draw_examples()


@cache
def simulate(scene: Scene, radar: Radar, turns: int) -> Video:
    return np.concatenate(
        [frame.video for frame in Simulation(scene, radar, turns) if isinstance(frame, Frame)]
    )


def new_detector(choice: tuple[str, str], probability: float = 1e-6) -> Detector:
    settings = SegmentationSettings(*choice, false_alarm_probability=probability)
    return make_detector(settings, 255, Radar.cell_m, CELLS)


def hits(detector: Detector, video: Video) -> Flags:
    found = np.zeros(video.shape, bool)
    for spoke, start, stop, *_ in detector.find_runs(video, 0, len(video), np.empty(0, RUN)).tolist():
        found[spoke, start:stop] = True
    return found


def false_alarms(choice: tuple[str, str], probability: float, turns: int) -> tuple[list[float], float]:
    """The measured rate over the setting for each style and sea, and the median time of a turn."""
    ratios, seconds = [], []
    for style in STYLES:
        for weather in SEAS.values():
            video = simulate(Scene(weather=weather, seed=SEED), Radar(style=style), turns)
            start = time.process_time()
            runs = new_detector(choice, probability).find_runs(video, 0, len(video), np.empty(0, RUN))
            seconds.append((time.process_time() - start) / turns)
            runs = runs[runs["row"] >= SPOKES]
            ratios.append((runs["stop"] - runs["start"]).sum() / video[SPOKES:].size / probability)
    return ratios, float(np.median(seconds))


def detection_curve(choice: tuple[str, str], style: str) -> list[float]:
    """How often the middle cell of a steady 5 x 5 echo is found, by a detector that has seen only noise."""
    rng, trained = np.random.default_rng(SEED), new_detector(choice)
    hits(trained, simulate(Scene(seed=SEED), Radar(style=style), TURNS)[: 2 * SPOKES])
    shares = []
    for ratio_db in RATIOS_DB:
        found = []
        for trial in range(2 * BAND):
            spoke, cells = BAND + trial % BAND, np.arange(60 + trial, CELLS - 40, 110)
            field = rng.standard_normal((3 * BAND, 2 * CELLS), np.float32).view(np.complex64) / 2**0.5
            field[spoke - 2 : spoke + 3, cells[:, None] + np.arange(-2, 3)] += 10 ** (ratio_db / 20)
            size = np.maximum(abs(field), 1e-3)  # scaled below as by the simulator's receiver
            video = size / 16 if style == "linear" else (20 * np.log10(size) + 12) / 64
            video = np.rint(255 * video.clip(0, 1)).astype(np.uint8)
            found.extend(hits(copy.deepcopy(trained), video)[spoke, cells])
        shares.append(float(np.mean(found)))
    return shares


def needed_db(curve: list[float], share: float) -> float:
    return float(np.interp(share, np.maximum.accumulate(curve), RATIOS_DB, right=np.nan))


def draw_examples() -> None:
    boats = [(700, 12, 8), (1100, 30, 20), (1600, 20, 150), (2100, 36, 12), (2500, 14, 40)]
    places = [(range_m * np.exp(1j * np.radians(angle)), length_m) for range_m, angle, length_m in boats]
    vessels = tuple(
        Vessel("fishing", length_m, place.real, place.imag, rcs_m2=length_m, fading=False)
        for place, length_m in places
    )
    weather = Weather(14, 800, 0.7, showers=(Shower(2100, 1000, 500),), interference=0.3)
    video = simulate(Scene(vessels, weather=weather, seed=SEED), Radar(style="logarithmic"), 3)
    top, height = 2 * SPOKES, 256
    clean = spokes_around(video, top, height, REACH, reject=True)
    panels = {"video": video[top : top + height], "interference rejected": clean[REACH:-REACH]}
    panels |= {f"denoising: {name}": denoise(clean)[REACH:-REACH] for name, denoise in DENOISERS.items()}
    panels["found by default"] = 255 * hits(new_detector(CHOICES[0]), video)[top : top + height]
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(2, 3).flat, panels.items(), strict=True):
        axes.imshow(picture[:, :384], cmap="cividis", vmin=30, vmax=170)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(DOCS / "denoising.jpg", dpi=100)
