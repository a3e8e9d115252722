"""A stage's sockets: lossless edges to the next stages, and a lossy tap for onlookers."""

from collections.abc import Sequence
from itertools import count

import zmq

from pipeline.codec import Envelope, decode, encode
from pipeline.messages import Message
from pipeline.run_directory import RunDirectory

Socket = zmq.Socket[bytes]

# Queues count messages, not bytes, so they are short.
EDGE_QUEUE = 8
TAP_QUEUE = 64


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


class Inlet:
    """Where all of a stage's inputs arrive. Each sender's messages keep their order."""

    def __init__(self, address: str) -> None:
        self._socket = open_socket(zmq.PULL, EDGE_QUEUE)
        self._socket.bind(address)

    def has_message(self) -> bool:
        return bool(self._socket.poll(0))

    def receive(self) -> Message:
        return receive(self._socket).message


class Outlet:
    """Sends a stage's output to each consumer, waiting for a slow one, and to whoever watches the tap."""

    def __init__(self, directory: RunDirectory, stage: str, consumers: Sequence[str]) -> None:
        self._run_id = directory.run_id
        self._sequence = count()
        self._edges = [open_socket(zmq.PUSH, EDGE_QUEUE) for _ in consumers]
        for edge, consumer in zip(self._edges, consumers, strict=True):
            edge.immediate = 1
            edge.reconnect_ivl = 10
            edge.connect(directory.inlet(consumer))
        self._tap = open_socket(zmq.XPUB, TAP_QUEUE)
        self._tap.bind(directory.tap(stage))
        self._watched = False

    def send(self, message: Message) -> None:
        sequence = next(self._sequence)
        sockets = [*self._edges, self._tap] if self._is_watched() else self._edges
        if sockets:
            *frames, last = encode(Envelope(self._run_id, sequence, message))
            for socket in sockets:
                for frame in frames:
                    socket.send(frame, zmq.SNDMORE, copy=False)
                socket.send(last, copy=False)

    def _is_watched(self) -> bool:
        # XPUB tells of the first watcher to come, and of the last to go.
        while self._tap.get(zmq.EVENTS) != zmq.POLLOUT:
            self._watched = self._tap.recv().startswith(b"\x01")
        return self._watched
