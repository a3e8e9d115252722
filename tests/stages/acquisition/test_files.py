import gzip
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from pipeline.errors import InputError
from stages.acquisition.capture import chunks
from stages.acquisition.datagrams import Datagrams
from stages.acquisition.files import FileSource, check_inputs
from stages.acquisition.formats.navico import Navico
from tests.stages.acquisition import builders as build

STREAM = build.navico_stream(4)
PACKETS = build.packets(STREAM)
FRAMES = list(Navico().decode(Datagrams.of(STREAM)))
PCAP, PCAPNG = build.pcap(PACKETS), build.pcapng(PACKETS)
UNFRAGMENTED = build.packets(STREAM, mtu=65535)

FILES = {
    **{link: build.pcap(PACKETS, link) for link in build.LINKS},
    "big_endian_nanoseconds": build.pcap(PACKETS, order=">", digits=9),
    "gzip": gzip.compress(PCAP),
    "unfragmented": build.pcap(UNFRAGMENTED),
    "each_packet_twice": build.pcap([packet for packet in UNFRAGMENTED for _ in range(2)]),
    "pcapng_gzip": gzip.compress(PCAPNG),
    "interfaces": build.pcapng(PACKETS, [("ethernet", 6), ("cooked2", 9), ("raw", 9)]),
    "sections": build.pcapng(PACKETS[:20]) + build.pcapng(PACKETS[20:], [("cooked", 9)], order=">"),
}


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")

    def save(content, name="capture"):
        (folder / name).write_bytes(content)
        return folder / name

    return save


@pytest.mark.parametrize("chunk_bytes", [997, chunks.CHUNK_BYTES])
@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_spokes(save, monkeypatch, name, chunk_bytes):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    source = FileSource([save(FILES[name])])
    build.assert_same_spokes(source, FRAMES)
    assert source.counters() == {"progress": 1, "malformed": 0, "incomplete": 0}


def cut_gzip(content):
    packer = zlib.compressobj(wbits=31)
    return packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize(
    "content",
    [PCAP[:-9], PCAPNG[:-9], cut_gzip(PCAP[:-9]), build.pcap(PACKETS[:37]) + bytes(999)],
    ids=["pcap", "pcapng", "gzip", "zeroed"],
)
def test_a_cut_file_gives_all_it_holds_and_one_warning(save, content):
    path = save(content)
    source = FileSource([path])
    with capture_logs() as logs:
        check_inputs([path])
        build.assert_same_spokes(source, Navico().decode(Datagrams.of(STREAM[:3])))
    assert [log["file"] for log in logs if log["log_level"] == "warning"] == [str(path)]
    assert source.counters()["incomplete"] == 1


def test_a_datagram_may_straddle_two_files(save):
    paths = save(build.pcap(PACKETS[:17]), "a"), save(build.pcapng(PACKETS[17:]), "b")
    build.assert_same_spokes(FileSource(paths), FRAMES)


REFUSED = {
    "is empty": b"",
    "not a capture": b"time,range\n1,2\n",
    "no radar video of a known format": build.pcap(build.packets([build.datagram(1, b"hello")])),
    "cut short": PCAP[:10],
    "damaged": b"\x1f\x8b" + bytes(50),
    "link type 105": PCAP[:20] + b"\x69" + PCAP[21:],
    "snapshot length": build.pcap(PACKETS, snap=96),
    "filtered by port": build.pcap(PACKETS[::12]),
}


def test_a_bad_file_is_named_with_its_cause(save, tmp_path):
    cases = {cause: save(content, f"bad{n}") for n, (cause, content) in enumerate(REFUSED.items())}
    cases |= {"No such file": tmp_path / "absent", "is a directory": tmp_path}
    for cause, path in cases.items():
        with pytest.raises(InputError, match=cause) as error:
            check_inputs([path])
        assert str(error.value).startswith(str(path))


def test_a_stream_that_is_absent_is_refused_with_those_present(save):
    with pytest.raises(InputError, match=f"no video on 236.6.7.9:1, only on {build.VIDEO}"):
        check_inputs([save(PCAP)], "236.6.7.9:1")


@pytest.mark.parametrize("step_s", [-3600, -2, 3600])
def test_a_step_of_the_clock_is_closed(save, step_s):
    stepped = [(time_s + step_s * (n >= 24), packet) for n, (time_s, packet) in enumerate(PACKETS)]
    time_s = build.spokes(FileSource([save(build.pcap(stepped))])).time_s
    assert (np.diff(time_s) >= 0).all()
    np.testing.assert_allclose(time_s, build.spokes(FRAMES).time_s, rtol=0, atol=0.05)


@pytest.mark.parametrize(("later_s", "span_s"), [(-86400, 0.24), (86400, 86400.12)])
def test_a_second_file_keeps_its_date_unless_that_is_earlier(save, later_s, span_s):
    second = build.navico_stream(4, build.START_S + later_s, to="236.6.9.51:7059")
    paths = save(PCAP, "a"), save(build.pcap(build.packets(second)), "b")
    time_s = build.spokes(FileSource(paths)).time_s
    assert len(time_s) == 256
    assert (np.diff(time_s) >= 0).all()
    assert time_s[-1] - build.START_S == pytest.approx(span_s, abs=1e-3)


@pytest.mark.parametrize("name", ["vlan", "unfragmented", "gzip", "sections"])
@given(st.lists(st.tuples(st.integers(0, 150) | st.integers(0, 50_000), st.integers(0, 255))), st.integers(0))
def test_a_damaged_file_is_played_or_refused(save, name, edits, cut):
    content = bytearray(FILES[name])
    for position, value in edits:
        content[position] = value
    try:
        frames = list(FileSource([save(content[: len(content) - cut % len(content)])]))
    except InputError:
        return
    time_s = np.concatenate([[], *(frame.time_s for frame in frames)])
    assert len(time_s) <= 128
    assert (np.diff(time_s) >= 0).all()


def test_memory_does_not_grow_with_the_file(save):
    def peak_bytes(count):
        stream = [STREAM[n % 4]._replace(time_s=n * 0.04) for n in range(count)]
        source = FileSource([save(build.pcap(build.packets(stream, checksum=False)))])
        tracemalloc.start()
        spokes = sum(len(frame.video) for frame in source)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert spokes == 32 * count
        return peak

    assert peak_bytes(2000) < 1.2 * peak_bytes(250)


def test_checking_inputs_does_not_import_numba():
    code = "import sys, stages.acquisition.files; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
