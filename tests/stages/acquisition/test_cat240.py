import tracemalloc
import zlib
from itertools import groupby

import numpy as np
import pytest
from asterix.generated import Cat_240_1_3
from hypothesis import given, settings
from hypothesis import strategies as st

from stages.acquisition.formats.cat240 import Cat240
from tests.stages.acquisition.cat240 import (
    CELL_FS,
    CELL_M,
    OTHER_CATEGORY,
    SUMMARY,
    UNITS,
    WIDTHS,
    block,
    datagrams,
    decode,
    noise,
    pack,
    record,
)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("bits", WIDTHS)
def test_cells_keep_their_wire_values(bits, unit, compress):
    video = noise((3, 101), bits)
    options = {"bits": bits, "unit": unit, "compress": compress}
    spokes = decode([block(record(row, 32 * n, **options)) for n, row in enumerate(video)])
    assert spokes.video == video.tolist()
    frame = spokes.frames[0]
    assert (frame.full_scale, frame.video.dtype) == (2**bits - 1, f"u{max(bits // 8, 1)}")
    assert np.isnan(frame.heading_deg).all()


@pytest.mark.parametrize(
    ("bits", "cells"),
    [(1, [1, 0, 1, 1, 0, 1, 0, 0]), (2, [2, 3, 1, 0]), (4, [11, 4]), (16, [0xB401]), (32, [0xB4010203])],
)
def test_the_most_significant_comes_first(bits, cells):
    assert decode([block(record(cells, bits=bits, video=b"\xb4\x01\x02\x03"))]).video == [cells]


@pytest.mark.parametrize(("item", "unit"), [("050", 4), ("051", 64), ("052", 256)])
@pytest.mark.parametrize(("header", "duration", "cell_m"), [("040", 50, 7.49481), ("041", CELL_FS, CELL_M)])
@pytest.mark.parametrize("bits", WIDTHS)
def test_reads_what_libasterix_writes(bits, header, duration, cell_m, item, unit):
    cells = noise(99, bits)
    packed = pack(cells, bits)
    source = {"010": (("SAC", 1), ("SIC", 2)), "140": 12345}
    video = {
        "000": 2,
        "020": 7,
        header: (("STARTAZ", (90, "°")), ("ENDAZ", 16448), ("STARTRG", 10), ("CELLDUR", duration)),
        "048": (("C", 0), 0, ("RES", WIDTHS.index(bits) + 1)),
        "049": (("NBVB", len(packed)), ("NBCELLS", len(cells))),
        item: [int.from_bytes(packed[at : at + unit].ljust(unit)) for at in range(0, len(packed), unit)],
        "RE": b"more",
        "SP": b"private",
    }
    records = [Cat_240_1_3.cv_record.create(source | items) for items in ({"000": 1, "030": [65, 66]}, video)]
    payload = Cat_240_1_3.create(records).unparse().to_bytes()
    assert Cat240.is_video(datagrams([payload])).all()
    (frame,) = decode([payload]).frames
    assert frame.video.tolist() == [cells.tolist()]
    assert (frame.start_m, frame.cell_m) == pytest.approx((10 * cell_m, cell_m), rel=1e-6)
    assert frame.angle_deg == pytest.approx([90.17578125])


@pytest.mark.parametrize(("start", "end", "steps"), [(65500, 100, 32), (65436, 36, 65504), (65520, 16, 0)])
def test_an_azimuth_pair_may_straddle_the_bow(start, end, steps):
    assert decode([block(record([1], start, end))]).angle_deg == [steps * 360 / 65536]


def test_a_datagram_may_hold_many_blocks_and_records():
    first, second, third = (record([n, n], 32 * n, tick=5, extras=True) for n in (1, 2, 3))
    payloads = [
        block(SUMMARY),
        OTHER_CATEGORY + block(first, SUMMARY, second) + OTHER_CATEGORY + block(third),
    ]
    assert Cat240.is_video(datagrams(payloads)).all()
    spokes = decode(payloads)
    assert (spokes.video, spokes.malformed) == ([[1, 1], [2, 2], [3, 3]], 0)
    assert np.all(np.diff(spokes.time_s) > 0)


def test_other_traffic_is_not_video():
    others = [b"", b"\xf0", OTHER_CATEGORY * 3, *(row.tobytes() for row in noise((5000, 200)))]
    assert not Cat240.is_video(datagrams(others)).any()


@pytest.mark.parametrize("batch", [1, 2, 100])
@pytest.mark.parametrize("compress", [False, True])
def test_split_spokes_are_joined_and_lost_parts_left_empty(batch, compress):
    video, payloads = noise((5, 90), 4), []
    for spoke, near in np.ndindex(5, 3):
        part = video[spoke, 30 * near : 30 * near + 30]
        if spoke == near + 1:
            part[:] = 0
        else:
            payloads.append(block(record(part, 32 * spoke, near=7 + 30 * near, bits=4, compress=compress)))
    spokes = decode(payloads, batch)
    assert spokes.video == video.tolist()
    assert spokes.frames[0].start_m == pytest.approx(7 * CELL_M)


