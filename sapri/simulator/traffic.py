"""A simulation as the datagrams on a ship's network."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Literal, NamedTuple

from sapri.simulator.cat240 import ETHERNET_BYTES, MOST_BYTES, Encoder
from sapri.simulator.scene import Radar, Scene
from sapri.simulator.sentences import sentences
from sapri.simulator.simulation import Simulation
from stages.messages import Frame

Kind = Literal["video", "nmea"]


class Packet(NamedTuple):
    time_s: float
    kind: Kind
    payload: bytes


class Traffic:
    def __init__(self, scene: Scene, radar: Radar, turns: int) -> None:
        # CAT240 can only say that a cell lies a whole number of cells out.
        self.simulation = Simulation(scene, replace(radar, first_cell=0), turns)
        self.turns = turns
        self.duration_s = turns * radar.turn_s
        self.counts: Counter[Kind] = Counter()

    def blocks(self, most_bytes: int = MOST_BYTES) -> Iterator[Packet]:
        """The video alone."""
        encoder = Encoder(self.simulation.radar.spokes, most_bytes)
        for message in self.simulation:
            if isinstance(message, Frame):
                for time_s, block in encoder.blocks(message):
                    self.counts["video"] += 1
                    yield Packet(time_s, "video", block)

    def datagrams(self) -> Iterator[Packet]:
        """Video and sentences in order of time. Each fits an Ethernet frame."""
        return heapq.merge(self._sentences(), self.blocks(ETHERNET_BYTES), key=lambda packet: packet.time_s)

    def _sentences(self) -> Iterator[Packet]:
        end_s = self.simulation.scene.start_s + self.duration_s
        for time_s, line in takewhile(lambda timed: timed[0] <= end_s, sentences(self.simulation.truth)):
            self.counts["nmea"] += 1
            yield Packet(time_s, "nmea", line)
