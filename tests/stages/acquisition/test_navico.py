import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.files import FileSource
from stages.acquisition.formats.navico import Navico
from stages.acquisition.router import Router
from stages.acquisition.stage import Acquisition
from stages.settings import AcquisitionSettings
from tests.stages.acquisition import builders as build

# Whether the heading that each capture holds is true.
CAPTURES = {
    "3g-trueheading.pcap.gz": True,
    "4g-heading.pcap.gz": False,
    "4g-ranges-km.pcap.gz": False,
    "br24-ranges-nm.pcap.gz": False,
    "halo-velocitytrack-away.pcap.gz": True,
    "halo20-ranges.pcap.gz": False,
    "halo_and_0183.pcap": True,
    "halo_start_transmit_off.pcap.gz": False,
}


def decode(*spokes):
    return list(Navico().decode(Datagrams.of([build.datagram(5.0, build.navico_payload(spokes))])))


@pytest.mark.parametrize("name", CAPTURES)
def test_real_captures_match_their_known_totals(data, name):
    with (data / "radar/expected.tsv").open() as table:
        rows = {row["file"]: row for row in csv.DictReader(table, delimiter="\t") if row["make"] == "navico"}
    assert rows.keys() == CAPTURES.keys()
    row = rows[name]
    source = Acquisition(FileSource([data / "radar" / name]), AcquisitionSettings())
    spokes = build.spokes(source)

    assert source.counters() == {
        "progress": 1,
        "malformed": 0,
        "incomplete": int(row["incomplete_datagrams"]),
        "spokes": int(row["spokes"]),
        "turns": int(row["full_revs"]),
        "data_s": pytest.approx(float(row["seconds"]), abs=0.11),
    }
    assert spokes.video.shape == (int(row["spokes"]), int(row["cells"]))
    assert spokes.video.sum() == int(row["sample_sum"])
    assert spokes.angle_deg[0] == int(row["first_angle_raw"]) * 360 / 4096
    assert spokes.cell_m[0] * 1024 == pytest.approx(float(row["first_range_m"]), abs=0.051)
    ranges_m = sorted({round(cell_m * 1024) for cell_m in np.unique(spokes.cell_m)})
    assert ranges_m == [int(value) for value in row["ranges_m"].split(",")]
    assert (np.diff(spokes.time_s) >= 0).all()
    if CAPTURES[name]:
        assert (
            f"{np.nanmin(spokes.heading_deg):.1f}..{np.nanmax(spokes.heading_deg):.1f}" == row["heading_deg"]
        )
    else:
        assert np.isnan(spokes.heading_deg).all()


def test_the_low_nibble_is_nearer_and_cells_are_placed_by_their_middle():
    (frame,) = decode(build.navico_spoke(1024, range_m=2048)[:24] + b"\x3f" + bytes(511))
    assert frame.video[0, :3].tolist() == [15, 3, 0]
    assert (frame.start_m, frame.cell_m, frame.full_scale, frame.angle_deg[0]) == (1, 2, 15, 90)


def test_only_a_true_heading_is_given():
    (frame,) = decode(*(build.navico_spoke(0, heading=code) for code in (0x4400, 0x0400, 0xC400, 0x5400)))
    np.testing.assert_equal(frame.heading_deg, [90, np.nan, np.nan, np.nan])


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
