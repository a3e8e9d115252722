"""Raymarine Quantum and E-series video. The range comes in status reports, not with the spokes.

The layouts are the community's reverse engineering (radar_pi, mayara), checked on captures of a
Quantum 2 and of an analogue scanner. HD scanners are unchecked.
"""

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stages.acquisition.datagrams import Datagram, Datagrams
from stages.acquisition.decoder import Decoder, runs, unpack_nibbles
from stages.acquisition.formats.scale import MAX_CELLS, SteadyScale
from stages.messages import Flags, Frame


class Status(NamedTuple):
    """Where a status report has the index of the selected range, and the table that it indexes."""

    index_at: int
    table_at: int
    entries: int


QUANTUM_VIDEO = 0x00280003
QUANTUM_DOPPLER = 0x00280030
QUANTUM_HEADER_BYTES = 20
DOPPLER_ON = b"\x03"
E_SERIES_VIDEO = 0x00010003
E_SERIES_STEPS_PER_TURN = 2048
E_SERIES_REACH = 2  # times the selected range, as in radar_pi; mayara has 4
ANALOGUE_BYTES = 256
HD_BYTES = 1024
STATUSES = {
    0x00280002: Status(20, 148, 20),  # Quantum
    0x00010001: Status(193, 4, 11),  # analogue
    0x00018801: Status(296, 4, 11),  # HD
}
RANGE_UNIT_M = 1.852


class Raymarine(Decoder):
    name = "raymarine"
    shares_port = True
    zero_deg = 180.0

    def __init__(self) -> None:
        from stages.acquisition.formats import raymarine_loops

        super().__init__()
        self._loops = raymarine_loops
        self._scale = SteadyScale()
        self._selected_m = math.nan
        self._doppler = (0, 0)

    @staticmethod
    def is_video(datagrams: Datagrams) -> Flags:
        kind = datagrams.field(0, "<u4")
        e_series: Flags = (kind == E_SERIES_VIDEO) & (datagrams.field(8, "<u4") == 0x1C)
        return e_series | np.equal(kind, QUANTUM_VIDEO)

    @staticmethod
    def is_report(datagrams: Datagrams) -> Flags:
        kind = datagrams.field(0, "<u4")
        reports: Flags = (kind == QUANTUM_DOPPLER) & (datagrams.size > 4)
        for code, status in STATUSES.items():
            reports |= (kind == code) & (datagrams.size > status.index_at)
        return reports

    def report(self, datagram: Datagram) -> None:
        payload = datagram.payload
        (kind,) = struct.unpack_from("<I", payload)
        if kind == QUANTUM_DOPPLER:
            self._doppler = (255, 254) if payload[4:5] == DOPPLER_ON else (0, 0)
            return
        status = STATUSES[kind]
        index = payload[status.index_at]
        if index < status.entries and len(payload) >= status.table_at + 4 * status.entries:
            (selected,) = struct.unpack_from("<I", payload, status.table_at + 4 * index)
            self._selected_m = selected * RANGE_UNIT_M or math.nan
        else:
            self.malformed += 1

    def decode(self, datagrams: Datagrams) -> Iterator[Frame]:
        is_quantum = datagrams.field(0, "<u4") == QUANTUM_VIDEO
        for run in runs(is_quantum):
            yield from (self._quantum if is_quantum[run.start] else self._e_series)(datagrams[run])

    def _quantum(self, datagrams: Datagrams) -> Iterator[Frame]:
        header = np.array([datagrams.field(offset, "<u2") for offset in (8, 10, 14, 16, 18)])
        cells, steps, selected_cells, angle, coded = header
        fits = (coded > 0) & (QUANTUM_HEADER_BYTES + coded <= datagrams.size)
        whole = fits & (cells > 0) & (cells <= MAX_CELLS) & (selected_cells > 0) & (angle < steps)
        start, widths = datagrams.start + QUANTUM_HEADER_BYTES, cells * whole
        video = np.zeros((len(datagrams), widths.max()), np.uint8)
        whole &= self._loops.expand(datagrams.data, start, start + coded * whole, widths, video)
        self.malformed += int(np.count_nonzero(~whole))

        cells, steps, selected_cells, angle, _ = header[:, whole]
        time_s, angle_deg = datagrams.time_s[whole], (angle * 360 / steps + self.zero_deg) % 360
        heading_deg = np.full(len(cells), np.nan)
        for run, part, cell_m in self._scale.split(video[whole], self._selected_m / selected_cells, cells):
            columns = time_s[run], angle_deg[run], heading_deg[run]
            yield Frame(part, 255.0, cell_m / 2, cell_m, *columns, doppler=self._doppler)

    def _e_series(self, datagrams: Datagrams) -> Iterator[Frame]:
        found = self._loops.find_spokes(datagrams.data, datagrams.start, datagrams.size)
        owner, angle, is_hd, start, stop = np.ascontiguousarray(found.T)
        widths = np.where(is_hd, HD_BYTES, ANALOGUE_BYTES)
        video = np.zeros((len(found), widths.max(initial=0)), np.uint8)
        sound = self._loops.expand(datagrams.data, start, stop, widths, video)
        counts = np.bincount(owner, minlength=len(datagrams))
        counts[owner[~sound | (angle >= E_SERIES_STEPS_PER_TURN)]] = 0
        self.malformed += int(np.count_nonzero(counts == 0))

        keep = counts[owner] > 0
        video, is_hd, time_s = video[keep], is_hd[keep], self.spoke_times(datagrams.time_s, counts)
        angle_deg = (angle[keep] * (360 / E_SERIES_STEPS_PER_TURN) + self.zero_deg) % 360
        heading_deg = np.full(len(video), np.nan)
        for run in runs(is_hd):
            hd = is_hd[run.start]
            part = video[run] if hd else unpack_nibbles(video[run, :ANALOGUE_BYTES])
            cell_m = E_SERIES_REACH * self._selected_m / part.shape[1]
            columns = time_s[run], angle_deg[run], heading_deg[run]
            yield Frame(part, 255.0 if hd else 15.0, cell_m / 2, cell_m, *columns)
