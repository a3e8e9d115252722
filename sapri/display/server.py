"""The display's process: serves the page, and relays between the chain and the browsers."""

import asyncio
import math
import os
import pickle
import socket
import sys
import time
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from aiohttp import WSMsgType, web
from aiohttp.log import server_logger

from pipeline.errors import RunError
from pipeline.logs import configure_logs
from pipeline.messages import Command
from pipeline.remote import Tap, send_command
from pipeline.run_directory import RunDirectory
from sapri.display.brief import Brief
from sapri.display.browser import Browser, Packet
from sapri.display.coast import Coast
from sapri.display.guard import add_headers, guard, is_fit_to_log
from sapri.display.orders import command_of
from sapri.display.picture import TAPS, News, Picture
from sapri.health import Status
from sapri.monitor import read_status

STATIC = Path(__file__).with_name("static")
NICENESS = 10  # on a busy host, the chain comes first
POLL_S, STATE_EVERY_S = 0.03, 0.25
MOST_AT_ONCE = 100  # messages from one tap, before the browsers have their turn
MOST_BROWSERS = 32
MOST_REQUEST_BYTES = 64 << 10
HEARTBEAT_S = 20.0
LINGER_S = 60.0  # a live chain is tapped for so long after the last browser has left
LAST_WAIT_S = 1.0


class Server:
    def __init__(self, brief: Brief, directory: RunDirectory) -> None:
        self._brief, self._directory = brief, directory
        self._browsers: set[Browser] = set()
        self._picture = Picture(brief.segmentation)
        self._coast = Coast(brief.coastline)
        self._status: Status = {}
        self._wanted, self._tapping = asyncio.Event(), asyncio.Event()
        self._ended = False

    def application(self) -> web.Application:
        app = web.Application(middlewares=[guard(self._brief.settings)])
        app.on_response_prepare.append(add_headers)
        app.add_routes([web.get("/", _page), web.get("/feed", self._feed), web.static("/static", STATIC)])
        return app

    async def relay(self) -> None:
        while True:
            if self._brief.live:
                await self._wanted.wait()
            with ExitStack() as stack:
                await self._follow({name: stack.enter_context(Tap(self._directory, name)) for name in TAPS})
            self._wanted.clear()
            self._tapping.clear()
            self._picture = Picture(self._brief.segmentation)

    async def take_leave(self) -> None:
        await asyncio.sleep(2 * POLL_S)  # the taps' last messages
        self._ended = True
        self._tell_state()
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WAIT_S):
                await asyncio.gather(*(browser.delivered() for browser in self._browsers))

    async def _follow(self, taps: dict[str, Tap]) -> None:
        told_s, watched_s = -math.inf, time.monotonic()
        while self._browsers or not self._brief.live or time.monotonic() < watched_s + LINGER_S:
            self._picture.wants_denoised = any(browser.wants_denoised for browser in self._browsers)
            for name, tap in taps.items():
                for message in islice(tap.waiting(), MOST_AT_ONCE):
                    for news in self._picture.take(name, message):
                        self._tell(news)
                    if name == "tactical":
                        self._tapping.set()
            if time.monotonic() > told_s + STATE_EVERY_S:
                told_s = time.monotonic()
                watched_s = told_s if self._browsers else watched_s
                self._tell_state()
            await asyncio.sleep(POLL_S)

    def _tell_state(self) -> None:
        if self._directory.is_running():
            self._status = read_status(self._directory.path)
        else:
            self._ended = True
        self._tell(self._picture.state(self._status) | {"ended": self._ended})
        if self._coast.follow(self._picture.own):
            self._tell(self._coast.news)

    def _tell(self, news: News) -> None:
        if self._browsers:
            packet = Packet.of(news)
            for browser in self._browsers:
                browser.send(packet)

    async def _feed(self, request: web.Request) -> web.StreamResponse:
        if len(self._browsers) >= MOST_BROWSERS:
            raise web.HTTPServiceUnavailable(text=f"The display serves at most {MOST_BROWSERS} browsers.\n")
        # Compression would cost more than the rest of the display.
        line = web.WebSocketResponse(heartbeat=HEARTBEAT_S, compress=False, max_msg_size=MOST_REQUEST_BYTES)
        await line.prepare(request)
        browser, brief = Browser(request, line), self._brief
        hello = {"type": "hello", "run": self._directory.run_id, "title": brief.title, "live": brief.live}
        hello |= {"inputs": brief.inputs, "configured_zones": brief.configured_zones}
        for news in (hello, self._coast.news, *self._picture.recap()):
            browser.send(Packet.of(news))
        self._browsers.add(browser)
        self._wanted.set()
        tasks = [asyncio.create_task(job) for job in (browser.deliver(), self._release())]
        try:
            async for message in line:
                if message.type is WSMsgType.TEXT:
                    await self._answer(browser, message.data)
        finally:
            self._browsers.remove(browser)
            for task in tasks:
                task.cancel()
        return line

    async def _release(self) -> None:
        """A replay waits for its first onlooker."""
        if not self._brief.live:
            await self._tapping.wait()
            with suppress(RunError):
                await self._order(Command("playback", {"watched": True}))

    async def _answer(self, browser: Browser, text: str) -> None:
        try:
            request: Any = orjson.loads(text)
            match request:
                case {"explain": int(target_id)}:
                    browser.send(Packet.of(self._picture.explain(target_id)))
                case {"denoised": bool(wanted)}:
                    if wanted and not browser.wants_denoised:
                        for packet in await asyncio.to_thread(list, self._picture.denoised_turn()):
                            browser.send(Packet.of(packet))
                    browser.wants_denoised = wanted
                case {"command": str(name), "arguments": dict(arguments)}:
                    zones = [zone["name"] for zone in self._status.get("zones", ())]
                    await self._order(command_of(name, arguments, zones, self._brief.configured_zones))
                case _:
                    raise ValueError("not a request")
        except (ValueError, TypeError, RunError) as error:
            browser.send(Packet.of({"type": "refusal", "text": str(error)[:200]}))

    async def _order(self, command: Command) -> None:
        await asyncio.to_thread(send_command, self._directory, command)


async def _page(_: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


async def _serve(server: Server, listener: socket.socket) -> None:
    server_logger.addFilter(is_fit_to_log)
    runner = web.AppRunner(server.application(), access_log=None)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    dismissed = asyncio.Event()
    asyncio.get_running_loop().add_reader(sys.stdin.fileno(), dismissed.set)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.relay())
        await dismissed.wait()
        asyncio.get_running_loop().remove_reader(sys.stdin.fileno())
        await server.take_leave()
        os._exit(0)


def main() -> None:
    os.nice(NICENESS)
    configure_logs()
    try:
        brief, folder, descriptor = pickle.load(sys.stdin.buffer)
        directory = RunDirectory.open(folder)
    except (EOFError, FileNotFoundError):
        return  # the run is over already
    asyncio.run(_serve(Server(brief, directory), socket.socket(fileno=descriptor)))
