"""Says why there is no video: no packets, or packets that cannot be decoded."""

from ipaddress import IPv4Address

import structlog

from stages.acquisition.datagrams import Datagram

PATIENCE_S = 5.0
NO_PACKETS = "no packets from a radar; check its power, the cable, input.interface and the firewall"
NO_VIDEO = "packets arrive, but no video that can be decoded; check that the radar is transmitting"


class VideoWatch:
    def __init__(self, now_s: float, stream: str | None) -> None:
        self._due_s = now_s + PATIENCE_S
        self._stream = stream
        self._packets = 0
        self._largest: Datagram | None = None
        self._said = ""

    def heard(self, datagrams: list[Datagram]) -> None:
        self._packets += len(datagrams)
        rivals = [self._largest, *datagrams] if self._largest else datagrams
        self._largest = max(rivals, key=lambda datagram: len(datagram.payload), default=None)

    def saw_video(self, now_s: float) -> None:
        self._said = ""
        self._restart(now_s)

    def judge(self, now_s: float) -> None:
        if now_s < self._due_s:
            return
        verdict, facts = NO_PACKETS, dict[str, object]()
        if largest := self._largest:
            to = f"{IPv4Address(largest.destination >> 16)}:{largest.destination & 0xFFFF}"
            verdict = NO_VIDEO + (f", and to input.stream {self._stream}" if self._stream else "")
            facts = {"packets": self._packets, "largest": f"{to}@{IPv4Address(largest.sender)}"}
        if verdict != self._said:
            structlog.get_logger().warning(verdict, **facts)
        self._said = verdict
        self._restart(now_s)

    def _restart(self, now_s: float) -> None:
        self._due_s, self._packets, self._largest = now_s + PATIENCE_S, 0, None
