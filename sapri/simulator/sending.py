"""Sends simulated traffic over UDP, at the pace of a clock."""

import re
import socket
import struct
import time
from collections.abc import Iterable
from ipaddress import IPv4Address

from pipeline.errors import InputError, RunError
from sapri.simulator.traffic import Kind, Packet

Address = tuple[str, int]

NMEA_PORT = 10110
MAX_EARLY_S = 0.0005


def resolve(text: str) -> Address:
    parts = re.fullmatch(r"([\w.-]+):([0-9]{1,5})", text)
    if not parts or not 0 < int(parts[2]) <= 0xFFFF:
        raise InputError(f"{text!r} is not a host and port, such as 127.0.0.1:8600")
    try:
        return socket.gethostbyname(parts[1]), int(parts[2])
    except (OSError, UnicodeError):
        raise InputError(f"no IPv4 address is known for {parts[1]}") from None


def open_socket(interface: str | None) -> socket.socket:
    """Multicast leaves by the interface with this name or address, and crosses no router."""
    link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    try:
        if interface is not None:
            if re.fullmatch(r"[0-9.]+", interface):
                choice = IPv4Address(interface).packed
            else:
                choice = struct.pack("8xi", socket.if_nametoindex(interface))
            link.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, choice)
    except (OSError, ValueError):
        link.close()
        raise InputError(f"this host has no interface {interface!r}") from None
    return link


def send(
    packets: Iterable[Packet], link: socket.socket, addresses: dict[Kind, Address], speed: float
) -> None:
    began = None
    for time_s, kind, payload in packets:
        began = began or (time_s, time.monotonic())
        if (early_s := began[1] + (time_s - began[0]) / speed - time.monotonic()) > MAX_EARLY_S:
            time.sleep(early_s)
        try:
            link.sendto(payload, addresses[kind])
        except OSError as error:
            host, port = addresses[kind]
            raise RunError(f"cannot send to {host}:{port}: {error.strerror}") from None
