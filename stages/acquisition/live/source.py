"""Radar video and sensors as they arrive."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from operator import itemgetter

import numpy as np
import structlog

from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Source
from stages.acquisition.datagrams import Datagram, Datagrams
from stages.acquisition.formats.beacons import BEACON_GROUPS, announced
from stages.acquisition.live.intake import Intake
from stages.acquisition.live.links import Feed, connected
from stages.acquisition.live.receiver import Receiver
from stages.acquisition.live.settings import Endpoint, InputSettings, parse_endpoint, parse_sensor
from stages.acquisition.live.watch import VideoWatch
from stages.acquisition.router import Router
from stages.links import Link
from stages.live_clock import LiveClock
from stages.messages import Frame

TEND_EVERY_S = 1.0
WARN_EVERY_S = 60.0
MAX_ANNOUNCED = 64
MAX_HELD = 1 << 16

log = structlog.get_logger()


class LiveSource(Source):
    """Listens for as long as it is iterated, and sends nothing to a radar."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._clock = LiveClock()
        self._sensors = list(dict.fromkeys(parse_sensor(url, settings.interface) for url in settings.sensors))
        radar = [parse_endpoint(text, settings.interface) for text in settings.radar]
        udp_sensors = [sensor for sensor in self._sensors if isinstance(sensor, Endpoint)]
        self._sensor_ports = {sensor.port for sensor in udp_sensors} - {each.port for each in radar}
        self._receiver = Receiver([*radar, *udp_sensors], [] if radar else self._likely(), self._clock)
        self._receiver.check()
        self._intake = Intake(self._receiver, self._clock)
        self._feeds = [Feed(sensor, self._clock) for sensor in self._sensors if isinstance(sensor, Link)]
        self._router = Router(settings.stream)
        self._held: list[tuple[float, Message]] = []
        self._radar_packets = self._sensor_packets = self._announced = self._dropped = 0
        self._routed_s = self._warned_s = self._delay_s = 0.0
        self._end_s = np.inf

    def __iter__(self) -> Iterator[Message]:
        self._routed_s = tended_s = now_s = self._clock.now()
        with closing(self._receiver), self._intake.running(), connected(self._feeds):
            self._receiver.tend()
            log.info(
                "listening",
                radar=",".join(self._settings.radar) or "any",
                interface=self._settings.interface or "all",
                sensors=",".join(map(str, self._sensors)) or "none",
            )
            watch = VideoWatch(now_s, self._settings.stream)
            yield Tick(now_s)
            while now_s <= self._end_s:
                datagrams, now_s, _ = self._intake.take()
                self._delay_s = self._clock.now() - now_s
                watch.heard(self._count(datagrams))
                for message in self._decode(datagrams, now_s):
                    if isinstance(message, Frame):
                        self._intake.note_video()
                    if isinstance(message, Frame) or self._router.held_since_s <= now_s:
                        watch.saw_video(now_s)
                    yield message
                watch.judge(now_s)
                if self._follow_beacons(datagrams) or now_s > tended_s + TEND_EVERY_S:
                    self._receiver.tend()
                    self._warn_of_drops(now_s)
                    tended_s = now_s
            yield from self._router.finish()
            yield from (message for _, message in self._held)

    def wind_down(self) -> bool:
        self._end_s = min(self._end_s, self._clock.now())
        return True

    def counters(self) -> Counters:
        return {
            "radar_packets": self._radar_packets,
            "sensor_packets": self._sensor_packets + sum(feed.reads for feed in self._feeds),
            "sensor_failures": sum(feed.failures for feed in self._feeds),
            "malformed": self._router.malformed + sum(feed.malformed for feed in self._feeds),
            "dropped": self._receiver.dropped + self._intake.dropped,
            "delay_s": self._delay_s,
        }

    def _likely(self) -> list[Endpoint]:
        """Where a radar that is not configured may show itself."""
        places = list(BEACON_GROUPS)
        if self._settings.stream:
            address, port, *_ = re.split("[:/@]", self._settings.stream)
            places.append((address, int(port)))
        return [Endpoint(address, port, self._settings.interface) for address, port in places]

    def _count(self, datagrams: list[Datagram]) -> list[Datagram]:
        """Returns those that came to a radar's port."""
        radar = [each for each in datagrams if each.destination & 0xFFFF not in self._sensor_ports]
        self._radar_packets += len(radar)
        self._sensor_packets += len(datagrams) - len(radar)
        return radar

    def _decode(self, datagrams: list[Datagram], now_s: float) -> Iterator[Message]:
        """The messages of all inputs in order of arrival, then a tick that nothing later precedes."""
        batch = Datagrams.of(datagrams)
        # A step of the system clock between arrival and reading would move the kernel's stamp.
        batch = replace(batch, time_s=np.clip(batch.time_s, self._routed_s, now_s))
        self._routed_s = now_s
        self._held += sorted((item for feed in self._feeds for item in feed.take(now_s)), key=itemgetter(0))
        released = 0
        for message in self._route(batch, now_s):
            while released < len(self._held) and self._held[released][0] <= _time_of(message):
                yield self._held[released][1]
                released += 1
            yield message
        self._held = self._held[released:][-MAX_HELD:]

    def _route(self, batch: Datagrams, now_s: float) -> Iterator[Message]:
        yield from self._router.feed(batch)
        yield from self._router.advance(now_s)
        yield Tick(min(now_s, self._router.held_since_s))

    def _follow_beacons(self, datagrams: list[Datagram]) -> bool:
        """Returns whether there are new groups to join."""
        if self._settings.radar:
            return False
        before = self._announced
        for datagram in datagrams:
            for group, port in announced(datagram.payload):
                endpoint = Endpoint(group, port, self._settings.interface)
                if endpoint in self._receiver:
                    continue
                if self._announced < MAX_ANNOUNCED:
                    self._receiver.add(endpoint)
                    log.info("joining a group that a beacon names", group=str(endpoint))
                elif self._announced == MAX_ANNOUNCED:
                    log.warning(f"beacons name more than {MAX_ANNOUNCED} groups; set input.radar")
                self._announced = min(self._announced, MAX_ANNOUNCED) + 1
        return self._announced > before

    def _warn_of_drops(self, now_s: float) -> None:
        unread, waiting = self._receiver.dropped, self._intake.dropped
        if unread + waiting > self._dropped and now_s > self._warned_s + WARN_EVERY_S:
            self._dropped, self._warned_s = unread + waiting, now_s
            log.warning("dropped packets", socket_buffer_full=unread, chain_too_slow=waiting)


def _time_of(message: Message) -> float:
    time_s = getattr(message, "time_s", -np.inf)
    return float(np.max(time_s, initial=-np.inf) if isinstance(message, Frame) else time_s)
