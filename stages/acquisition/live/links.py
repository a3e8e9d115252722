"""Sensors on TCP, serial ports and Signal K, kept connected by a thread of their own."""

import asyncio
import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import aclosing, contextmanager
from threading import Thread

import structlog

from pipeline.messages import Message
from stages.acquisition.live.connections import connect
from stages.acquisition.sensors.nmea import NmeaReader
from stages.acquisition.sensors.signalk import SignalKReader
from stages.links import Link
from stages.live_clock import LiveClock
from stages.reconnecting import cause_of, keep_trying

SILENT_S = 15.0  # a peer that sends nothing for this long is connected to afresh
MAX_WAITING = 256  # reads of one link; beyond it the link waits for its reader
UNDECODED_S = 10.0

log = structlog.get_logger()


class Feed:
    """One link. `keep_connected` runs in the thread and only queues; `take` decodes and logs."""

    def __init__(self, link: Link, clock: LiveClock) -> None:
        self.reads = self.failures = 0
        self._link = link
        self._clock = clock
        self._waiting: deque[tuple[float, bytes | str]] = deque()  # data, or why a connection ended
        self._reader: NmeaReader | SignalKReader | None = None
        self._malformed = 0
        self._cause = ""
        self._doubted_s = math.inf

    @property
    def malformed(self) -> int:
        return self._malformed + (self._reader.malformed if self._reader else 0)

    async def keep_connected(self) -> None:
        await keep_trying(self._connect)

    def take(self, until_s: float) -> Iterator[tuple[float, Message]]:
        while self._waiting and self._waiting[0][0] <= until_s:
            time_s, item = self._waiting.popleft()
            if isinstance(item, str):
                self._note_failure(item)
            else:
                yield from ((time_s, message) for message in self._decode(item, time_s))

    async def _connect(self) -> None:
        await self._queue(await self._read_to_the_end())

    async def _read_to_the_end(self) -> str:
        try:
            async with aclosing(connect(self._link)) as reads:
                while True:
                    async with asyncio.timeout(SILENT_S):
                        data = await anext(reads, None)
                    if data is None:
                        return "the other end closed the connection"
                    await self._queue(data)
        except TimeoutError:
            return f"nothing came for {SILENT_S:g} s"
        except Exception as error:  # Resolvers, drivers and aiohttp each have their own kinds.
            return cause_of(error, self._link)

    async def _queue(self, item: bytes | str) -> None:
        self._waiting.append((self._clock.now(), item))
        while len(self._waiting) >= MAX_WAITING:
            await asyncio.sleep(0.02)

    def _note_failure(self, cause: str) -> None:
        if cause != self._cause:
            log.warning("no data from a sensor; will keep trying", sensor=str(self._link), cause=cause)
        self.failures += 1
        # A new reader, so that half a sentence is not joined to the next connection's first bytes.
        self._malformed, self._reader, self._cause = self.malformed, None, cause

    def _decode(self, data: bytes, time_s: float) -> list[Message]:
        name = str(self._link)
        if not self._reader:
            log.info("receiving from a sensor", sensor=name)
            self._reader = SignalKReader(name) if name.startswith("signalk") else NmeaReader(name)
            self._cause, self._doubted_s = "", time_s + UNDECODED_S
        self.reads += 1
        if isinstance(self._reader, SignalKReader):
            messages = list(self._reader.feed(data.decode(), time_s))
        else:
            messages = list(self._reader.feed(data, time_s))
        if messages:
            self._doubted_s = math.inf
        elif time_s > self._doubted_s:
            self._doubted_s = math.inf
            hint = "; check the baud rate" * bool(self._link.baud)
            log.warning(f"a sensor sends data, but no heading, position or AIS{hint}", sensor=name)
        return messages


@contextmanager
def connected(feeds: Iterable[Feed]) -> Iterator[None]:
    stop: Future[None] = Future()

    async def serve() -> None:
        tasks = [asyncio.create_task(feed.keep_connected()) for feed in feeds]
        if tasks:
            await asyncio.wrap_future(stop)  # asyncio.run then cancels them

    thread = Thread(target=lambda: asyncio.run(serve()), name="sensors", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set_result(None)
        thread.join(0.5)  # a name look-up cannot be cancelled
