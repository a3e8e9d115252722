"""Puts IPv4 fragments together."""

from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

MAX_PENDING_FRAGMENTS = 4096
MAX_PENDING_BYTES = 8 << 20
MAX_AGE_S = 0.5
MAX_BURST_GAP_S = 0.01


@dataclass(slots=True)
class _Set:
    """The fragments of one datagram. It outlives its completion, so that late copies are known."""

    first_s: float
    latest_s: float
    pieces: dict[int, bytes] = field(default_factory=dict)
    size: int = 0
    total: int = -1
    in_order: bool = True
    done: bool = False


class Reassembler:
    """Copes with loss, copies, any order and reused ids. Past its limits it drops the oldest."""

    def __init__(self) -> None:
        self.incomplete = 0
        self._sets: OrderedDict[tuple[int, int, int], _Set] = OrderedDict()
        self._fragments = self._bytes = 0

    def add(
        self, time_s: float, key: tuple[int, int, int], offset: int, more: bool, piece: bytes
    ) -> bytes | None:
        """Take a fragment, keyed by sender, destination and id. Return the UDP datagram if whole."""
        held = self._sets.get(key)
        if held:
            expired = abs(time_s - held.first_s) > MAX_AGE_S
            if not expired and held.pieces.get(offset) == piece:
                return None
            if expired or held.done or offset in held.pieces:
                self._drop(key)
                held = None
        if not held:
            self._expire(time_s)
            held = self._sets[key] = _Set(time_s, time_s)

        gap_s, held.latest_s = time_s - held.latest_s, time_s
        held.in_order &= offset == held.size
        held.pieces[offset] = piece
        held.size += len(piece)
        self._fragments += 1
        self._bytes += len(piece)
        if not more:
            held.total = offset + len(piece)
        if held.size == held.total:
            whole = _join(held.pieces)
            if whole and (held.in_order or _belongs_together(whole, key, gap_s)):
                held.done = True
                return whole
            if len(held.pieces) > 1:
                # This fragment fell into a hole in an older datagram with the same id.
                self._drop(key)
                return self.add(time_s, key, offset, more, piece)
        while self._fragments > MAX_PENDING_FRAGMENTS or self._bytes > MAX_PENDING_BYTES:
            self._drop(next(iter(self._sets)))
        return None

    def finish(self) -> None:
        for key in list(self._sets):
            self._drop(key)

    def _expire(self, time_s: float) -> None:
        while self._sets:
            key, oldest = next(iter(self._sets.items()))
            fits = self._fragments < MAX_PENDING_FRAGMENTS and self._bytes < MAX_PENDING_BYTES
            if fits and abs(time_s - oldest.first_s) <= MAX_AGE_S:
                return
            self._drop(key)

    def _drop(self, key: tuple[int, int, int]) -> None:
        held = self._sets.pop(key)
        self._fragments -= len(held.pieces)
        self._bytes -= held.size
        self.incomplete += not held.done


def _join(pieces: dict[int, bytes]) -> bytes | None:
    end, ordered = 0, []
    for offset in sorted(pieces):
        if offset != end:
            return None
        ordered.append(pieces[offset])
        end += len(ordered[-1])
    return b"".join(ordered)


def _belongs_together(udp: bytes, key: tuple[int, int, int], gap_s: float) -> bool:
    """Ask the UDP checksum or, where the sender gives none, whether the fragments came in a burst."""
    if udp[6:8] == b"\0\0":
        return gap_s <= MAX_BURST_GAP_S
    words = np.frombuffer(udp + bytes(len(udp) % 2), ">u2")
    return (int(words.sum()) + key[0] + key[1] + 17 + len(udp)) % 0xFFFF == 0
