"""One page's connection. A slow one loses video, and a frozen one its connection; nobody waits for either."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import orjson
from aiohttp import WSMsgType, web

from sapri.display.picture import News

MOST_VIDEO_BYTES = 8 << 20
MOST_WAITING_BYTES = 16 << 20


@dataclass(frozen=True)
class Packet:
    kind: WSMsgType
    data: bytes

    @classmethod
    def of(cls, news: News) -> "Packet":
        if isinstance(news, bytes):
            return cls(WSMsgType.BINARY, news)
        return cls(WSMsgType.TEXT, orjson.dumps(news, option=orjson.OPT_SERIALIZE_NUMPY))


class Browser:
    def __init__(self, request: web.Request, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self.wants_denoised = False
        self._request = request
        self._waiting: asyncio.Queue[Packet] = asyncio.Queue()
        self._waiting_bytes = 0

    def send(self, packet: Packet) -> None:
        if self._waiting_bytes > MOST_WAITING_BYTES:
            if self._request.transport:
                self._request.transport.abort()  # it starts afresh if it wakes
        elif packet.kind is WSMsgType.TEXT or self._waiting_bytes < MOST_VIDEO_BYTES:
            self._waiting.put_nowait(packet)
            self._waiting_bytes += len(packet.data)

    async def deliver(self) -> None:
        with suppress(ConnectionError):
            while True:
                packet = await self._waiting.get()
                await self.socket.send_frame(packet.data, packet.kind)
                self._waiting_bytes -= len(packet.data)
                self._waiting.task_done()

    async def delivered(self) -> None:
        await self._waiting.join()
