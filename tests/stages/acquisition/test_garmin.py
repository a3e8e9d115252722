import numpy as np
import pytest

from tests.stages.acquisition import builders as build
from tests.stages.acquisition import makes


def test_a_flickering_cell_count_keeps_the_scale_and_a_new_range_does_not():
    settings = [(695, 4167), (698, 4185)] * 4 + [(698, 2093)]
    frames, _ = makes.play([makes.garmin(0, b"\x01" * cells, range_m) for cells, range_m in settings])
    assert [(frame.video.shape, round(frame.cell_m, 3)) for frame in frames] == [
        ((1, 695), 5.996),
        ((7, 698), 5.996),
        ((1, 698), 2.999),
    ]
    assert frames[1].video.sum(axis=1).tolist() == [698, 695] * 3 + [698]


@pytest.mark.parametrize(
    "payload",
    [
        makes.garmin(11520, bytes(9)),
        makes.garmin(0, b""),
        makes.garmin(0, bytes(2049)),
        makes.garmin(0, bytes(9))[:-1],
    ],
    ids=["angle", "empty", "too long", "cut"],
)
def test_a_malformed_spoke_is_counted(payload):
    frames, malformed = makes.play([makes.garmin(32, bytes(9)), payload])
    assert (build.spokes(frames).angle_deg.tolist(), malformed) == ([1], 1)


def test_a_range_of_zero_is_unknown():
    (frame,), _ = makes.play([makes.garmin(0, bytes(9), range_m=0)])
    assert np.isnan(frame.cell_m)
