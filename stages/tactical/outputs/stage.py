"""Joins each configured output's encoder to its transport."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

from pipeline.messages import Message
from pipeline.stage import Counters, Series, Stage
from stages.links import Link
from stages.live_clock import LiveClock
from stages.messages import Alarm, Targets
from stages.tactical.outputs.asterix import Asterix
from stages.tactical.outputs.geojson import GeoJson
from stages.tactical.outputs.json_lines import JsonLines
from stages.tactical.outputs.nmea import Nmea
from stages.tactical.outputs.numbering import Numbered, Numbering
from stages.tactical.outputs.picture import Encoder, Picture
from stages.tactical.outputs.settings import OutputSettings
from stages.tactical.outputs.signalk import SignalK
from stages.tactical.outputs.streams import Client, Server
from stages.tactical.outputs.transports import Transport, Udp

LAST_WAIT_S = 2.0
MAX_LAG_S = 5.0  # of the chain behind the clock; more may be a step of the clock
RECAP_EVERY_S = 5.0


def outputs(settings: OutputSettings, *, live: bool = False) -> Stage:
    """Only in a replay does the chain wait for its files and readers."""
    tracks = [GeoJson(settings.geojson)] if settings.geojson else []
    senders = [Senders(settings, live=live)] if settings.links else []
    return Series(*senders, JsonLines(settings.plots, settings.targets, settings.alarms, live=live), *tracks)


@dataclass
class _Output:
    encoder: Encoder
    transport: Transport
    connections: int = 0  # these three as of the last recap
    dropped: int = 0
    recap_s: float = -math.inf

    def send(self, messages: list[bytes]) -> None:
        if messages:
            self.transport.send(messages)
        self.transport.health.log()

    def recap(self, now_s: float) -> list[bytes]:
        connections, dropped = self.transport.connections, self.transport.health.dropped
        missed = dropped != self.dropped and abs(now_s - self.recap_s) >= RECAP_EVERY_S
        if not (self.transport.has_reader and (missed or connections != self.connections)):
            return []
        self.connections, self.dropped, self.recap_s = connections, dropped, now_s
        return self.encoder.recap()


class Senders(Stage):
    """Passes every message on, and, live, never waits for a reader."""

    def __init__(self, settings: OutputSettings, *, live: bool = False) -> None:
        self._picture = Picture()
        self._clock = LiveClock() if live else None
        self._outputs: list[_Output] = []
        with ExitStack() as opened:
            for kind, link in settings.links:
                transport = _transport(link, settings.interface, patient=not live)
                opened.callback(transport.close, time.monotonic() + LAST_WAIT_S)
                self._outputs.append(_Output(_encoder(kind, link), transport))
            opened.pop_all()

    def process(self, message: Message) -> Iterable[Message]:
        rows = self._picture.update(message)
        now_s = self._now()
        for output in self._outputs:
            alarm = output.encoder.alarm(message) if isinstance(message, Alarm) else []
            output.send(output.recap(now_s) + alarm + output.encoder.encode(rows, self._picture, now_s))
        return [message]

    def finish(self) -> Iterable[Message]:
        """Every target is lost, so that none stays on a screen as if it were still watched."""
        rows = self._picture.end()
        for output in self._outputs:
            output.send(output.encoder.encode(rows, self._picture, self._now()) + output.encoder.finish())
        deadline_s = time.monotonic() + LAST_WAIT_S
        for output in self._outputs:
            output.transport.close(deadline_s)
            output.transport.health.log()
        return ()

    def counters(self) -> Counters:
        transports = [output.transport for output in self._outputs]
        return {
            "unsent": sum(each.health.dropped for each in transports),
            # A server's clients come and go as they please.
            "failing_links": sum(
                each.health.is_failing for each in transports if not isinstance(each, Server)
            ),
        }

    def snapshot(self) -> list[Message]:
        return [encoder.numbering() for encoder in self._numbered()]

    def inherit(self, snapshot: list[Message]) -> None:
        """So that the earlier targets can be ended under their own numbers, which then rest."""
        rows = [row for each in snapshot if isinstance(each, Targets) for row in self._picture.update(each)]
        numberings = [each for each in snapshot if isinstance(each, Numbering)]
        for encoder, numbering in zip(self._numbered(), numberings, strict=False):
            encoder.inherit(numbering, [row for row in rows if row["status"] != "lost"])

    def _numbered(self) -> list[Numbered]:
        return [output.encoder for output in self._outputs if isinstance(output.encoder, Numbered)]

    def _now(self) -> float:
        time_s = self._picture.time_s
        return min(max(self._clock.now(), time_s), time_s + MAX_LAG_S) if self._clock else time_s


def _encoder(kind: str, link: Link) -> Encoder:
    option = link.options.get
    if kind == "nmea":
        return Nmea(option("sentences", "TTM").upper().split(","), int(option("numbers", 100)), link.baud)
    if kind == "signalk":
        return SignalK(option("radar", "sapri"))
    return Asterix(int(option("sac", 0)), int(option("sic", 1)))


def _transport(link: Link, interface: str | None, *, patient: bool) -> Transport:
    if link.scheme == "udp":
        return Udp(link, interface)
    return (Server if link.scheme == "listen" else Client)(link, patient=patient)
