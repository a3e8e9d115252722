"""Small stages for testing the runners."""

import os
import signal
from functools import partial
from itertools import count

import numpy as np

from pipeline.errors import InputError
from pipeline.graph import Graph, Node
from pipeline.messages import Command, Message
from pipeline.stage import Source, Stage


class Block(Message):
    number: int
    values: np.ndarray


class Video(Block):
    perishable = True


class Blocks(Source):
    def __init__(self, total, size=10):
        self.numbers = count() if total is None else range(total)
        self.size = size

    def __iter__(self):
        return (Block(number, np.full(self.size, number)) for number in self.numbers)


class Scale(Stage):
    def __init__(self, factor):
        self.factor = factor

    def process(self, message):
        yield Block(message.number, message.values * self.factor) if isinstance(message, Block) else message


class Total(Stage):
    def __init__(self):
        self.totals = {"blocks": 0, "sum": 0, "commands": 0, "finished": 0}

    def process(self, message):
        if isinstance(message, Command):
            self.totals["commands"] += message.arguments["weight"]
        else:
            self.totals["blocks"] += 1
            self.totals["sum"] += int(message.values.sum())
        yield message

    def finish(self):
        self.totals["finished"] += 1
        return ()

    def counters(self):
        return self.totals


class Faulty(Stage):
    def __init__(self, fault):
        self.fault = fault

    def process(self, message):
        if message.number == 5:
            if self.fault == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            raise InputError("bad.file: no good") if self.fault == "input" else ZeroDivisionError()
        yield message


def diamond(total, size=10, right=None):
    return Graph(
        Node("source", partial(Blocks, total, size)),
        Node("left", partial(Scale, 2), ("source",)),
        Node("right", right or partial(Scale, 3), ("source",)),
        Node("sink", Total, ("left", "right")),
    )
