"""A stage's sockets: lossless edges to the next stages, and a lossy tap for onlookers."""

import time
from collections.abc import Sequence
from pathlib import Path

import zmq

from pipeline.codec import Envelope, decode, encode
from pipeline.graph import LIVE_REPORT_EVERY_S
from pipeline.messages import End, Message
from pipeline.run_directory import RunDirectory

Socket = zmq.Socket[bytes]

# Queues count messages, not bytes, so they are short.
EDGE_QUEUE = 16
TAP_QUEUE = 64
LIVE_QUEUE = 256  # holds a burst; the consumer skips what has grown old
CONNECT_MS = 200


def open_socket(kind: int, queue: int) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.hwm = queue
    socket.linger = 0
    return socket


def receive(socket: Socket) -> Envelope:
    frames = [socket.recv(copy=False)]
    while frames[-1].more:
        frames.append(socket.recv(copy=False))
    return decode(frames)


def bind(socket: Socket, address: str) -> None:
    socket.bind(address)
    Path(address.removeprefix("ipc://")).chmod(0o660)  # the folder decides who gets this far


class Inlet:
    """Where all of a stage's inputs arrive. Each sender's messages keep their order."""

    def __init__(self, address: str, live: bool) -> None:
        self._socket = open_socket(zmq.PULL, LIVE_QUEUE if live else EDGE_QUEUE)
        if live:
            self._socket.rcvtimeo = round(1000 * LIVE_REPORT_EVERY_S)
        bind(self._socket, address)

    def has_message(self) -> bool:
        return self._socket.get(zmq.EVENTS) == zmq.POLLIN

    def receive(self) -> Envelope | None:
        """A live inlet gives None when it has waited so long that a report is due."""
        try:
            return receive(self._socket)
        except zmq.Again:
            return None


class Outlet:
    """Sends a stage's output to each consumer, and to whoever watches the tap.

    It waits for a consumer that is slow or absent, unless it is live: then that one misses the message.
    """

    def __init__(self, directory: RunDirectory, stage: str, consumers: Sequence[str], live: bool) -> None:
        self.sent = self.dropped = 0
        self._run_id, self._live = directory.run_id, live
        self._edges = [open_socket(zmq.PUSH, LIVE_QUEUE if live else EDGE_QUEUE) for _ in consumers]
        for edge, consumer in zip(self._edges, consumers, strict=True):
            edge.immediate = 1
            edge.reconnect_ivl = 10
            edge.connect(directory.inlet(consumer))
        self._tap = open_socket(zmq.XPUB, TAP_QUEUE)
        bind(self._tap, directory.tap(stage))
        self._watched = False

    def send(self, message: Message) -> None:
        if self._live and not self.sent:
            for edge in self._edges:
                edge.poll(CONNECT_MS, zmq.POLLOUT)
        self.sent += 1
        sockets = [*self._edges, self._tap] if self._is_watched() else self._edges
        if sockets:
            flags = zmq.DONTWAIT.value if self._live and not isinstance(message, End) else 0
            *frames, last = encode(Envelope(self._run_id, self.sent - 1, message, time.monotonic()))
            for socket in sockets:
                try:
                    for frame in frames:
                        socket.send(frame, flags | zmq.SNDMORE.value, copy=False)
                    socket.send(last, flags, copy=False)
                except zmq.Again:
                    self.dropped += 1

    def _is_watched(self) -> bool:
        # XPUB tells of the first watcher to come, and of the last to go.
        while self._tap.get(zmq.EVENTS) != zmq.POLLOUT:
            self._watched = self._tap.recv().startswith(b"\x01")
        return self._watched
