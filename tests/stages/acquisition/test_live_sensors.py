import asyncio
import json
import os
import socket
import threading
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import xor

import pytest
from aiohttp import web

from stages.acquisition.live import links
from stages.acquisition.sensors.readings import HeadingReading
from tests.stages.acquisition.test_live import (
    _short_survey,  # noqa: F401
    free_address,
    listening,
    send,
    split,
    video,
)


def heading(degrees):
    body = f"HEHDT,{degrees},T".encode()
    return b"$%s*%02X\r\n" % (body, reduce(xor, body))


def headings(live):
    return [round(reading.degrees) for reading in live.all(HeadingReading)]


def sensing(url):
    return listening(radar=(free_address(),), sensors=(url,))


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr("stages.reconnecting.FIRST_RETRY_S", 0.02)


@pytest.fixture
def server():
    """Bound, but refusing connections until it listens."""
    with socket.socket() as tcp:
        tcp.bind(("127.0.0.1", 0))
        tcp.settimeout(20)
        yield tcp


def test_nmea_arrives_over_udp():
    address = free_address()
    with sensing(f"udp://{address}") as live:
        send([heading(10)], address)
        live.until(lambda: headings(live) == [10])
        assert (live.counters()["sensor_packets"], live.counters()["radar_packets"]) == (1, 0)


def test_tcp_waits_for_its_server_and_joins_no_sentence_across_connections(server):
    with sensing(f"tcp://127.0.0.1:{server.getsockname()[1]}") as live:
        live.until_logged("will keep trying")
        server.listen()
        for data in (heading(10) + heading(15)[:9], heading(15)[9:] + heading(20)):
            with server.accept()[0] as connection:
                connection.sendall(data)
        live.until(lambda: 20 in headings(live))
    assert headings(live) == [10, 20]


def test_a_silent_peer_is_connected_to_afresh(server, monkeypatch):
    monkeypatch.setattr(links, "SILENT_S", 0.3)
    server.listen()
    with (
        sensing(f"tcp://127.0.0.1:{server.getsockname()[1]}") as live,
        server.accept()[0],
        server.accept()[0] as second,
    ):
        second.sendall(heading(10))
        live.until(lambda: headings(live) == [10])
        live.until_logged("nothing came")


def test_a_name_lookup_that_hangs_does_not_stall_video(monkeypatch):
    asked, released = threading.Event(), threading.Event()

    def hang(*_):
        asked.set()
        released.wait(30)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    address = free_address()
    with listening(radar=(address,), sensors=("tcp://localhost:1",)) as live:
        live.until(asked.is_set)
        send(video(1), address)
        live.until_spokes(32)
        assert live.counters()["sensor_failures"] == 0
        released.set()


def test_a_serial_port_is_reopened_when_it_is_plugged_in_again(tmp_path):
    device = tmp_path / "ttyUSB0"
    with sensing(f"serial://{device}?baud=38400") as live:
        live.until_logged("No such file")
        for degrees in (10, 20):
            with ExitStack() as plugged:
                ours, theirs = os.openpty()
                for descriptor in (ours, theirs):
                    plugged.callback(os.close, descriptor)
                device.symlink_to(os.ttyname(theirs))
                plugged.callback(device.unlink)
                # As a compass does, repeat: opening the port discards what came before.
                live.until(lambda: os.write(ours, heading(degrees)) and degrees in headings(live))  # noqa: B023
    assert set(headings(live)) == {10, 20}


def test_data_that_is_not_nmea_is_pointed_out(server, monkeypatch):
    monkeypatch.setattr(links, "UNDECODED_S", 0.05)
    server.listen()
    with sensing(f"tcp://127.0.0.1:{server.getsockname()[1]}") as live, server.accept()[0] as connection:
        live.until(lambda: connection.send(b"\xfe\x80\x00") and "sends data, but no" in str(live.logs))


@contextmanager
def signalk_server(token):
    """Answers each subscription with one heading, of 1 radian more each time, and hangs up."""
    subscriptions = []

    async def stream(request):
        if request.headers.get("Authorization") != f"Bearer {token}":
            raise web.HTTPUnauthorized
        client = web.WebSocketResponse()
        await client.prepare(request)
        await client.send_json({"version": "2.0.0", "self": "vessels.urn:mrn:imo:mmsi:211000001"})
        subscriptions.append((request.query["subscribe"], json.loads(await client.receive_str())))
        values = [{"path": "navigation.headingTrue", "value": len(subscriptions)}]
        await client.send_json(
            {"context": "vessels.urn:mrn:imo:mmsi:211000001", "updates": [{"values": values}]}
        )
        await client.close()
        return client

    app, address = web.Application(), free_address(socket.SOCK_STREAM)
    app.router.add_get("/signalk/v1/stream", stream)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    with asyncio.Runner() as running:
        running.run(runner.setup())
        running.run(web.TCPSite(runner, *split(address)).start())
        loop = running.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield address, subscriptions
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            running.run(runner.cleanup())


def test_signalk_subscribes_again_on_each_connection():
    with (
        signalk_server("SECRET") as (address, subscriptions),
        sensing(f"signalk://{address}?token=SECRET") as live,
    ):
        live.until(lambda: len(headings(live)) >= 2)
    assert headings(live)[:2] == [57, 115]
    assert subscriptions[0] == subscriptions[1]
    assert subscriptions[0][0] == "none"
    assert "SECRET" not in str(live.logs)


def test_a_refused_token_is_explained_and_not_logged():
    with signalk_server("other") as (address, _), sensing(f"signalk://{address}?token=SECRET") as live:
        live.until_logged("HTTP 401; it needs a valid ?token=")
    assert "SECRET" not in str(live.logs)
