"""Writes synthetic datagrams, packets and capture files, and reads frames back as arrays."""

import struct
from ipaddress import IPv4Address
from types import SimpleNamespace

import numpy as np

from stages.acquisition.datagrams import Datagram
from stages.messages import Frame

START_S = 1_700_000_000.0
RADAR = "10.0.0.1"
VIDEO = "236.6.7.8:6678"
NAVICO_PERIOD_S = 0.04


def datagram(time_s, payload, sender=RADAR, to=VIDEO):
    address, port = to.split(":")
    return Datagram(time_s, int(IPv4Address(sender)), int(IPv4Address(address)) << 16 | int(port), payload)


def navico_spoke(angle, cells=None, range_m=1000, heading=0xFFFF, status=2):
    cells = np.zeros(1024, np.uint8) if cells is None else cells
    header = struct.pack("<BBHHHHHH10x", 24, status, angle // 2, 0, 128, angle, heading, range_m * 4)
    return header + (cells[::2] | cells[1::2] << 4).tobytes()


def navico_payload(spokes):
    return bytes([1, 0, 0, 0, 0, len(spokes), 0, 2]) + b"".join(spokes)


def navico_stream(count, start_s=START_S, period_s=NAVICO_PERIOD_S, sender=RADAR, to=VIDEO, **spoke):
    """Datagrams of 32 spokes of seeded noise, from the bow onwards."""
    video = np.random.default_rng(0).integers(0, 16, (count, 32, 1024), np.uint8)
    payloads = (
        navico_payload([navico_spoke((64 * n + 2 * k) % 4096, video[n, k], **spoke) for k in range(32)])
        for n in range(count)
    )
    return [datagram(start_s + n * period_s, payload, sender, to) for n, payload in enumerate(payloads)]


def fragments(datagram, ip_id=0, mtu=1500, checksum=True):
    """The IP packets that carry a datagram."""
    addresses = struct.pack(">II", datagram.sender, datagram.destination >> 16)
    size = len(datagram.payload) + 8
    udp = struct.pack(">HHHH", 4000, datagram.destination & 0xFFFF, size, 0) + datagram.payload
    if checksum:
        udp = udp[:6] + _checksum(addresses + struct.pack(">HH", 17, size) + udp) + udp[8:]
    step = (mtu - 20) // 8 * 8
    packets = []
    for offset in range(0, size, step):
        piece = udp[offset : offset + step]
        flags = offset // 8 | (0x2000 if offset + step < size else 0)
        head = struct.pack(">BBHHHBB", 0x45, 0, 20 + len(piece), ip_id, flags, 1, 17)
        packets.append(head + _checksum(head + addresses) + addresses + piece)
    return packets


def _checksum(data):
    total = int(np.frombuffer(data + bytes(len(data) % 2), ">u2").sum())
    return struct.pack(">H", 0xFFFF - total % 0xFFFF)


def packets(datagrams, **options):
    """Pairs of time and IP packet."""
    return [
        (item.time_s, packet)
        for number, item in enumerate(datagrams)
        for packet in fragments(item, number % 65536, **options)
    ]


LINKS = {
    "ethernet": (1, bytes(12) + b"\x08\x00"),
    "vlan": (1, bytes(12) + b"\x81\x00\x00\x05\x08\x00"),
    "two_vlans": (1, bytes(12) + b"\x88\xa8\x00\x04\x81\x00\x00\x05\x08\x00"),
    "cooked": (113, b"\x00\x02\x00\x01\x00\x06" + bytes(8) + b"\x08\x00"),
    "cooked2": (276, b"\x08\x00" + bytes(6) + b"\x00\x01\x02\x06" + bytes(8)),
    "raw": (101, b""),
    "loopback": (0, b"\x02\x00\x00\x00"),
}


def pcap(packets, link="ethernet", order="<", digits=6, snap=1 << 18):
    link_type, header = LINKS[link]
    magic = {6: 0xA1B2C3D4, 9: 0xA1B23C4D}[digits]
    parts = [struct.pack(order + "IHHIIII", magic, 2, 4, 0, 0, snap, link_type)]
    for time_s, packet in packets:
        frame = header + packet
        seconds, ticks = divmod(_ticks(time_s, digits), 10**digits)
        parts += [struct.pack(order + "IIII", seconds, ticks, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


def pcapng(packets, interfaces=(("ethernet", 6),), order="<"):
    """Packets take turns on the interfaces, each a link and the digits of its times."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    parts = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))]
    for link, digits in interfaces:
        parts.append(block(1, struct.pack(order + "HHIHHB3x4x", LINKS[link][0], 0, 0, 9, 1, digits)))
    for number, (time_s, packet) in enumerate(packets):
        interface = number % len(interfaces)
        link, digits = interfaces[interface]
        frame = LINKS[link][1] + packet
        high, low = divmod(_ticks(time_s, digits), 1 << 32)
        parts.append(
            block(6, struct.pack(order + "5I", interface, high, low, len(frame), len(frame)) + frame)
        )
    return b"".join(parts)


def _ticks(time_s, digits):
    return round(time_s * 1e6) * 10 ** (digits - 6)


def spokes(messages):
    """The spokes of all frames, end to end, with the scale of each."""
    frames = [message for message in messages if isinstance(message, Frame)]
    names = "video", "time_s", "angle_deg", "heading_deg"
    columns = {name: np.concatenate([getattr(frame, name) for frame in frames]) for name in names}
    cell_m = np.concatenate([np.full(len(frame.video), frame.cell_m) for frame in frames])
    return SimpleNamespace(**columns, cell_m=cell_m)


def assert_same_spokes(messages, expected):
    actual = spokes(messages)
    for name, column in vars(spokes(expected)).items():
        np.testing.assert_allclose(getattr(actual, name), column, rtol=0, atol=1e-6, err_msg=name)
