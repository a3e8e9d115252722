"""What every transport offers, and UDP, which needs no queue."""

import socket
import struct
import time
from abc import ABC, abstractmethod
from ipaddress import IPv4Address

from stages.interfaces import IP_PKTINFO, interfaces
from stages.links import Link
from stages.tactical.outputs.outbox import Health

LOOK_AGAIN_S = 1.0


class Transport(ABC):
    def __init__(self, link: Link) -> None:
        self.health = Health(str(link))
        self.connections = 0  # made so far

    @property
    def has_reader(self) -> bool:
        return True

    @abstractmethod
    def send(self, messages: list[bytes]) -> None:
        """Returns at once, unless it is patient. What cannot be delivered is counted in `health`."""

    @abstractmethod
    def close(self, deadline_s: float) -> None:
        """Delivers what it can by this time of the monotonic clock."""


class Udp(Transport):
    """A datagram for each message. Multicast and 255.255.255.255 leave by `interface`."""

    def __init__(self, link: Link, interface: str | None) -> None:
        super().__init__(link)
        self._address = link.place, link.port
        has_no_route = IPv4Address(link.place).is_multicast or link.place == "255.255.255.255"
        self._interface = link.options.get("interface", interface if has_no_route else None)
        self._number = 0
        self._look_s = 0.0
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, int(link.options.get("ttl", 1)))

    def send(self, messages: list[bytes]) -> None:
        if self._interface and not self._find(self._interface):
            self.health.fail(f"this host has no interface {self._interface}", len(messages))
            return
        way = [(socket.IPPROTO_IP, IP_PKTINFO, struct.pack("@i8x", self._number))]
        for sent, message in enumerate(messages):
            try:
                self._socket.sendmsg([message], way, 0, self._address)
            except OSError as error:
                self.health.fail(str(error.strerror), len(messages) - sent)
                self._number = 0  # an adapter that is plugged in again gets another
                return

    def close(self, deadline_s: float) -> None:
        self._socket.close()

    def _find(self, name: str) -> int:
        if not self._number and time.monotonic() > self._look_s:
            self._number = next((each.number for each in interfaces() if each.is_called(name)), 0)
            self._look_s = 0 if self._number else time.monotonic() + LOOK_AGAIN_S
        return self._number
