import socket
import struct
import time
from contextlib import closing, contextmanager
from itertools import pairwise
from threading import Event

import numpy as np
import pytest
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Tick
from stages.acquisition import streams
from stages.acquisition.live import intake, listener, source, watch
from stages.acquisition.live.settings import InputSettings
from stages.acquisition.live.source import LiveSource
from stages.acquisition.stage import Acquisition
from stages.messages import Frame
from stages.settings import AcquisitionSettings
from tests.namespace import hosts
from tests.stages.acquisition.builders import navico_stream, spokes

GROUP = "236.6.7.8:6678"
BEACONS = "236.6.7.5:6878"


class Listening:
    def __init__(self, live, stream, logs):
        self.counters, self._stream, self.logs = live.counters, stream, logs
        self.messages = [next(stream)]

    def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, (self.logs, self.counters())
            self.messages.append(next(self._stream))

    def until_logged(self, words, times=1):
        self.until(lambda: sum(words in str(line) for line in self.logs) >= times)

    def until_spokes(self, count):
        self.until(lambda: sum(len(frame.video) for frame in self.all(Frame)) >= count)
        return spokes(self.messages)

    def all(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]


@contextmanager
def listening(**settings):
    with capture_logs() as logs:
        live = LiveSource(InputSettings(**{"sensors": ()} | settings))
        with closing(iter(live)) as stream:
            yield Listening(live, stream, logs)


