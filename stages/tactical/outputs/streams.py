"""Transports with connections, each served by a thread of its own."""

import asyncio
import math
import os
import socket
import time
from abc import abstractmethod
from contextlib import AsyncExitStack, suppress
from functools import partial
from threading import Event, Thread

from pipeline.errors import InputError
from stages.links import Link
from stages.reconnecting import cause_of, keep_trying
from stages.tactical.outputs.connections import Connection, connect, over_tcp
from stages.tactical.outputs.outbox import Outbox
from stages.tactical.outputs.transports import Transport

MAX_WAITING_BYTES = 1 << 20  # for each reader
MAX_WAITING_S = 2.0  # a plotter takes what it reads for the present
STALLED_S = 10.0
FIRST_WAIT_S = 1.0
MAX_CLIENTS = 32


class _Stream(Transport):
    """A patient one waits for each reader, until that has stalled, and so drops nothing for it."""

    def __init__(self, link: Link, *, patient: bool = False) -> None:
        super().__init__(link)
        self._link = link
        self._patient = patient
        self._readers: dict[Outbox, asyncio.Event] = {}
        self._closing = False
        self._tried = Event()
        self._thread = Thread(target=lambda: asyncio.run(self._run()), name="output", daemon=True)
        self._thread.start()
        self._tried.wait(FIRST_WAIT_S)  # so that a short replay is not over before it connects

    @property
    def has_reader(self) -> bool:
        return bool(self._readers)

    def send(self, messages: list[bytes]) -> None:
        for outbox in list(self._readers):
            if self._patient:
                outbox.wait_until_taken()
            outbox.put(messages)

    def close(self, deadline_s: float) -> None:
        self._closing = True
        self._thread.join(max(deadline_s - time.monotonic(), 0.1))

    @abstractmethod
    async def _serve(self) -> None: ...

    async def _run(self) -> None:
        serving = asyncio.create_task(self._serve())
        while not self._closing or self._readers:
            await asyncio.sleep(0.05)
            if self._closing:
                for waiting in self._readers.values():
                    waiting.set()
        serving.cancel()

    async def _feed(self, connection: Connection) -> None:
        """Until the transport is closed, or the connection fails."""
        waiting = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, waiting.set)
        outbox = Outbox(self.health, wake, MAX_WAITING_BYTES, math.inf if self._patient else MAX_WAITING_S)
        closed = asyncio.create_task(connection.until_closed())
        closed.add_done_callback(lambda _: waiting.set())
        self._readers[outbox] = waiting
        self.connections += 1
        self._tried.set()
        messages: list[bytes] = []
        try:
            while not self._closing or outbox:
                await waiting.wait()
                waiting.clear()
                if closed.done():
                    raise ConnectionError("the other end closed the connection")
                messages = outbox.take()
                async with asyncio.timeout(STALLED_S):
                    await connection.write(messages)
                messages = []
        finally:
            del self._readers[outbox]
            closed.cancel()
            self.health.fail("", len(messages))
            outbox.discard()


class Client(_Stream):
    """Keeps a TCP server, a serial port or a Signal K server connected."""

    def send(self, messages: list[bytes]) -> None:
        if not self.has_reader:
            self.health.fail("", len(messages))
        super().send(messages)

    async def _serve(self) -> None:
        await keep_trying(self._connect)

    async def _connect(self) -> None:
        if self._closing:
            return
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(STALLED_S):
                    connection = await stack.enter_async_context(connect(self._link))
                await self._feed(connection)
        except TimeoutError:
            self.health.fail(f"it took nothing for {STALLED_S:g} s")
        except Exception as error:  # Resolvers, drivers and aiohttp each have their own kinds.
            self.health.fail(cause_of(error, self._link))
        self._tried.set()


class Server(_Stream):
    """Sends the same to every TCP client."""

    def __init__(self, link: Link, *, patient: bool = False) -> None:
        family = socket.AF_INET6 if ":" in link.place else socket.AF_INET
        try:
            self._socket = socket.create_server((link.place, link.port), family=family)
        except (OSError, TypeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "not an address of this host"
            raise InputError(f"{link}: cannot listen: {cause}") from None
        super().__init__(link, patient=patient)

    async def _serve(self) -> None:
        server = await asyncio.start_server(self._welcome, sock=self._socket)
        self._tried.set()
        try:
            await asyncio.Event().wait()
        finally:
            server.close()

    async def _welcome(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):  # clients come and go
            async with over_tcp(reader, writer) as connection:
                if len(self._readers) < MAX_CLIENTS:
                    await self._feed(connection)
                else:
                    self.health.fail(f"refused a client, since it has {MAX_CLIENTS}")
