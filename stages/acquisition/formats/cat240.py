"""ASTERIX CAT240 video, edition 1.3.

The standard leaves two things open. Cells are taken most significant first, like every other
ASTERIX field, and compressed video is taken to be zlib. Azimuth counts from the bow.
"""

import zlib
from collections.abc import Iterator

import numpy as np

from stages.acquisition.datagrams import Datagrams, numbers_at
from stages.acquisition.decoder import Decoder, runs
from stages.acquisition.formats.cat240_layout import CATEGORY, RECORD, SUMMARY, VIDEO, WINDOW, Table
from stages.messages import Bytes, Flags, Frame, Integers

MAX_EXPANDED_BYTES = 4 << 20  # of one datagram
MAX_FRAME_CELLS = 8 << 20
MAX_LEADING_BLOCKS = 4  # of other categories, before a datagram's video


class Cat240(Decoder):
    """Nothing marks the last part of a spoke, so each is held until the next begins."""

    name = "cat240"
    longest_span_s = 0.1

    def __init__(self) -> None:
        from stages.acquisition.formats import cat240_records, cat240_spokes

        super().__init__()
        self._records, self._spokes = cat240_records, cat240_spokes
        self._window = np.zeros(1, WINDOW)
        self._held = np.zeros(0, RECORD)
        self._store = bytearray()  # the cells of records that are held or were compressed

    @staticmethod
    def is_video(datagrams: Datagrams) -> Flags:
        found = np.zeros(len(datagrams), np.bool_)
        data, rows = datagrams.data, np.arange(len(datagrams))
        start, room = datagrams.start, datagrams.size
        for _ in range(MAX_LEADING_BLOCKS + 1):
            head = numbers_at(data, start, ">u4")
            size, ours = head >> 8 & 0xFFFF, head >> 24 == CATEGORY
            kind = numbers_at(data, start + 6 + (head & 1), "u1")
            video = (head & 0xC3 == 0xC3) & (kind == VIDEO)
            summary = (head & 0xCE == 0xC0) & (kind == SUMMARY)
            found[rows] = ours & (video | summary) & (size >= 7) & (size <= room)
            more = ~ours & (size > 3) & (size < room)
            if not more.any():
                break
            rows, start, room = rows[more], (start + size)[more], (room - size)[more]
        return found

    def decode(self, datagrams: Datagrams) -> Iterator[Frame]:
        records, sound = self._records.parse(datagrams)
        if not records["compressed"].any():
            yield from self._assemble(datagrams, records, sound)
            return
        # A few datagrams at a time, so that a batch cannot expand to fill the memory.
        expanded = np.bincount(records["datagram"], _bytes(records) * records["compressed"], len(datagrams))
        for run in runs(np.cumsum(expanded) // MAX_EXPANDED_BYTES):
            records, sound = self._records.parse(datagrams[run])
            sound &= expanded[run] <= MAX_EXPANDED_BYTES
            self._expand(datagrams.data, records, sound)
            yield from self._assemble(datagrams[run], records[sound[records["datagram"]]], sound)

    def finish(self) -> Iterator[Frame]:
        held, self._held = self._held, self._held[:0]
        store, self._store = self._store, bytearray()
        return self._frames(held, self._spokes.join(held), np.zeros(0, np.uint8), store)

    def _expand(self, data: Bytes, records: Table, sound: Flags) -> None:
        rows = np.flatnonzero(records["compressed"])
        columns = rows, _bytes(records)[rows], *(records[name][rows] for name in ("datagram", "at", "size"))
        for row, wanted, datagram, at, size in np.column_stack(columns).tolist():
            if sound[datagram]:
                cells = _inflate(data[at : at + size].data, wanted)
                sound[datagram] = cells is not None
                records["at"][row], records["stored"][row] = len(self._store), True
                self._store += cells or b""

    def _assemble(self, datagrams: Datagrams, records: Table, sound: Flags) -> Iterator[Frame]:
        self.malformed += len(sound) - int(np.count_nonzero(sound))
        if not len(records):
            del self._store[int(_bytes(self._held).sum()) :]
            return
        known = len(self._held)
        records = np.concatenate((self._held.view(_RAW), records.view(_RAW))).view(RECORD)
        spokes = self._spokes.join(records)
        begun = spokes["record"][bool(known) :]
        counts = np.bincount(records["datagram"][begun], minlength=len(datagrams))
        if len(begun):
            records["time_s"][begun] = self.spoke_times(datagrams.time_s[counts > 0], counts[counts > 0])

        data, store = datagrams.data, self._store
        self._held, self._store = records[spokes["record"][-1] :].copy(), bytearray()
        for record, size in zip(self._held, _bytes(self._held).tolist(), strict=True):
            at, record["at"] = record["at"], len(self._store)
            self._store += (store if record["stored"] else data.data)[at : at + size]
        self._held["stored"] = True
        yield from self._frames(records, spokes[:-1], data, store)

    def _frames(self, records: Table, spokes: Table, data: Bytes, store: bytearray) -> Iterator[Frame]:
        while len(spokes):
            count = self._spokes.fit(self._window, records, spokes, MAX_FRAME_CELLS)
            near, far, cell_m, bits = self._window[["near", "far", "cell_m", "bits"]].item()
            video = np.empty((count, far - near), f"<u{max(bits // 8, 1)}")
            self._spokes.paint(video, near, records, spokes[:count], data, store)
            first, spokes = spokes["record"][:count], spokes[count:]
            time_s, angle_deg = records["time_s"][first], records["angle_deg"][first]
            yield Frame(
                video, 2.0**bits - 1, near * cell_m, cell_m, time_s, angle_deg, np.full(count, np.nan)
            )


_RAW = np.dtype((np.void, RECORD.itemsize))  # numpy copies these much faster than named fields


def _bytes(records: Table) -> Integers:
    size: Integers = (records["cells"] * records["bits"] + 7) // 8
    return size


def _inflate(packed: memoryview, size: int) -> bytes | None:
    """None unless it is a whole zlib stream of that size, give or take padding to a video block."""
    stream = zlib.decompressobj()
    try:
        cells = stream.decompress(packed, size + 256)
    except zlib.error:
        return None
    return cells[:size] if stream.eof and len(cells) >= size else None