def free_address(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return "{}:{}".format(*probe.getsockname())


def split(address):
    host, port = address.split(":")
    return host, int(port)


def send(payloads, to, origin="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((origin, 0))
        if origin != "127.0.0.1":
            udp.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(origin))
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        for payload in payloads:
            udp.sendto(payload, split(to))


def video(count, **spoke):
    return [datagram.payload for datagram in navico_stream(count, **spoke)]


def beacon(*addresses):
    entries = [struct.pack(">B3x4sH", 0x10, socket.inet_aton(split(a)[0]), split(a)[1]) for a in addresses]
    return b"\x01\xb2" + bytes(22) + struct.pack("<HHxBH", 1, 0x10, 1, len(entries)) + b"".join(entries)


@pytest.fixture(autouse=True)
def _short_survey(monkeypatch):
    monkeypatch.setattr(streams, "SURVEY_S", 0.2)
    monkeypatch.setattr(source, "TEND_EVERY_S", 0.1)


@pytest.fixture
def boat():
    """The test runs on a host with two cables to another: 10.1.0.0/24 on a0, and 10.2.0.0/24 on b0."""
    with hosts(2) as (host, radar):
        host.cable("a0", "10.1.0.1", radar, "10.1.0.2")
        host.cable("b0", "10.2.0.1", radar, "10.2.0.2")
        yield host, radar


def test_unicast_video_arrives_cell_for_cell_and_never_behind_a_tick():
    address = free_address()
    with listening(radar=(address,)) as live:
        send(video(4), address)
        got = live.until_spokes(128)
    np.testing.assert_array_equal(got.video, np.random.default_rng(0).integers(0, 16, (128, 1024), np.uint8))
    assert max(tick.time_s for tick in live.all(Tick)) <= got.time_s[31] + 1e-6
    assert live.counters()["radar_packets"] == 4


def test_spokes_have_their_time_of_arrival_however_late_they_are_read(monkeypatch):
    monkeypatch.setattr(intake, "READ_EVERY_S", 0.4)
    monkeypatch.setattr(intake, "BATCH_S", 0.4)
    address = free_address()
    with listening(radar=(address,)) as live:
        live.until(lambda: len(live.all(Tick)) > 1)
        before_s = time.time()
        send(video(1), address)
        after_s = time.time()
        assert before_s - 0.01 < live.until_spokes(32).time_s[-1] < after_s + 0.01


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_a_step_of_the_system_clock_moves_no_time(monkeypatch, step_s):
    address, true_time = free_address(), time.time
    with listening(radar=(address,)) as live:
        monkeypatch.setattr(time, "time", lambda: true_time() + step_s)
        send(video(2), address)
        times = [*live.until_spokes(64).time_s, *(tick.time_s for tick in live.all(Tick))]
    np.testing.assert_allclose(times, true_time(), rtol=0, atol=30)
    assert all(first.time_s <= second.time_s for first, second in pairwise(live.all(Tick)))


def test_the_log_tells_no_packets_from_packets_that_cannot_be_decoded(monkeypatch):
    monkeypatch.setattr(watch, "PATIENCE_S", 0.1)
    address = free_address()
    with listening(radar=(address,)) as live:
        live.until_logged("no packets")
        assert live.counters()["radar_packets"] == 0
        send([b"", b"not radar"], address)
        live.until_logged("no video that can be decoded")
        assert live.counters()["radar_packets"] == 2
    assert len(live.all(Tick)) > 2


def test_video_that_is_held_for_comparison_raises_no_warning(monkeypatch):
    monkeypatch.setattr(watch, "PATIENCE_S", 0.1)
    address = free_address()
    with listening(radar=(address,)) as live:
        send(video(1), address)
        live.until_spokes(32)
    assert "no video" not in str(live.logs)


def test_what_overflows_a_socket_is_counted(monkeypatch):
    monkeypatch.setattr(listener, "BUFFER_BYTES", 20_000)
    address = free_address()
    with listening(radar=(address,)) as live:
        send([bytes(10_000)] * 200, address)
        live.until(lambda: live.counters()["radar_packets"])
        send([b"the kernel tells of drops with the next packet"], address)
        live.until(lambda: live.counters()["radar_packets"] + live.counters()["dropped"] == 201)
        live.until_logged("dropped packets")


def test_what_overflows_the_backlog_is_counted(monkeypatch):
    monkeypatch.setattr(intake, "MAX_WAITING_BYTES", 10_000)
    address = free_address()
    with listening(radar=(address,)) as live:
        send(video(3), address)
        live.until(lambda: live.counters()["dropped"] == 3)


def test_once_video_flows_a_backlog_loses_its_oldest_and_shows_its_delay():
    address = free_address()
    with listening(radar=(address,)) as live:
        send(video(1), address)
        live.until_spokes(32)
        flowing_s = time.time()
        live.until(lambda: live.all(Tick)[-1].time_s > flowing_s)
        send(video(3, range_m=2048), address)
        deadline_s = time.monotonic() + 10  # the reader stalls; a backlog may not last this long
        while live.counters()["dropped"] < 3:
            assert time.monotonic() < deadline_s
            time.sleep(0.05)
        live.until(lambda: live.counters()["delay_s"] > 1)
        send(video(1, range_m=1024), address)
        assert live.until_spokes(64).cell_m[-1] == 1


def test_a_port_in_use_and_an_unknown_interface_are_refused():
    address = free_address()
    with listening(radar=(address,)), pytest.raises(InputError, match=f"{address}: the port is in use"):
        LiveSource(InputSettings(radar=(address,), sensors=()))
    with pytest.raises(InputError, match=r"no interface nosuch0; this host has .*lo"):
        LiveSource(InputSettings("nosuch0", (address,), sensors=()))


@pytest.mark.peer
@pytest.mark.parametrize("interface", ["a0", "10.1.0.1"])
@pytest.mark.parametrize(
    ("address", "wanted", "unwanted"),
    [
        (GROUP, GROUP, GROUP),
        ("0.0.0.0:7000", "10.1.0.1:7000", "10.2.0.1:7000"),
        ("0.0.0.0:7000", "10.1.0.255:7000", "10.2.0.255:7000"),
    ],
    ids=["multicast", "unicast", "broadcast"],
)
def test_only_the_chosen_interface_is_heard(boat, interface, address, wanted, unwanted):
    with (
        listening(radar=(address,), interface=interface) as live,
        listening(radar=(address,), interface="b0") as neighbour,
    ):
        with boat[1].entered():
            send(video(3, range_m=2048), unwanted, "10.2.0.2")
            send(video(2, range_m=1024), wanted, "10.1.0.2")
        assert set(neighbour.until_spokes(96).cell_m) == {2}
        assert set(live.until_spokes(64).cell_m) == {1}
        assert live.counters()["radar_packets"] == 2


@pytest.mark.peer
def test_a_group_is_shared_and_heard_on_every_interface(boat):
    with listening(radar=(GROUP,)) as first, listening(radar=(GROUP,)) as second:
        with boat[1].entered():
            send([b"a"], GROUP, "10.1.0.2")
            send([b"b"], GROUP, "10.2.0.2")
        for live in (first, second):
            live.until(lambda live=live: live.counters()["radar_packets"] == 2)


@pytest.mark.peer
def test_two_ways_to_one_network_give_each_spoke_once(boat):
    _, radar = boat
    for command in ("add name sw type bridge mcast_snooping 0", "set a0 master sw", "set b0 master sw"):
        radar.ip(f"link {command}")
    radar.ip("address add 10.3.0.2/24 dev sw")
    radar.ip("link set sw up")
    with listening(radar=(GROUP,)) as live:
        with radar.entered():
            send(video(2), GROUP, "10.3.0.2")
        assert len(live.until_spokes(64).video) == 64
        assert live.counters()["radar_packets"] == 2


@pytest.mark.peer
def test_a_radar_is_found_by_its_beacon_and_is_sent_nothing(boat):
    with listening() as live:
        with boat[1].entered():
            send([beacon("236.6.9.51:7059")], BEACONS, "10.1.0.2")
        live.until_logged("236.6.9.51:7059")
        with boat[1].entered():
            send(video(2), "236.6.9.51:7059", "10.1.0.2")
        assert len(live.until_spokes(64).video) == 64
    with open("/proc/thread-self/net/snmp") as table:  # noqa: PTH123
        udp = dict(zip(*(line.split() for line in table if line.startswith("Udp:")), strict=True))
    assert (udp["InDatagrams"], udp["OutDatagrams"]) == ("3", "0")


@pytest.mark.peer
def test_beacons_join_no_more_groups_than_the_cap(boat):
    with listening() as live:
        with boat[1].entered():
            send([beacon(*(f"236.7.0.{n}:7000" for n in range(100)))], BEACONS, "10.1.0.2")
        live.until_logged("more than 64 groups")
    assert sum("joining" in line["event"] for line in live.logs) == 64


@pytest.mark.peer
def test_an_interface_that_comes_late_or_comes_back_is_joined():
    with hosts(2) as (host, radar):
        host.cable("a0", "10.1.0.1", radar, "10.1.0.2", up=False)
        with listening(radar=(GROUP,), interface="a0") as live:
            live.until_logged("not up")
            host.ip("link set a0 up")
            for times in (1, 2):
                live.until_logged("can listen now", times)
                with radar.entered():
                    send(video(1), GROUP, "10.1.0.2")
                assert len(live.until_spokes(32 * times).video) == 32 * times
                host.ip("link delete a0")
                live.until_logged("not up", times + 1)
                host.cable("a0", "10.1.0.1", radar, "10.1.0.2")


def test_stopping_gives_up_all_video_that_has_arrived():
    address, stop = free_address(), Event()
    live = Acquisition(LiveSource(InputSettings(radar=(address,), sensors=())), AcquisitionSettings())
    stream = live.until(stop)
    next(stream)
    send(video(3), address)
    stop.set()
    assert sum(len(message.video) for message in stream if isinstance(message, Frame)) == 3 * 32
