import json
import os
import socket
import subprocess
import time
import tracemalloc
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Tick
from pipeline.stage import Series
from stages.messages import Alarm
from stages.tactical.board import TargetBoard
from stages.tactical.outputs import streams
from stages.tactical.outputs.json_lines import JsonLines
from stages.tactical.outputs.settings import OutputSettings, parse_output
from stages.tactical.outputs.stage import Senders
from tests.namespace import hosts
from tests.stages.tactical.test_outputs import ALARM, NOON, SHIP, read, targets

PEER = Path(__file__).parents[3] / ".venv/signalk/node_modules"
BATCH = [b"x" * 79 + b"\n"] * 1000


def eventually(condition, patience_s=20):
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return result


@contextmanager
def sending(**settings):
    stage = Senders(OutputSettings(**settings))
    try:
        yield stage
    finally:
        stage.finish()


@contextmanager
def opened(kind, url):
    transport = kind(parse_output("nmea", url))
    try:
        yield transport
    finally:
        transport.close(time.monotonic() + 5)


def bound(kind, address="127.0.0.1", port=0):
    end = socket.socket(type=kind)
    end.bind((address, port))
    end.settimeout(10)
    return end


def free_port():
    with bound(socket.SOCK_STREAM) as probe:
        return probe.getsockname()[1]


def test_after_a_restart_the_old_targets_and_alarms_end_and_their_numbers_rest():
    with bound(socket.SOCK_DGRAM) as udp:
        settings = OutputSettings(nmea=(f"udp://127.0.0.1:{udp.getsockname()[1]}",))
        old, new = (Series(TargetBoard(), Senders(settings)) for _ in range(2))
        old.process(Tick(NOON))
        old.process(targets(**SHIP))
        new.inherit([*old.snapshot(), ALARM])
        (cleared,) = (each for each in new.process(Tick(NOON + 1)) if isinstance(each, Alarm))
        new.process(targets((9000,), **SHIP))
        fields = [udp.recv(999).split(b",") for _ in range(3)]
        old.finish(), new.finish()
    assert [(each[1], each[12]) for each in fields] == [(b"01", b"T"), (b"01", b"L"), (b"02", b"T")]
    assert (cleared.key, cleared.state) == (ALARM.key, "cleared")


def test_after_a_restart_asterix_ends_the_old_tracks_and_their_numbers_rest():
    with bound(socket.SOCK_DGRAM) as udp:
        settings = OutputSettings(asterix=(f"udp://127.0.0.1:{udp.getsockname()[1]}",))
        old, new = (Series(TargetBoard(), Senders(settings)) for _ in range(2))
        old.process(Tick(NOON))
        old.process(targets(**SHIP))
        new.inherit(old.snapshot())
        new.process(Tick(NOON + 1))
        new.process(targets((9000,), **SHIP))
        old.finish(), new.finish()
        blocks = [udp.recv(999) for _ in range(3)]
    # A record ends with the number, position, velocity and status, whose last byte flags the end.
    assert [(int.from_bytes(block[-12:-10]), block[-1]) for block in blocks] == [(1, 0), (1, 0x80), (2, 0)]


def test_a_replay_waits_for_its_reader(monkeypatch):
    monkeypatch.setattr(streams, "MAX_WAITING_BYTES", 1)
    monkeypatch.setattr(streams, "MAX_WAITING_S", 0)
    with bound(socket.SOCK_STREAM) as tcp, ThreadPoolExecutor() as pool:
        tcp.listen()

        def read_all():
            with tcp.accept()[0] as peer, peer.makefile("rb") as stream:
                return list(stream)

        lines = pool.submit(read_all)
        with sending(nmea=(f"tcp://127.0.0.1:{tcp.getsockname()[1]}",)) as stage:
            for _ in range(100):
                stage.process(targets(range(1, 51), **SHIP))
        assert (len(lines.result()), stage.counters()["unsent"]) == (101 * 50, 0)


