"""Where to listen for radars: the addresses that are fixed, and those that beacons announce."""

import struct
from collections.abc import Iterator
from ipaddress import IPv4Address

BROADCAST = "0.0.0.0"

BEACON_GROUPS: tuple[tuple[str, int], ...] = (
    ("236.6.7.5", 6878),  # Navico beacons
    ("236.6.7.8", 6678),  # Navico BR24, 3G and 4G video
    ("236.6.7.9", 6679),  # and their reports
    ("224.0.0.1", 5800),  # Raymarine beacons
    ("239.254.2.0", 50102),  # Garmin video
    ("239.254.2.0", 50100),  # and its reports
    ("239.255.0.2", 10024),  # Furuno video
    (BROADCAST, 10024),  # Furuno DRS4W video
)

NAVICO_BEACON = b"\x01\xb2"
NAVICO_RADAR = 0x10
NAVICO_VIDEO_AND_REPORTS = (0x10, 0x12)
RAYMARINE_BEACON_BYTES = 36
RAYMARINE_RADARS = (0x01, 0x28)  # E-series, Quantum


def announced(payload: bytes) -> list[tuple[str, int]]:
    """The multicast groups of the video and reports that a beacon names; none for anything else."""
    try:
        named = dict.fromkeys(_navico(payload) if payload.startswith(NAVICO_BEACON) else _raymarine(payload))
    except struct.error:  # cut short
        return []
    return [(str(group), port) for group, port in named if group.is_multicast and port]


def _navico(payload: bytes) -> Iterator[tuple[IPv4Address, int]]:
    (services,) = struct.unpack_from("<H", payload, 24)
    position = 26
    for _ in range(services):
        service, entries = struct.unpack_from("<H2xH", payload, position)
        position += 6
        for _ in range(entries):
            role, group, port = struct.unpack_from(">B3xIH", payload, position)
            position += 10
            if service == NAVICO_RADAR and role in NAVICO_VIDEO_AND_REPORTS:
                yield IPv4Address(group), port


def _raymarine(payload: bytes) -> Iterator[tuple[IPv4Address, int]]:
    kind, service, group, port = struct.unpack_from("<I4xI8xIH", payload)
    if len(payload) == RAYMARINE_BEACON_BYTES and kind == 0 and service in RAYMARINE_RADARS:
        yield IPv4Address(group), port
