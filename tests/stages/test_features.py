import numpy as np
import pytest
from skimage import measure as skimage_measure

from stages.features.stage import measure
from stages.messages import CHIP_SIDE, MEASURES, Patches


def hull(angle_deg, spacing=(1.0, 1.0), length=60, width=12, shape=(90, 90)):
    """A rectangle with a bright stern, as a patch of the given spacing in metres."""
    y, x = (
        (index - size / 2 + 0.3) * step
        for index, size, step in zip(np.indices(shape), shape, spacing, strict=True)
    )
    turned = (x + 1j * y) * np.exp(-1j * np.radians(angle_deg))
    inside = (abs(turned.real) <= length / 2) & (abs(turned.imag) <= width / 2)
    return (inside * np.where(turned.real < -length / 4, 1.0, 0.4)).astype(np.float32), spacing


def describe(*echoes):
    values = np.concatenate([picture.ravel() for picture, _ in echoes])
    shapes, spacings = (
        np.array([picture.shape for picture, _ in echoes]),
        np.array([step for _, step in echoes]),
    )
    patches = Patches(shapes, spacings, np.zeros(len(echoes)), values, values > 0)
    measures, chips = measure(patches, np.full(len(echoes), 1000.0))
    return dict(zip(MEASURES, measures.T, strict=True)), chips


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (0.8, 2.0), (2.0, 0.8)])
@pytest.mark.parametrize("angle_deg", [0, 30, 90, 200])
def test_sizes_are_in_metres_whatever_the_aspect_and_the_cells(angle_deg, spacing):
    measures, _ = describe(hull(angle_deg, spacing))
    assert np.exp(measures["log_length"]) == pytest.approx(60, abs=2.5)
    assert np.exp(measures["log_width"]) == pytest.approx(12, abs=2.5)
    assert np.exp(measures["log_area"]) == pytest.approx(720, rel=0.05)
    assert measures["along_beam"] == pytest.approx(abs(np.cos(np.radians(angle_deg))), abs=0.02)


def test_spreads_are_those_of_scikit_image():
    picture, spacing = hull(35, (0.8, 1.5))
    picture = np.ceil(picture)
    (region,) = skimage_measure.regionprops(picture.astype(int), spacing=spacing)
    measures, _ = describe((picture, spacing))
    assert 4 * np.exp(measures["log_length_spread"]) == pytest.approx(region.axis_major_length, rel=0.01)
    assert 4 * np.exp(measures["log_width_spread"]) == pytest.approx(region.axis_minor_length, rel=0.01)


def test_chips_are_aligned_with_the_bright_end_to_the_left():
    _, chips = describe(hull(0), hull(60, (0.8, 2.0)), hull(180), hull(290, (2.0, 0.8)))
    middle = CHIP_SIDE // 2
    assert (chips[:, middle, 6] > 240).all()
    assert chips[:, middle, 24] == pytest.approx(0.4 * 255, abs=3)
    assert (chips[:, :10] == 0).all()
    assert (chips[:, middle, [0, -1]] == 0).all()


def test_an_echo_is_measured_the_same_alone_and_in_a_batch():
    dot = np.ones((1, 1), np.float32), (3.0, 5.0)
    together, chips = describe(hull(10), dot, hull(70, shape=(80, 50)))
    alone, chip = describe(hull(70, shape=(80, 50)))
    assert all(np.isfinite(together[name]).all() and together[name][2] == alone[name][0] for name in MEASURES)
    np.testing.assert_array_equal(chips[2], chip[0])
