"""The ways to reach a sensor. Each gives what it reads, until the other end closes or fails."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import closing

from stages.links import Link, signalk_stream

MAX_READ_BYTES = 1 << 16
SERIAL_PAUSE_S = 0.02  # or each byte would wake us


def connect(link: Link) -> AsyncGenerator[bytes, None]:
    return {"tcp": _tcp, "serial": _serial}.get(link.scheme, _signalk)(link)


async def _tcp(link: Link) -> AsyncGenerator[bytes, None]:
    reader, writer = await asyncio.open_connection(link.place, link.port)
    with closing(writer):
        while data := await reader.read(MAX_READ_BYTES):
            yield data


async def _serial(link: Link) -> AsyncGenerator[bytes, None]:
    import serial

    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    # Two readers of one port would each get half of the bytes.
    with serial.Serial(link.place, link.baud, timeout=0, exclusive=True) as port:
        while True:
            readable.clear()
            loop.add_reader(port.fileno(), readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(port.fileno())
            yield port.read(MAX_READ_BYTES)
            await asyncio.sleep(SERIAL_PAUSE_S)


async def _signalk(link: Link) -> AsyncGenerator[bytes, None]:
    import aiohttp

    from stages.acquisition.sensors.signalk import SUBSCRIPTION

    async with signalk_stream(link) as stream:
        await stream.send_str(SUBSCRIPTION)
        async for message in stream:
            if message.type is aiohttp.WSMsgType.ERROR:
                raise ConnectionError(message.data)
            if message.type is aiohttp.WSMsgType.TEXT:
                yield message.data.encode()
