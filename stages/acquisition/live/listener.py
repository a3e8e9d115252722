"""One UDP socket, kept listening while interfaces come and go. It never sends."""

import errno
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address

from stages.acquisition.datagrams import Datagram
from stages.acquisition.live.settings import Endpoint
from stages.interfaces import IP_PKTINFO, Interface
from stages.links import ANY

BUFFER_BYTES = 16 << 20
MAX_READS = 1 << 15  # in one go; more than the buffer holds
# Linux's numbers for the options that the socket module does not name.
IP_MULTICAST_ALL = 49
SO_RCVBUFFORCE, SO_TIMESTAMPNS, SO_RXQ_OVFL = 33, 35, 40

_TIME = struct.Struct("@ll")
_ARRIVAL = struct.Struct("@i4x4s")  # the interface and the destination
_ANCILLARY_BYTES = 3 * socket.CMSG_SPACE(16)


class Listener:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.socket: socket.socket | None = None
        self._is_group = IPv4Address(endpoint.address).is_multicast
        self._device: int | None = None
        self._joined: set[int] = set()
        self._dropped_before = self._dropped = 0

    @property
    def dropped(self) -> int:
        """The datagrams that found the buffer full."""
        return self._dropped_before + self._dropped

    def tend(self, interfaces: list[Interface]) -> None:
        """Open, reopen, join and leave as the interfaces now require. Raises OSError where it cannot."""
        address, _, wanted = self.endpoint
        owners = [each for each in interfaces if address in each.addresses or _is_loopback(address, each)]
        chosen = owners[:1] or [each for each in interfaces if not wanted or each.is_called(wanted)]
        if not chosen:
            self.close()
            return
        device = chosen[0] if wanted or owners else None
        if not self.socket or self._device != (device and device.number):
            self.close()
            # Only one socket gets a unicast datagram, so sharing would take it from another program.
            self.socket = self._open(device, shared=not owners)
            self._device = device.number if device else None
        if self._is_group:
            self._join(self.socket, [each.number for each in chosen if each.is_up])

    def read(self, lead_s: float, until_s: float) -> Iterator[tuple[int, Datagram]]:
        """What had arrived by `until_s`, and perhaps one more, each with the number of its interface."""
        assert self.socket
        for _ in range(MAX_READS):
            try:
                payload, ancillary, _, (sender, _) = self.socket.recvmsg(0xFFFF, _ANCILLARY_BYTES)
            except BlockingIOError:
                return
            notes = {kind: note for _, kind, note in ancillary}
            seconds, nanoseconds = _TIME.unpack(notes[SO_TIMESTAMPNS])
            interface, address = _ARRIVAL.unpack(notes[IP_PKTINFO])
            if SO_RXQ_OVFL in notes:
                (self._dropped,) = struct.unpack("@I", notes[SO_RXQ_OVFL])
            time_s = seconds + nanoseconds * 1e-9 + lead_s
            destination = int.from_bytes(address) << 16 | self.endpoint.port
            yield interface, Datagram(time_s, int.from_bytes(socket.inet_aton(sender)), destination, payload)
            if time_s > until_s:
                return

    def close(self) -> None:
        if self.socket:
            self.socket.close()
        self.socket, self._joined = None, set()
        self._dropped_before, self._dropped = self.dropped, 0

    def _open(self, device: Interface | None, *, shared: bool) -> socket.socket:
        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        try:
            for option in (SO_TIMESTAMPNS, SO_RXQ_OVFL):
                udp.setsockopt(socket.SOL_SOCKET, option, 1)
            for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
                udp.setsockopt(socket.SOL_SOCKET, option, shared)
            udp.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
            # By default a socket also gets the groups that any other has joined, on any interface.
            udp.setsockopt(socket.IPPROTO_IP, IP_MULTICAST_ALL, 0)
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
            with suppress(PermissionError):  # then net.core.rmem_max caps it
                udp.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
            if device:
                udp.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.name.encode())
            udp.bind(self.endpoint[:2])
        except OSError:
            udp.close()
            raise
        return udp

    def _join(self, udp: socket.socket, numbers: list[int]) -> None:
        def change(option: int, number: int) -> None:
            request = struct.pack("@4s4xi", socket.inet_aton(self.endpoint.address), number)
            udp.setsockopt(socket.IPPROTO_IP, option, request)

        for number in self._joined.difference(numbers):
            self._joined.remove(number)
            change(socket.IP_DROP_MEMBERSHIP, number)
        for number in numbers:
            if number not in self._joined:
                change(socket.IP_ADD_MEMBERSHIP, number)
                self._joined.add(number)


def explain(error: OSError) -> str:
    return {
        errno.EADDRINUSE: "the port is in use by another program",
        errno.EADDRNOTAVAIL: f"not an address of this host; give its own, a group or {ANY}",
        errno.ENOBUFS: "too many interfaces to join on; set input.interface",
    }.get(error.errno or 0, str(error.strerror))


def _is_loopback(address: str, interface: Interface) -> bool:
    return interface.name == "lo" and address.startswith("127.")