def test_a_replay_gives_up_on_a_frozen_reader(monkeypatch):
    monkeypatch.setattr(streams, "STALLED_S", 0.2)
    port = free_port()
    server = streams.Server(parse_output("nmea", f"listen://:{port}"), patient=True)
    with socket.create_connection(("127.0.0.1", port)):
        eventually(lambda: server.has_reader)
        for _ in range(300):
            server.send(BATCH)
        assert not server.has_reader
    server.close(time.monotonic() + 5)


def test_several_outputs_at_once_and_all_targets_are_lost_at_the_end():
    with bound(socket.SOCK_DGRAM) as udp, bound(socket.SOCK_STREAM) as tcp, ExitStack() as stack:
        tcp.listen()
        plotter, port = (stack.enter_context(os.fdopen(end, "rb")) for end in os.openpty())
        urls = (
            f"udp://127.0.0.1:{udp.getsockname()[1]}",
            f"tcp://127.0.0.1:{tcp.getsockname()[1]}",
            f"serial://{os.ttyname(port.fileno())}?baud=38400",
        )
        with sending(nmea=urls) as stage:
            stage.process(targets(**SHIP))
        lines = [udp.recv(999), udp.recv(999)]
        with tcp.accept()[0] as peer, peer.makefile("rb") as stream:
            assert list(stream) == lines == [plotter.readline(), plotter.readline()]
    assert [ttm.status for ttm in read(lines)] == ["T", "L"]
    assert stage.counters() == {"unsent": 0, "failing_links": 0}


def test_a_client_counts_what_it_misses_and_reconnects(monkeypatch):
    monkeypatch.setattr("stages.reconnecting.FIRST_RETRY_S", 0.01)
    with (
        bound(socket.SOCK_STREAM) as tcp,
        opened(streams.Client, f"tcp://127.0.0.1:{tcp.getsockname()[1]}") as client,
    ):
        client.send([b"missed\n"])
        tcp.listen()
        for count in (1, 2):
            with tcp.accept()[0] as peer:
                eventually(lambda count=count: client.connections == count)
                client.send([b"fresh\n"])
                assert peer.recv(99) == b"fresh\n"
    assert client.health.dropped == 1


def test_a_server_is_on_loopback_and_a_frozen_client_costs_others_nothing():
    port = free_port()
    with opened(streams.Server, f"listen://:{port}") as server:
        ours = [each.laddr for each in psutil.Process().net_connections() if each.laddr.port == port]
        assert ours == [("127.0.0.1", port)]
        with pytest.raises(InputError, match="cannot listen: Address already in use"):
            streams.Server(parse_output("nmea", f"listen://:{port}"))
        with (
            socket.create_connection(ours[0]),
            socket.create_connection(ours[0]) as awake,
            awake.makefile("rb") as stream,
        ):
            eventually(lambda: server.connections == 2)
            tracemalloc.start()
            for _ in range(300):  # 24 MB
                server.send([bytes(80_000)])
                assert len(stream.read(80_000)) == 80_000
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 5 << 20
            assert server.health.dropped > 200


def test_a_frozen_serial_port_is_opened_afresh(monkeypatch):
    monkeypatch.setattr(streams, "STALLED_S", 0.3)
    with ExitStack() as stack:
        _, port = (stack.enter_context(os.fdopen(end, "rb")) for end in os.openpty())
        with opened(streams.Client, f"serial://{os.ttyname(port.fileno())}") as client:
            for _ in range(100):
                client.send(BATCH)
            eventually(lambda: client.connections == 2)
    assert client.health.dropped > 90_000


def test_live_a_blocked_pipe_or_a_full_disk_costs_only_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("stages.tactical.outputs.line_file.MAX_WAITING_BYTES", 100_000)
    monkeypatch.setattr("stages.tactical.outputs.line_file.LAST_WAIT_S", 0.1)
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)), capture_logs() as logs:
        sink = JsonLines(None, pipe, Path("/dev/full"), live=True)
        for _ in range(50):
            sink.process(targets(range(100)))
        assert sink.counters()["unwritten"] > 4000
        sink.process(ALARM)
        eventually(lambda: sink.process(ALARM) and "No space" in str(logs))
        sink.finish()
    assert "too slow" in str(logs)


