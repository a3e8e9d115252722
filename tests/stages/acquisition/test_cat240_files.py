import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from pipeline.errors import InputError
from stages.acquisition.capture import chunks
from stages.acquisition.files import FileSource, check_inputs
from stages.messages import Frame
from tests.stages.acquisition.cat240 import CELL_M, OTHER_CATEGORY, SUMMARY, block, noise, record, spokes_of


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("blocks") / "video.bin"


def play(path, content=None):
    if content is not None:
        path.write_bytes(content)
    check_inputs([path])
    source = FileSource([path])
    with capture_logs() as logs:
        spokes = spokes_of([message for message in source if isinstance(message, Frame)])
    spokes.causes = [log["cause"] for log in logs if "cause" in log]
    spokes.malformed = source.counters()["malformed"]
    return spokes


def turning(times_s, ticks=lambda time_s: int(time_s % 86400 * 128), **options):
    return [
        block(record([1], 32 * n, unit=4, tick=ticks(time_s), **options)) for n, time_s in enumerate(times_s)
    ]


def test_the_real_message(data):
    (frame,) = play(data / "radar" / "cat240-1.bin").frames
    assert (frame.video.shape, frame.video.sum(), frame.video.max()) == ((1, 6000), 36444, 199)
    assert (frame.start_m, frame.cell_m) == pytest.approx((0, CELL_M))
    assert (frame.angle_deg[0], frame.time_s[0]) == pytest.approx((335.0006, 49252.921875))


@pytest.mark.parametrize("chunk_bytes", [251, chunks.CHUNK_BYTES])
@pytest.mark.parametrize("save", [bytes, gzip.compress])
def test_other_categories_and_summaries_are_skipped(path, monkeypatch, save, chunk_bytes):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    video = noise((20, 2, 700))
    blocks = [
        block(record(part, 32 * n, near=700 * half, tick=5_000_000 + n // 6))
        for n, spoke in enumerate(video)
        for half, part in enumerate(spoke)
    ]
    spokes = play(path, save(OTHER_CATEGORY.join([b"", block(SUMMARY), *blocks, b""])))
    assert spokes.video == video.reshape(20, -1).tolist()
    assert (spokes.malformed, spokes.causes) == (0, [])
    assert spokes.time_s[0] == 5_000_000 / 128


@pytest.mark.parametrize("rpm", [12, 24, 60])
@pytest.mark.parametrize("start_s", [36000.003, 86399.0], ids=["morning", "midnight"])
def test_spokes_are_spread_within_a_step_of_the_time(path, rpm, start_s):
    step_s = 60 / rpm / 2048
    times_s = start_s + np.arange(4096) * step_s
    found_s = np.array(play(path, b"".join(turning(times_s))).time_s)
    assert found_s == pytest.approx(times_s, abs=0.012, rel=0)
    assert found_s[200:] == pytest.approx(times_s[200:], abs=1.1 * step_s, rel=0)
    assert np.diff(found_s[200:]).min() > 0


@pytest.mark.parametrize("tick", [None, 0, 1280], ids=["absent", "zero", "stuck"])
def test_without_a_time_the_antenna_turns_at_24_rpm(path, tick):
    time_s = play(path, b"".join(turning(range(4097), lambda _: tick))).time_s
    assert np.diff(time_s) == pytest.approx(2.5 / 2048)


def test_a_time_in_whole_seconds_is_filled_in(path):
    times_s = 1000 + np.arange(8192) * 2 / 2048
    time_s = play(path, b"".join(turning(times_s, lambda time_s: int(time_s) * 128))).time_s
    assert time_s[3072:] == pytest.approx(times_s[3072:], abs=0.002, rel=0)


def test_two_radars_in_a_file_are_not_mixed(path):
    times_s = 1000 + np.arange(300) / 800
    busy = [block(record([2] * 99, 32 * n + 9000, tick=int(t * 128), radar=7)) for n, t in enumerate(times_s)]
    spokes = play(path, b"".join(map(bytes.__add__, turning(times_s), busy)))
    assert spokes.video == [[2] * 99] * 300
    assert spokes.time_s == pytest.approx(times_s, abs=0.008, rel=0)


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (b"\xf0", "cut short"),
        (block(record([1]))[:-1], "cut short"),
        (bytes(9), "damaged: a block claims 0 bytes"),
    ],
)
def test_a_cut_file_gives_what_it_holds(path, end, cause):
    spokes = play(path, b"".join(turning(range(5))) + end)
    assert (len(spokes.video), spokes.causes) == (5, [cause])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (OTHER_CATEGORY * 9, "known format"),
        ("\U0001f6a2 log".encode() * 9999, "known format"),
        (block(record([1]))[:-1], "cut short"),
    ],
    ids=["no video", "text", "cut"],
)
def test_a_file_with_no_whole_video_block_is_refused(path, content, cause):
    with pytest.raises(InputError, match=cause):
        play(path, content)


@given(st.lists(st.tuples(st.integers(200, 1400), st.integers(0, 255)), max_size=12))
def test_damage_never_stops_the_replay(path, changes):
    content = bytearray(b"".join(turning(np.arange(40) / 500)))
    for at, value in changes:
        content[at] = value
    spokes = play(path, content)
    assert len(spokes.video) >= 5
    assert np.all(np.diff(spokes.time_s) >= 0)
