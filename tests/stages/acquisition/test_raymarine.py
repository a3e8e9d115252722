import numpy as np
import pytest

from tests.stages.acquisition import builders as build
from tests.stages.acquisition import makes

SPOKE = makes.quantum(0, bytes(200))


def test_the_range_is_unknown_until_a_status_gives_it_and_a_broken_one_changes_nothing():
    statuses = [makes.raymarine_status("quantum", *setting) for setting in ((1,), (2,), (3, 20))]
    frames, malformed = makes.play([SPOKE, *(payload for status in statuses for payload in (status, SPOKE))])
    np.testing.assert_allclose(build.spokes(frames).cell_m, [np.nan, 18.52, 37.04, 37.04])
    assert malformed == 1


def test_quantum_doppler_follows_its_report():
    on, off = (b"\x30\x00\x28\x00" + bytes([mode, 0, 1, 0]) for mode in (3, 0))
    frames, _ = makes.play([SPOKE, on, SPOKE, off, SPOKE])
    assert [frame.doppler for frame in frames] == [(0, 0), (255, 254), (0, 0)]


def test_the_run_length_code():
    (frame,), _ = makes.play([makes.quantum(0, bytes(6), code=b"\x07\x5c\x03\x09\x5c\x01\x5c\x02")])
    assert frame.video.tolist() == [[7, 9, 9, 9, 0x5C, 2]]


@pytest.mark.parametrize(
    "payload",
    [
        makes.quantum(250, bytes(200)),
        makes.quantum(0, bytes(2049)),
        makes.quantum(0, bytes(200), code=b"\x5c\xff\x01" * 9),
        makes.quantum(0, bytes(200), code=b"\x01\x5c\xff"),
        makes.quantum(0, bytes(200), selected_cells=0),
        makes.e_series([(0, np.zeros(512, np.uint8)), (2048, np.zeros(512, np.uint8))]),
        makes.e_series([(0, np.zeros(512, np.uint8))] * 2)[:-1],
    ],
    ids=["angle", "too long", "expands too far", "cut run", "no scale", "e-series angle", "cut record"],
)
def test_a_malformed_datagram_is_counted(payload):
    frames, malformed = makes.play([SPOKE, payload])
    assert (len(build.spokes(frames).video), malformed) == (1, 1)


@pytest.mark.parametrize("extra", [False, True])
@pytest.mark.parametrize(
    ("video", "full_scale"), [(makes.speckle(5, 512, (0, 5, 12, 15)), 15), (makes.speckle(5, 1024), 255)]
)
def test_e_series_cells_come_back_with_or_without_the_optional_record(video, full_scale, extra):
    (frame,), malformed = makes.play([makes.e_series(list(enumerate(video)), extra)])
    assert np.array_equal(frame.video, video)
    assert (frame.full_scale, frame.angle_deg[0], malformed) == (full_scale, 180, 0)
