"""The ways to reach a reader that has a connection."""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from threading import Thread
from typing import Any, NamedTuple

from stages.links import Link, signalk_stream

SEND_BUFFER_BYTES = 1 << 16  # or the kernel would keep minutes of old targets for a frozen reader


class Connection(NamedTuple):
    write: Callable[[list[bytes]], Awaitable[None]]
    until_closed: Callable[[], Coroutine[Any, Any, object]]  # discards what the other end sends


def connect(link: Link) -> AbstractAsyncContextManager[Connection]:
    return {"tcp": _tcp, "serial": _serial}.get(link.scheme, _signalk)(link)


@asynccontextmanager
async def over_tcp(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> AsyncIterator[Connection]:
    async def write(messages: list[bytes]) -> None:
        writer.write(b"".join(messages))
        await writer.drain()

    async def until_closed() -> None:
        with suppress(OSError):
            while await reader.read(1 << 16):
                await asyncio.sleep(0.01)  # a talkative peer gets little of our time

    try:
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        writer.transport.set_write_buffer_limits(0)
        yield Connection(write, until_closed)
    finally:
        writer.transport.abort()


@asynccontextmanager
async def _tcp(link: Link) -> AsyncIterator[Connection]:
    async with over_tcp(*await asyncio.open_connection(link.place, link.port)) as connection:
        yield connection


@asynccontextmanager
async def _serial(link: Link) -> AsyncIterator[Connection]:
    import serial

    loop = asyncio.get_running_loop()
    port = serial.Serial(link.place, link.baud)  # not exclusive: a sensor may talk on the same port

    async def write(messages: list[bytes]) -> None:
        rest = b"".join(messages)
        while rest:
            writable = asyncio.Event()
            loop.add_writer(port.fileno(), writable.set)
            try:
                await writable.wait()
            finally:
                loop.remove_writer(port.fileno())
            with suppress(BlockingIOError):
                rest = rest[os.write(port.fileno(), rest) :]

    try:
        yield Connection(write, asyncio.Event().wait)
    except TimeoutError:
        port.reset_output_buffer()
        raise
    finally:
        Thread(target=port.close, daemon=True).start()  # it waits for the last byte to leave


@asynccontextmanager
async def _signalk(link: Link) -> AsyncIterator[Connection]:
    async with signalk_stream(link) as stream:
        if await _is_read_only(link):
            raise ConnectionError("the server needs a ?token= with read/write access")

        async def write(messages: list[bytes]) -> None:
            for message in messages:
                await stream.send_str(message.decode())

        async def until_closed() -> None:
            async for _ in stream:  # which also answers pings
                pass

        yield Connection(write, until_closed)


async def _is_read_only(link: Link) -> bool:
    """signalk-server takes the deltas of such a client, and discards them without a word."""
    import aiohttp

    url = f"{'https' if link.scheme == 'signalks' else 'http'}://{link.address}/skServer/loginStatus"
    with suppress(aiohttp.ClientError, ValueError, AttributeError):  # other servers have no such page
        async with aiohttp.request("GET", url, headers=link.headers, allow_redirects=False) as response:
            status = json.loads(await response.content.read(1 << 16))
        return bool(status.get("authenticationRequired")) and status.get("userLevel") not in (
            "readwrite",
            "admin",
        )
    return False