@pytest.mark.peer
@pytest.mark.parametrize("address", ["239.1.2.3", "255.255.255.255", "10.2.0.255"])
def test_multicast_and_broadcast_leave_by_the_chosen_interface(address):
    with hosts(3) as (host, other, bridge):
        host.cable("a0", "10.1.0.1", other, "10.1.0.2")
        host.cable("b0", "10.2.0.1", bridge, "10.2.0.2")
        host.ip("route add default dev a0")
        with bridge.entered():
            plotter = bound(socket.SOCK_DGRAM, "0.0.0.0", 10110)
        with plotter, sending(nmea=(f"udp://{address}",), interface="b0") as stage:
            group = socket.inet_aton("239.1.2.3") + socket.inet_aton("10.2.0.2")
            plotter.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
            stage.process(targets())
            line, (sender, _) = plotter.recvfrom(999)
        assert (line[:6], sender) == (b"$RATTM", "10.2.0.1")
        with capture_logs() as logs, sending(nmea=(f"udp://{address}?interface=c0",)) as stage:
            stage.process(targets())
        assert (logs[0]["cause"], stage.counters()["unsent"]) == ("this host has no interface c0", 2)


def api(path, body=None):
    """The server's answer, or None if it has none."""
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(
        f"http://127.0.0.1:3000/{path}", data, {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=20) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as error:
        error.close()
    except OSError:
        pass
    return None


@pytest.fixture
def token(tmp_path):
    """Starts a signalk-server that anyone may read, and gives the token that may write."""
    node = PEER / "node/bin/node"
    if not node.exists():
        pytest.skip("needs signalk-server, which `make test-peers` installs")
    script = "console.log(require('bcryptjs').hashSync('secret', 4))"
    hashed = subprocess.check_output([node, "-e", script], cwd=PEER, text=True).strip()
    user = {"username": "radar", "type": "readwrite", "password": hashed}
    security = {"allow_readonly": True, "secretKey": os.urandom(32).hex(), "users": [user], "devices": []}
    settings = {"mdns": False, "pipedProviders": [], "security": {"strategy": "./tokensecurity"}}
    (tmp_path / "security.json").write_text(json.dumps(security))
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    command = [node, PEER / "signalk-server/bin/signalk-server", "-c", tmp_path]
    with hosts(1), subprocess.Popen(command, env={"HOME": str(tmp_path), "PATH": os.defpath}) as server:
        try:
            eventually(lambda: server.poll() is not None or api("signalk"), 120)
            yield api("signalk/v1/auth/login", {"username": "radar", "password": "secret"})["token"]
        finally:
            server.kill()


@pytest.mark.peer
def test_a_real_signalk_server_shows_targets_and_alarms(token):
    def shown(path):
        return (api(f"signalk/v1/api/vessels/self/{path}") or {}).get("value")

    target, alarm = "radars/sapri/targets/7", "notifications/radars/sapri/cpa/7"
    for query in ("", f"?token={token[:-4]}"):
        with capture_logs() as logs, sending(signalk=(f"signalk://127.0.0.1{query}",)) as stage:
            eventually(lambda stage=stage: stage.process(targets(**SHIP)) and logs)
        assert "?token=" in logs[0]["cause"]
        assert token[:20] not in str(logs)
    assert shown(target) is None
    with sending(signalk=(f"signalk://127.0.0.1?token={token}",)) as stage:
        stage.process(ALARM)
        ship = eventually(lambda: stage.process(targets(**SHIP)) and shown(target))
        assert (ship["status"], ship["position"]["distance"]) == ("tracking", 3704)
        assert ship["danger"] == {"cpa": 926, "tcpa": 200}
        raised = eventually(lambda: stage.process(Tick(NOON)) and shown(alarm))
        assert (raised["state"], raised["message"], raised["method"]) == (
            "alarm",
            ALARM.text,
            ["visual", "sound"],
        )
        stage.process(replace(ALARM, state="acknowledged"))
        eventually(lambda: shown(alarm)["method"] == ["visual"])
    eventually(lambda: shown(target) is None and shown(alarm)["state"] == "normal")
