"""All the UDP sockets of a live source, read as one."""

import errno
import math
import select
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address
from threading import Lock

import structlog

from pipeline.errors import InputError
from stages.acquisition.datagrams import Datagram
from stages.acquisition.live.listener import Listener, explain
from stages.acquisition.live.settings import Endpoint
from stages.interfaces import interfaces
from stages.links import ANY, is_address
from stages.live_clock import LiveClock

MAX_PATHS = 4096
PATH_KEPT_S = 1.0

log = structlog.get_logger()


class Receiver:
    """Listens on the `required` endpoints, or says why it cannot, and on the `optional` ones as it can.

    One thread may `wait` and `read` while another does the rest.
    """

    def __init__(self, required: Iterable[Endpoint], optional: Iterable[Endpoint], clock: LiveClock) -> None:
        self._required = list(required)
        self._clock = clock
        self._interfaces = interfaces()
        self._listeners: dict[Endpoint, Listener] = {}
        self._open: dict[int, Listener] = {}
        self._poll = select.poll()
        self._sockets_lock = Lock()
        self._faults: set[tuple[str, str]] = set()
        self._paths: dict[tuple[int, int], tuple[int, float]] = {}
        endpoints = [*self._required, *optional]
        for endpoint in endpoints:
            if not any(_covers(other, endpoint) for other in endpoints):
                self.add(endpoint)

    @property
    def dropped(self) -> int:
        return sum(listener.dropped for listener in self._listeners.values())

    def __contains__(self, endpoint: Endpoint) -> bool:
        return endpoint in self._listeners

    def add(self, endpoint: Endpoint) -> None:
        """Listen there too, from the next `tend`."""
        self._listeners.setdefault(endpoint, Listener(endpoint))

    def check(self) -> None:
        """Raise InputError for what waiting is unlikely to mend."""
        for name in self._wanted_interfaces():
            if not is_address(name) and not any(each.is_called(name) for each in self._interfaces):
                known = ", ".join(each.name for each in self._interfaces)
                raise InputError(f"input: there is no interface {name}; this host has {known}")
        for endpoint in filter(self.__contains__, self._required):
            try:
                self._listeners[endpoint].tend(self._interfaces)
            except OSError as error:
                if error.errno in (errno.EADDRINUSE, errno.EACCES, errno.EPERM):
                    raise InputError(f"input: cannot listen on {endpoint}: {explain(error)}") from None
        self.close()

    def tend(self) -> None:
        """Follow the interfaces, retry what failed, and log what has changed."""
        before = self._interfaces
        with suppress(OSError):  # one vanished while they were listed
            self._interfaces = interfaces()
        faults = {
            (name, "the interface is not up")
            for name in self._wanted_interfaces()
            if not any(each.is_up and each.is_called(name) for each in self._interfaces)
        }
        with self._sockets_lock:
            if self._interfaces != before:
                self._paths.clear()
            for endpoint, listener in self._listeners.items():
                try:
                    listener.tend(self._interfaces)
                except OSError as error:
                    place = "all interfaces" if error.errno == errno.ENOBUFS else str(endpoint)
                    faults.add((place, explain(error)))
            self._open = {each.socket.fileno(): each for each in self._listeners.values() if each.socket}
            poll = select.poll()
            for descriptor in self._open:
                poll.register(descriptor, select.POLLIN)
            self._poll = poll
        for place, cause in sorted(faults - self._faults):
            log.warning("cannot listen yet, and will keep trying", on=place, cause=cause)
        for place in sorted(dict(self._faults).keys() - dict(faults).keys()):
            log.info("can listen now", on=place)
        self._faults = faults

    def wait(self, timeout_s: float) -> None:
        self._poll.poll(max(timeout_s, 0) * 1000)

    def read(self, until_s: float) -> list[Datagram]:
        """All that has arrived, with the kernel's times of arrival, in no order."""
        with self._sockets_lock:
            lead_s = self._clock.lead_s()
            return [
                datagram
                for descriptor, _ in self._poll.poll(0)
                for interface, datagram in self._open[descriptor].read(lead_s, until_s)
                if self._is_on_its_path(datagram, interface, until_s)
            ]

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.close()

    def _wanted_interfaces(self) -> list[str]:
        return sorted({endpoint.interface for endpoint in self._listeners if endpoint.interface})

    def _is_on_its_path(self, datagram: Datagram, interface: int, now_s: float) -> bool:
        """A host on one network by both cable and Wi-Fi hears everything twice. Keep to one of them."""
        flow = datagram.sender, datagram.destination
        kept, heard_s = self._paths.get(flow, (interface, -math.inf))
        if interface != kept and now_s < heard_s + PATH_KEPT_S:
            return False
        if len(self._paths) > MAX_PATHS:
            self._paths.clear()
        self._paths[flow] = interface, now_s
        return True


def _covers(wide: Endpoint, narrow: Endpoint) -> bool:
    """Whether a socket for `wide` gets all that one for `narrow` would, so that one is enough."""
    if wide == narrow or wide.port != narrow.port:
        return False
    if wide.address == narrow.address:
        return wide.interface is None
    address = IPv4Address(narrow.address)
    same_network = wide.interface is None or (wide.interface == narrow.interface and not address.is_loopback)
    return wide.address == ANY and same_network and not address.is_multicast
