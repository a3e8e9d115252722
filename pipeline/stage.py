"""The contract between a runner and the code that it runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from threading import Event

from pipeline.messages import Command, Message

Counters = dict[str, float]


class Observable:
    """What a runner asks for several times a second, to show how the run is going."""

    def resume(self, earlier: Counters) -> None:
        """Called before the first message, if this takes over from a process that last reported `earlier`."""

    def inherit(self, snapshot: list[Message]) -> None:
        """Called after `resume`, with that process's last snapshot."""

    def counters(self) -> Counters:
        """Totals so far. A finite source includes `progress`, from 0 to 1."""
        return {}

    def snapshot(self) -> list[Message]:
        """A few recent messages that sum up the present."""
        return []


class Stage(Observable, ABC):
    """Turns a message into messages, with no socket and no clock.

    Slow set-up, such as compiling, belongs in the constructor: no data flows until every stage
    is built. A stage passes on the messages that are not meant for it.
    """

    @abstractmethod
    def process(self, message: Message) -> Iterable[Message]: ...

    def finish(self) -> Iterable[Message]:
        """Give up what is still held, once every input has ended."""
        return ()


class Source(Observable, ABC):
    """Where messages enter a graph. One that can block yields a tick several times a second."""

    @abstractmethod
    def __iter__(self) -> Iterator[Message]: ...

    def obey(self, command: Command) -> bool:
        """Whether the command is for the source itself. Any other enters the stream."""
        return False

    def wind_down(self) -> bool:
        """Asks a live source to give up what it has received, and end. Others answer False."""
        return False

    def until(self, stop: Event) -> Iterator[Message]:
        for message in self:
            yield message
            if stop.is_set() and not self.wind_down():
                return


class Series(Stage):
    """Several stages as one, each feeding the next."""

    def __init__(self, *stages: Stage) -> None:
        self._stages = stages

    def process(self, message: Message) -> Iterable[Message]:
        messages = [message]
        for stage in self._stages:
            messages = _feed(stage, messages)
        return messages

    def finish(self) -> Iterable[Message]:
        messages: list[Message] = []
        for stage in self._stages:
            messages = [*_feed(stage, messages), *stage.finish()]
        return messages

    def counters(self) -> Counters:
        return {name: value for stage in self._stages for name, value in stage.counters().items()}

    def resume(self, earlier: Counters) -> None:
        for stage in self._stages:
            stage.resume(earlier)

    def inherit(self, snapshot: list[Message]) -> None:
        for stage in self._stages:
            stage.inherit(snapshot)

    def snapshot(self) -> list[Message]:
        return [message for stage in self._stages for message in stage.snapshot()]


class Collector(Stage):
    """Keeps all that it gets, for a caller in the same process."""

    def __init__(self) -> None:
        self.messages: list[Message] = []

    def process(self, message: Message) -> Iterable[Message]:
        self.messages.append(message)
        return ()


def _feed(stage: Stage, messages: list[Message]) -> list[Message]:
    return [output for message in messages for output in stage.process(message)]
