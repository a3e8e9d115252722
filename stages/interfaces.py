"""The host's network interfaces, as they are at this moment."""

import socket
from typing import NamedTuple

import psutil

IP_PKTINFO = 8  # Linux's option that names a datagram's interface, which the socket module lacks


class Interface(NamedTuple):
    name: str
    number: int
    is_up: bool
    addresses: frozenset[str]

    def is_called(self, name_or_address: str) -> bool:
        return name_or_address.partition(":")[0] == self.name or name_or_address in self.addresses


def interfaces() -> list[Interface]:
    """Those with an IPv4 address come first."""
    addresses: dict[str, set[str]] = {}
    for label, entries in psutil.net_if_addrs().items():
        own = addresses.setdefault(label.partition(":")[0], set())  # eth0:1 is an address of eth0
        own.update(entry.address for entry in entries if entry.family == socket.AF_INET)
    up = {name for name, state in psutil.net_if_stats().items() if "up" in state.flags.split(",")}
    found = [
        Interface(name, number, name in up, frozenset(addresses.get(name, ())))
        for number, name in socket.if_nameindex()
    ]
    return sorted(found, key=lambda interface: not interface.addresses)
