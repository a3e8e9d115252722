import numpy as np
import pytest
from structlog.testing import capture_logs

from tests.stages.acquisition import builders as build
from tests.stages.acquisition import makes

VIDEO = makes.speckle(3, 430)
SPOKES = list(enumerate(VIDEO))


@pytest.mark.parametrize("coding", range(4))
def test_cells_come_back_in_every_coding(coding):
    frames, malformed = makes.play([makes.furuno(SPOKES, coding)] * 2)
    assert np.array_equal(build.spokes(frames).video, np.vstack((VIDEO, VIDEO)))
    assert malformed == 0


@pytest.mark.parametrize(
    ("coding", "codes", "second"),
    [
        (1, (b"\x05\x08\x0b", b"\x04\x05\x06\x01"), [4, 4, 4, 6, 6, 6, 6, 6]),
        (2, (b"\x05\x08\x0b", b"\x04\x05\x06\x01"), [4, 0, 8, 6, 8, 8, 8, 8]),
        (3, (b"\x09\x08\x15", b"\x04\x0a\x05\x0c\x01"), [4, 0, 8, 8, 12, 12, 12, 12]),
    ],
)
def test_codes_worked_out_on_paper(coding, codes, second):
    (frame,), _ = makes.play([makes.furuno(list(enumerate(codes)), coding)])
    assert frame.video.tolist() == [[0, 0, 8, 8, 8, 8, 8, 8], second]


def test_a_heading_is_given_only_where_it_is_flagged():
    frames, _ = makes.play([makes.furuno(SPOKES[:1], heading=heading) for heading in (None, 0, 2048)])
    np.testing.assert_equal(build.spokes(frames).heading_deg, [np.nan, 0, 90])


def test_the_range_index_is_not_in_order_of_range():
    frames, _ = makes.play([makes.furuno(SPOKES, range_index=index) for index in (21, 19, 15, 20, 22)])
    np.testing.assert_allclose([frame.cell_m * 500 / 1852 for frame in frames], [1 / 16, 36, 48, 64, np.nan])


def test_missing_spokes_are_no_fault_but_a_cut_one_is():
    frames, malformed = makes.play([makes.furuno(SPOKES)[:-8], makes.furuno(SPOKES[1:], announced=9)])
    assert np.array_equal(build.spokes(frames).video, VIDEO[1:])
    assert malformed == 1


@pytest.mark.parametrize(("stream", "range_nm"), [(None, 1), (build.VIDEO, 1), (f"{build.VIDEO}/B", 6)])
def test_each_range_of_a_dual_range_radar_is_a_stream(stream, range_nm):
    pair = [makes.furuno(SPOKES), makes.furuno(SPOKES[:2], range_index=9, second=True)]
    with capture_logs() as logs:
        (frame,), malformed = makes.play(pair * 3, stream)
    assert (frame.cell_m, malformed) == (range_nm * 1852 / 500, 0)
    assert logs[0].get("others") == (None if stream else [f"{build.VIDEO}/B@{build.RADAR}"])
