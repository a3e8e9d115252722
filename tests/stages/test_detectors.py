import copy
import subprocess
import sys
from functools import cache
from itertools import pairwise
from typing import get_args, get_type_hints

import numpy as np
import pytest
from scipy import ndimage, stats

from sapri.simulator import Land, Radar, Scene, Simulation, Weather
from stages.messages import Frame
from stages.segmentation.detection import BAND, RUN, make_detector
from stages.settings import SegmentationSettings

NAMES = get_args(get_type_hints(SegmentationSettings)["detector"])
CHOICES = [{"detector": name} for name in NAMES] + [{"denoising": name} for name in ("speckle", "wavelet")]
each_choice = pytest.mark.parametrize("choice", CHOICES, ids=str)


def detector_for(video, full_scale=255, **settings):
    return make_detector(SegmentationSettings(**settings), full_scale, 7.5, video.shape[1])


def hits(video, trained=None, **settings):
    runs = (trained or detector_for(video, **settings)).find_runs(video, 0, len(video), np.empty(0, RUN))
    found = np.zeros(video.shape, bool)
    for row, start, stop, background, _ in runs.tolist():
        assert (video[row, start:stop] > background).all()  # or the echo's centre would be undefined
        found[row, start:stop] = True
    return found


def count(found):
    return ndimage.label(found, np.ones((3, 3)))[1]


@cache
def simulate(scene, radar, turns):
    return np.concatenate([item.video for item in Simulation(scene, radar, turns) if isinstance(item, Frame)])


def noisy(amplitude, seed=0):
    """Linear video of a steady signal, given over the r.m.s. noise."""
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *amplitude.shape)) / 2**0.5
    return np.rint(16 * np.hypot(amplitude + real, imaginary)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("style", ["linear", "logarithmic"])
@pytest.mark.parametrize("weather", [Weather(), Weather(8, 3000, 0.7)], ids=["noise", "spiky sea"])
def test_the_false_alarm_rate_is_the_setting(style, weather):
    video = simulate(Scene(weather=weather, seed=21), Radar(style=style), 12)
    for probability in (1e-3, 1e-4, 1e-5, 1e-6):
        assert 1 / 3 < hits(video, false_alarm_probability=probability)[2048:].mean() / probability < 3


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_other_detectors_hold_it_in_spiky_sea(name):
    video = simulate(Scene(weather=Weather(8, 3000, 0.7), seed=21), Radar(cells=256), 2)
    assert 1 / 3 < hits(video, detector=name, false_alarm_probability=1e-4)[2048:].mean() / 1e-4 < 3


def share_found(trained, ratio_db):
    amplitude, cells = np.zeros((48, 1024)), np.arange(60, 1000, 110)
    amplitude[22:27, cells[:, None] + np.arange(-2, 3)] = 10 ** (ratio_db / 20)
    return np.mean([hits(noisy(amplitude, seed), copy.deepcopy(trained))[24, cells] for seed in range(20)])


@pytest.mark.parametrize("land", [(), (Land(6000, 0, 3500), Land(-2000, 3000, 900))], ids=["open", "coast"])
def test_detection_is_within_2_db_of_marcums_curve_whatever_land_was_seen(land):
    video = simulate(Scene(land=land, seed=3), Radar(), 2)
    trained = detector_for(video)
    hits(video, trained)
    for ratio_db in (4, 5.5):
        marcum = stats.ncx2.sf(stats.chi2.isf(1e-6, 18), 18, 18 * 10 ** (ratio_db / 10))
        assert share_found(trained, ratio_db + 2) > marcum > share_found(trained, ratio_db - 1)


@each_choice
def test_boats_are_found_in_noise_and_interference(choice):
    amplitude = np.zeros((400, 512))
    places = np.array([(60 + 70 * index, 70 + 90 * index) for index in range(5)])
    for row, cell in places:
        amplitude[row - 3 : row + 4, cell - 1 : cell + 2] = 6
    amplitude[5::37, 200:230] = 15
    labels, _ = ndimage.label(hits(noisy(amplitude), **choice), np.ones((3, 3)))
    assert labels[tuple(places.T)].all()
    sizes = np.bincount(labels.ravel())[1:]
    assert np.count_nonzero(sizes >= SegmentationSettings.least_cells) <= len(places) + 1


@each_choice
def test_thresholded_video_keeps_bright_and_faint_echoes(choice):
    video = np.zeros((100, 512), np.uint8)
    video[20:40, 100:130], video[70:73, 300:305] = 255, 14
    np.testing.assert_array_equal(hits(video, **choice), video > 0)


@each_choice
def test_runs_depend_on_no_spoke_beyond_the_context(choice):
    video = noisy(np.kron(np.random.default_rng(0).random((30, 40)) < 0.02, np.full((5, 5), 4)))
    settings = {**choice, "false_alarm_probability": 1e-2}
    whole = detector_for(video, **settings).find_runs(video, 0, len(video), np.empty(0, RUN))
    detector, parts = detector_for(video, **settings), []
    for first, last in pairwise([0, BAND, 4 * BAND, 5 * BAND, len(video)]):
        start = max(first - detector.context, 0)
        part = video[start : last + detector.context]
        parts.append(detector.find_runs(part, first - start, last - start, np.empty(0, RUN)))
        parts[-1]["row"] += start
    assert len(whole) > 50
    assert np.concatenate(parts).tolist() == whole.tolist()


@each_choice
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (17, 17), (40, 1), (1, 70)])
def test_tiny_and_flat_video_gives_no_warning(choice, shape):
    assert not hits(np.zeros(shape, np.uint8), **choice).any()
    assert not hits(np.full(shape, 20, np.uint8), **choice).any()
    hits(noisy(np.full(shape, 1.0)), **choice)


@pytest.mark.parametrize("axis", [0, 1])
def test_smoothing_does_not_join_echoes_one_cell_apart(axis):
    amplitude = np.zeros((128, 128))
    amplitude[50:54, 60:64] = amplitude[55:59, 60:64] = 10
    assert count(hits(noisy(amplitude.T.copy() if axis else amplitude).copy())) == 2


def test_the_default_imports_no_other_detector():
    code = """
import sys
from stages.segmentation.detection import make_detector
from stages.settings import SegmentationSettings
make_detector(SegmentationSettings(), 255, 1, 1)
print(*sys.modules)
"""
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert "detectors.adaptive" in modules
    assert "detectors.scoring" not in modules
    assert "scipy.ndimage" not in modules
