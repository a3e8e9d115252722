import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.formats.navico import Navico
from stages.acquisition.router import Router
from tests.stages.acquisition import builders as build


def decode(*spokes):
    return list(Navico().decode(Datagrams.of([build.datagram(5.0, build.navico_payload(spokes))])))


def test_the_low_nibble_is_nearer_and_cells_are_placed_by_their_middle():
    (frame,) = decode(build.navico_spoke(1024, range_m=2048)[:24] + b"\x3f" + bytes(511))
    assert frame.video[0, :3].tolist() == [15, 3, 0]
    assert (frame.start_m, frame.cell_m, frame.full_scale, frame.angle_deg[0]) == (1, 2, 15, 90)


def test_a_heading_is_true_magnetic_or_absent():
    frames = decode(*(build.navico_spoke(0, heading=code) for code in (0x4400, 0xC400, 0x0800, 0x5400, 0)))
    np.testing.assert_equal(
        [(frame.magnetic, frame.heading_deg) for frame in frames],
        [(False, [90, np.nan]), (True, [180, np.nan, 0])],
    )


@pytest.mark.parametrize(("mode", "flags"), [(0, (0, 0)), (1, (15, 14)), (2, (15, 0)), (9, (0, 0))])
def test_doppler_follows_the_report_of_the_range_that_is_played(mode, flags):
    before, after = build.navico_stream(2, start_s=0)
    reports = [
        build.datagram(0.01, b"\x08\xc4" + bytes(16) + bytes([value, 0, 0]), to=to)
        for value, to in ((mode, "236.6.7.9:6679"), (mode ^ 1, "236.6.7.15:6659"))
    ]
    router = Router()
    frames = [*router.feed(Datagrams.of([before, *reports, after])), *router.finish()]
    assert [frame.doppler for frame in frames] == [(0, 0), flags]


def test_a_change_of_range_within_a_datagram_starts_a_frame():
    frames = decode(*(build.navico_spoke(0, range_m=range_m) for range_m in (1024, 0, 0, 2048)))
    np.testing.assert_equal([(len(f.video), f.cell_m) for f in frames], [(1, 1), (2, np.nan), (1, 2)])


def test_spokes_are_spread_evenly_and_not_over_a_pause():
    stream = build.navico_stream(3, start_s=10) + build.navico_stream(1, start_s=15)
    time_s = build.spokes(Navico().decode(Datagrams.of(stream))).time_s
    np.testing.assert_allclose(np.diff(time_s[31:96]), build.NAVICO_PERIOD_S / 32)
    assert 14.95 < time_s[96] < time_s[-1] == 15


STREAM = build.navico_stream(3)


@given(
    st.lists(st.tuples(st.integers(0, 40) | st.integers(0, 17159), st.integers(0, 255)), max_size=6),
    st.just(17160) | st.integers(0, 17160),
)
def test_a_damaged_datagram_is_whole_or_counted_and_spares_its_neighbours(edits, size):
    payload = bytearray(STREAM[1].payload)
    for position, value in edits:
        payload[position] = value
    router = Router()
    batch = Datagrams.of([STREAM[0], STREAM[1]._replace(payload=bytes(payload[:size])), STREAM[2]])
    spokes = build.spokes([*router.feed(batch), *router.finish()])
    clean = build.spokes(Navico().decode(Datagrams.of(STREAM)))

    assert len(spokes.video) + 32 * router.malformed == 96
    assert np.array_equal(spokes.video[:32], clean.video[:32])
    assert np.array_equal(spokes.video[-32:], clean.video[-32:])
    assert (spokes.angle_deg < 360).all()