def test_a_repeated_azimuth_is_a_new_spoke():
    assert decode([block(record([n, n])) for n in (1, 2)]).video == [[1, 1], [2, 2]]


@pytest.mark.parametrize("counts", [noise(2000, 9), np.arange(2000)], ids=["random", "rising"])
def test_a_varying_cell_count_seldom_breaks_the_stream(counts):
    spokes = decode([block(record(np.ones(count), 32 * n)) for n, count in enumerate(counts)])
    assert [sum(row) for row in spokes.video] == counts.tolist()
    assert len(list(groupby(spokes.scales))) <= 40


def test_frames_narrow_again_after_the_spokes_have():
    short = [block(record([1, 2], 32 * n)) for n in range(2048)]
    spokes = decode([block(record([1] * 50, -32)), *short * 9])
    assert (len(spokes.video[1]), spokes.video[-1]) == (50, [1, 2])


def test_a_change_of_range_starts_a_new_frame():
    spokes = decode([block(record([1] * 9)), block(record([2] * 5, 32, duration=20, nano=True))])
    assert spokes.video == [[1] * 9, [2] * 5]
    assert [frame.cell_m for frame in spokes.frames] == pytest.approx([CELL_M, 2.99792], rel=1e-5)


GOOD = record([1, 2, 3])
MALFORMED = {
    "cut block": block(GOOD)[:-1],
    "cut record": block(GOOD[:-1]),
    "stray bytes": block(GOOD) + b"\xf0",
    "empty block length": block(GOOD) + b"\xf0\0\0",
    "good then bad": block(GOOD, GOOD[:20]),
    "unknown message type": block(GOOD[:4] + b"\3" + GOOD[5:]),
    "unknown width": block(record([1], bits=64, video=bytes(8))),
    "too few bytes": block(record([1] * 9, video=bytes(8))),
    "no cell size": block(record([1], duration=0)),
    "too far": block(record([1], near=1 << 31)),
    "too many cells": block(record(np.zeros(65537), compress=True)),
    "not zlib": block(record([1], compress=True, video=b"nonsense")),
    "cut zlib": block(record([0] * 9, compress=True, video=zlib.compress(bytes(9))[:-1])),
    "short zlib": block(record([0] * 9, compress=True, video=zlib.compress(bytes(8)))),
    "long zlib": block(record([0] * 9, compress=True, video=zlib.compress(bytes(10**6)))),
    "too much zlib": block(
        *[record(range(65536), bits=32, compress=True, video=zlib.compress(bytes(1 << 18)))] * 17
    ),
}


@pytest.mark.parametrize("payload", MALFORMED.values(), ids=MALFORMED)
@pytest.mark.parametrize("batch", [1, 3])
def test_a_malformed_datagram_is_counted_and_skipped(payload, batch):
    spokes = decode([block(record([7], 32)), payload, block(record([8], 64))], batch)
    assert (spokes.video, spokes.malformed) == ([[7], [8]], 1)


def test_a_batch_does_not_expand_all_at_once():
    decode([block(GOOD)])
    wide = record(range(65536), bits=32, compress=True, video=zlib.compress(bytes(1 << 18)))
    decoder = Cat240()
    tracemalloc.start()
    spokes = sum(len(frame.video) for frame in decoder.decode(datagrams([block(wide)] * 400)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert spokes == 399
    assert peak < 30 << 20  # of 100 MiB


records = st.builds(
    record,
    st.lists(st.integers(0, 1), max_size=20),
    azimuth=st.integers(0, 2),
    near=st.sampled_from([0, 20, 40, 65530, 70000]),
    bits=st.sampled_from([8, 8, *WIDTHS]),
    unit=st.just(4),
    compress=st.booleans(),
    extras=st.booleans(),
    tick=st.none() | st.just(1),
)


@st.composite
def damaged(draw):
    payload = bytearray(block(*draw(st.lists(records, min_size=1, max_size=3))))
    for _ in range(draw(st.integers(0, 2))):
        payload[draw(st.integers(0, len(payload) - 1))] = draw(st.integers(0, 255))
    return bytes(payload[: draw(st.none() | st.none() | st.integers(0, len(payload)))])


@settings(max_examples=120)
@given(st.lists(damaged() | records.map(block), min_size=1, max_size=8))
def test_damage_stays_in_bounds_and_batches_do_not_matter(payloads):
    together, apart = decode(payloads), decode(payloads, batch=1)
    assert together.malformed == apart.malformed == sum(decode([one]).malformed for one in payloads)
    assert (together.video, together.scales) == (apart.video, apart.scales)
    assert together.time_s == apart.time_s


@pytest.mark.parametrize("compress", [False, True])
def test_no_single_byte_takes_a_loop_out_of_bounds(compress):
    whole = block(SUMMARY, record([1] * 5, bits=2, unit=4, tick=1, extras=True, compress=compress))
    for at in range(len(whole)):
        for value in (0, 1, 6, 0x81, 0xFF):
            spokes = decode([whole[:at] + bytes([value]) + whole[at + 1 :]])
            assert len(spokes.video) + spokes.malformed <= 1
        body = whole[3:at]
        assert decode([block(body)]).malformed == (body not in (b"", SUMMARY))
