"""Reaching a running graph from outside: watching a stage, and sending commands."""

from collections.abc import Iterator
from typing import Self

import zmq

from pipeline.codec import Envelope, encode
from pipeline.edges import EDGE_QUEUE, TAP_QUEUE, open_socket, receive
from pipeline.errors import InputError, RunError
from pipeline.messages import Command, End, Message
from pipeline.run_directory import RunDirectory

_POLL_MS = 200
_COMMAND_TIMEOUT_MS = 2000


class Tap:
    """A stage's output as it flows. A slow reader misses messages, and never holds the stage up."""

    def __init__(self, directory: RunDirectory, stage: str, queue: int = TAP_QUEUE) -> None:
        if stage not in directory.stages:
            raise InputError(f"no stage is called {stage!r}; there are {', '.join(directory.stages)}")
        self.missed = 0
        self._directory = directory
        self._next_sequence: int | None = None
        self._socket = open_socket(zmq.SUB, queue)
        self._socket.reconnect_ivl = 10  # to be there for the first message of a stage that is starting
        self._socket.subscribe(b"")
        self._socket.connect(directory.tap(stage))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def __iter__(self) -> Iterator[Message]:
        """Every message until the run ends."""
        while self._socket.poll(_POLL_MS) or self._directory.is_running():
            for message in self.waiting():
                if isinstance(message, End):
                    return
                yield message

    def waiting(self) -> Iterator[Message]:
        """The messages that have arrived, without waiting for more."""
        while envelope := self.take(0):
            yield envelope.message

    def take(self, wait_ms: int = _POLL_MS) -> Envelope | None:
        if not self._socket.poll(wait_ms):
            return None
        envelope = receive(self._socket)
        if self._next_sequence is not None:
            self.missed += max(envelope.sequence - self._next_sequence, 0)  # a restart counts anew
        self._next_sequence = envelope.sequence + 1
        return envelope


def send_command(directory: RunDirectory, command: Command) -> None:
    """Hand a command to the source, which puts it into the stream."""
    with open_socket(zmq.PUSH, EDGE_QUEUE) as socket:
        socket.immediate = 1
        socket.linger = _COMMAND_TIMEOUT_MS
        socket.connect(directory.control)
        if not socket.poll(_COMMAND_TIMEOUT_MS, zmq.POLLOUT):
            raise RunError(f"run {directory.run_id} takes no commands")
        socket.send_multipart(encode(Envelope(directory.run_id, 0, command)))
