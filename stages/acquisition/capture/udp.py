"""Finds the UDP datagrams in link-layer packets."""

import numpy as np

from stages.acquisition.capture.fragments import Reassembler
from stages.acquisition.capture.pcap import Packets
from stages.acquisition.datagrams import Datagrams, numbers_at
from stages.messages import Bytes, Flags, Integers

# Link type: the length of its header, and where in it the EtherType is, if it has one.
LINK_TYPES = {
    0: (4, None),  # BSD loopback
    1: (14, 12),  # Ethernet
    12: (0, None),  # raw IP, as old files number it
    101: (0, None),  # raw IP
    108: (4, None),  # OpenBSD loopback
    113: (16, 14),  # Linux cooked
    228: (0, None),  # raw IPv4
    276: (20, 0),  # Linux cooked, version 2
}
MAX_VLAN_TAGS = 3
MAX_COPY_DELAY_S = 0.001
_IPV4, _UDP, _UDP_HEADER = 0x0800, 17, 8
_MORE_FRAGMENTS, _FRAGMENT_OFFSET = 0x2000, 0x1FFF


class UdpReader:
    """Gives each datagram once, at the place of the packet that completes it."""

    def __init__(self) -> None:
        self.unknown_links: set[int] = set()
        self.clipped = 0  # packets of which the capture kept only the start
        self.fragments = Reassembler()
        self._previous = (-np.inf, b"")

    def read(self, packets: Packets) -> Datagrams:
        data = packets.data
        ip, is_ip = self._find_ip(packets)
        version, length = numbers_at(data, ip, "u1"), numbers_at(data, ip + 2, ">u2")
        header, room = (version & 15) * 4, packets.start + packets.size - ip
        is_udp = is_ip & (version >> 4 == 4) & (numbers_at(data, ip + 9, "u1") == _UDP)
        is_udp &= (room >= 20) & (header >= 20) & (length > header)
        self.clipped += int(np.count_nonzero(is_udp & (length > room)))
        keep = np.flatnonzero(is_udp & (length <= room))
        keep = keep[~self._copies(packets, keep, ip[keep], length[keep])]

        ip, time_s = ip[keep], packets.time_s[keep]
        start, size = ip + header[keep], (length - header)[keep]
        sender, address = numbers_at(data, ip + 12, ">u4"), numbers_at(data, ip + 16, ">u4")
        fragment = numbers_at(data, ip + 6, ">u2") & (_MORE_FRAGMENTS | _FRAGMENT_OFFSET)
        if len(parts := np.flatnonzero(fragment)):
            columns = parts, time_s[parts], sender[parts], address[parts], fragment[parts]
            columns += numbers_at(data, ip[parts] + 4, ">u2"), start[parts], (start + size)[parts]  # type: ignore[assignment]
            size[parts] = 0
            data = self._reassemble(data, [column.tolist() for column in columns], start, size)

        stated = numbers_at(data, start + 4, ">u2")
        destination = address << 16 | numbers_at(data, start + 2, ">u2")
        datagrams = Datagrams(data, start + _UDP_HEADER, stated - _UDP_HEADER, time_s, sender, destination)
        return datagrams[(stated >= _UDP_HEADER) & (stated <= size)]

    def _find_ip(self, packets: Packets) -> tuple[Integers, Flags]:
        ip, protocol = packets.start.copy(), np.zeros_like(packets.start)
        for link_type in set(packets.link_type.tolist()):
            if link_type not in LINK_TYPES:
                self.unknown_links.add(link_type)
                continue
            header, type_at = LINK_TYPES[link_type]
            rows = packets.link_type == link_type
            protocol[rows] = _IPV4 if type_at is None else numbers_at(packets.data, ip[rows] + type_at, ">u2")
            ip[rows] += header
        for _ in range(MAX_VLAN_TAGS):
            tagged = (protocol == 0x8100) | (protocol == 0x88A8) | (protocol == 0x9100)
            if tagged.any():
                protocol[tagged] = numbers_at(packets.data, ip[tagged] + 2, ">u2")
                ip[tagged] += 4
        return ip, protocol == _IPV4

    def _copies(self, packets: Packets, rows: Integers, ip: Integers, length: Integers) -> Flags:
        """Which packets repeat the one before, as when both a bridge and its port are captured."""
        copies = np.zeros(len(rows), np.bool_)
        if not len(rows):
            return copies
        data, time_s = packets.data, packets.time_s[rows]

        def packet(index: int) -> bytes:
            return data[ip[index] : ip[index] + length[index]].tobytes()

        # Length, id, offset and UDP checksum tell nearly all packets apart.
        alike = np.abs(np.diff(time_s, prepend=self._previous[0])) < MAX_COPY_DELAY_S
        for offset in (2, 6, 24):
            words = numbers_at(data, ip + offset, "<u4")
            alike[1:] &= words[1:] == words[:-1]
        for index in np.flatnonzero(alike).tolist():
            copies[index] = packet(index) == (packet(index - 1) if index else self._previous[1])
        self._previous = time_s[-1], packet(-1)
        return copies

    def _reassemble(self, data: Bytes, columns: list[list[int]], start: Integers, size: Integers) -> Bytes:
        """Add the completed datagrams to the data, and point their last fragments' rows at them."""
        chunk = data.data
        pieces: list[bytes | memoryview] = [chunk]
        end = len(data)
        for row, time_s, sender, address, fragment, ip_id, first, stop in zip(*columns, strict=True):
            offset, more = (fragment & _FRAGMENT_OFFSET) * 8, fragment >= _MORE_FRAGMENTS
            key, piece = (sender, address, ip_id), chunk[first:stop].tobytes()
            if whole := self.fragments.add(time_s, key, offset, more, piece):
                start[row], size[row] = end, len(whole)
                pieces.append(whole)
                end += len(whole)
        return np.frombuffer(b"".join(pieces), np.uint8)
