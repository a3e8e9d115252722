import numpy as np
import pytest
from scipy import ndimage

from stages.segmentation.denoising import DENOISERS, REACH, details
from stages.segmentation.detectors.bands import blur, mean_of_nine, spokes_around
from stages.segmentation.detectors.levels import typical

NOISE = np.random.default_rng(0).rayleigh(12, (64, 300)).astype(np.float32)


def test_both_means_are_that_of_scipy():
    expected, compiled = ndimage.uniform_filter(NOISE, 3, mode="mirror"), np.empty_like(NOISE[2:])
    mean_of_nine(NOISE, compiled)
    np.testing.assert_allclose(compiled, expected[1:-1], rtol=1e-5)
    np.testing.assert_allclose(DENOISERS["mean"](NOISE), expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["speckle", "wavelet"])
def test_noise_falls_further_than_by_the_mean_and_edges_stay_sharper(name):
    video = NOISE.copy()
    video[30:40, 150:160] += 200
    ours, mean = DENOISERS[name](video), DENOISERS["mean"](video)
    assert ours[:, :100].std() < 0.8 * mean[:, :100].std()
    assert ours[:, :100].mean() == pytest.approx(NOISE[:, :100].mean(), rel=0.02)
    step = [(picture[32:38, 150] - picture[32:38, 149]).mean() for picture in (ours, mean)]
    assert step[0] > 1.5 * step[1]


def test_wavelet_scales_reach_no_further_than_stated():
    point = np.zeros((41, 41), np.float32)
    point[20, 20] = 1
    reaches = [20 - np.flatnonzero(detail[20])[0] for detail in details(point, 3)]
    assert reaches == [2, REACH, 14]


def test_a_pulse_on_one_spoke_goes_and_an_echo_on_two_stays():
    video = np.zeros((16, 8), np.uint8)
    video[8:10, 3] = 200
    echo = video.copy()
    video[3] = 255
    np.testing.assert_array_equal(spokes_around(video, 0, 16, 0, reject=True), echo)
    np.testing.assert_array_equal(spokes_around(video, 0, 16, 0, reject=False), video)


@pytest.mark.parametrize("cells", [5, 16, 17, 200])
def test_the_compiled_filters_agree_with_scipy(cells):
    video, taps = np.random.default_rng(0).random((9, cells), np.float32), np.float32([1, 0, 4, 0, 2])
    expected = ndimage.correlate(video, np.outer(taps, taps), mode="mirror")
    np.testing.assert_allclose(blur(video, taps), expected, rtol=1e-5)
    tiles = np.repeat(np.float32([3, 3, 90, 3, 3, 5, 5, 5, 5]), 16)[None]
    assert typical(tiles, 5)[[0, 40, -1]].tolist() == [3, 3, 5]
