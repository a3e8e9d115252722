"""Who is served, and what a slow browser or a busy port costs."""

import asyncio
import socket
from contextlib import asynccontextmanager
from ipaddress import IPv4Address
from unittest.mock import AsyncMock, Mock

import pytest
from aiohttp import WSServerHandshakeError
from aiohttp.test_utils import TestClient, TestServer

from pipeline.errors import InputError
from pipeline.run_directory import new_run_directory
from sapri.display import host
from sapri.display.brief import Brief
from sapri.display.browser import MOST_VIDEO_BYTES, MOST_WAITING_BYTES, Browser, Packet
from sapri.display.picture import TAPS
from sapri.display.server import Server
from sapri.display.settings import DisplaySettings
from stages.settings import SegmentationSettings

TOKEN = "a-token-for-this-test"
OPEN = {"address": IPv4Address("0.0.0.0"), "token": TOKEN}  # only settings: the tests listen on loopback
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def brief(**settings):
    return Brief("sea", True, DisplaySettings(**settings), {}, SegmentationSettings(), None, ("fixed",))


@asynccontextmanager
async def client_of(**settings):
    with new_run_directory(TAPS) as directory:
        server = TestServer(Server(brief(**settings), directory).application(), host="127.0.0.1")
        async with TestClient(server) as client:
            yield client


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, {}, 200),
        ({}, {"Host": "localhost:8470", "Origin": "http://localhost:8470"}, 200),
        ({}, {"Host": "[::1]:8470"}, 200),
        ({}, {"Host": "other.example"}, 403),
        ({}, {"Host": "localhost.other.example"}, 403),
        ({}, {"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({}, {"Host": "192.0.2.1"}, 403),
        ({}, {"Origin": "http://other.example"}, 403),
        ({}, {"Origin": "null"}, 403),
        ({}, {"Host": "localhost:8470", "Origin": "http://localhost:8471"}, 403),
        ({"hosts": ("Bridge.example",)}, {"Host": "bridge.example:8470"}, 200),
        ({"token": TOKEN}, {}, 401),
        (OPEN, {}, 401),
        (OPEN, {"Authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        (OPEN, {"Host": "localhost:8470", "Cookie": "sapri_token_8470=é"}, 401),
        (OPEN, {"Host": "localhost:8470", "Cookie": f"sapri_token_8470={TOKEN}"}, 200),
        (OPEN, BEARER | {"Host": "192.0.2.1:8470"}, 200),
        (OPEN, BEARER | {"Host": "other.example"}, 403),
        (OPEN, BEARER | {"Origin": "http://other.example"}, 403),
    ],
)
def test_host_origin_and_token_guard_the_page_its_files_and_its_feed(settings, headers, status):
    async def statuses():
        async with client_of(**settings) as client:
            found = [(await client.get(path, headers=headers)).status for path in ("/", "/static/main.js")]
            try:
                async with client.ws_connect("/feed", headers=headers) as feed:
                    assert (await feed.receive_json())["type"] == "hello"
                return [*found, 200]
            except WSServerHandshakeError as refusal:
                return [*found, refusal.status]

    assert asyncio.run(statuses()) == [status] * 3


def test_a_token_in_the_address_moves_to_a_cookie():
    async def visit():
        async with client_of(**OPEN) as client:
            assert (await client.get("/?token=wrong")).status == 401
            page = await client.get(f"/?token={TOKEN}")
            assert (page.status, page.url.path_qs) == (200, "/")
            assert page.history[0].cookies[f"sapri_token_{client.port}"]["httponly"]
            assert "default-src 'self'" in page.headers["Content-Security-Policy"]

    asyncio.run(visit())


def test_an_open_address_needs_a_token():
    with pytest.raises(ValueError, match="needs a token"):
        DisplaySettings(address=OPEN["address"])


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        '{"command": "halt", "arguments": {}}',
        '{"command": "cancel", "arguments": {"id": "7"}}',
        '{"command": "remove_zone", "arguments": {"name": "fixed"}}',
        '{"command": "zone", "arguments": {"name": "a", "polygon": [1, 2, 3]}}',
    ],
)
def test_a_bad_request_is_refused_and_the_feed_goes_on(text):
    async def answers():
        async with client_of() as client, client.ws_connect("/feed") as feed:
            await feed.send_str(text)
            await feed.send_json({"explain": 1})
            return [await feed.receive_json() for _ in range(5)][-2:]

    refusal, echo = asyncio.run(answers())
    assert (refusal["type"], echo["type"]) == ("refusal", "echo")
    assert "takes no commands" not in refusal["text"]  # it never went to the chain


def test_a_chosen_port_in_use_is_refused_and_the_usual_one_is_given_up(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"127.0.0.1:{port}: Address already in use; see --port"):
            host.DisplayHost(brief(port=port))
        monkeypatch.setattr(host, "USUAL_PORT", port)
        with host.DisplayHost(brief()) as display:
            assert display.url.startswith("http://127.0.0.1:")
            assert f":{port}/" not in display.url


def test_a_slow_browser_loses_video_but_no_news_and_then_catches_up():
    video, news, line = Packet.of(bytes(1 << 20)), Packet.of({"type": "state"}), AsyncMock()

    async def stall():
        browser = Browser(Mock(), line)
        for packet in [video, news] * 100:
            browser.send(packet)
        delivery = asyncio.create_task(browser.deliver())
        await browser.delivered()
        browser.send(video)
        await browser.delivered()
        delivery.cancel()

    asyncio.run(stall())
    sent = [call.args[0] for call in line.send_frame.await_args_list]
    assert (sent.count(news.data), sent.count(video.data)) == (100, (MOST_VIDEO_BYTES >> 20) + 1)


def test_a_frozen_browser_is_cut_off():
    request, news = Mock(), Packet.of({"text": "x" * (1 << 20)})
    browser = Browser(request, AsyncMock())
    for _ in range(MOST_WAITING_BYTES >> 20):
        browser.send(news)
    request.transport.abort.assert_not_called()
    browser.send(news)
    request.transport.abort.assert_called_once()
