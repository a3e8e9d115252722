"""Navico BR24, 3G, 4G and HALO video.

The layout is the community's reverse engineering (radar_pi, mayara), checked on captures of all
four. Cells keep their wire values; only a HALO's reports tell whether 14 and 15 are Doppler flags.
"""

from collections.abc import Iterator

import numpy as np

from stages.acquisition.datagrams import Datagram, Datagrams, ranks, rows_at
from stages.acquisition.decoder import Decoder, runs, unpack_nibbles
from stages.messages import Bytes, Flags, Floats, Frame

PREFIX_BYTES = 8
HEADER_BYTES = 24
SPOKE_BYTES = 536
CELLS = 1024
STEPS_PER_TURN = 4096
OLD_HEADER = 0x0E0D4400
TRUE_HEADING = 0x4000
PLACEHOLDER = 0xC2  # the status of a lone empty spoke, which a HALO sends in place of video
MODE_REPORT, MODE_AT = 0xC408, 18
DOPPLER_FLAGS = {1: (15, 14), 2: (15, 0)}  # by mode
MAX_REPORT_PORTS = 8


class Navico(Decoder):
    name = "navico"

    def __init__(self) -> None:
        super().__init__()
        self._modes: dict[int, int] = {}  # by the port of the report
        self._magnetic = False

    @staticmethod
    def is_video(datagrams: Datagrams) -> Flags:
        signed: Flags = (
            (datagrams.field(0, "<u4") == 1)
            & (datagrams.field(6, "<u2") == 0x0200)
            & (datagrams.field(PREFIX_BYTES, "u1") == HEADER_BYTES)
        )
        return signed & ~_is_placeholder(datagrams)

    @staticmethod
    def is_report(datagrams: Datagrams) -> Flags:
        has_mode: Flags = (datagrams.field(0, "<u2") == MODE_REPORT) & (datagrams.size >= MODE_AT + 3)
        return has_mode | _is_placeholder(datagrams)

    def report(self, datagram: Datagram) -> None:
        if int.from_bytes(datagram.payload[:2], "little") == MODE_REPORT:
            self._modes[datagram.destination & 0xFFFF] = datagram.payload[MODE_AT]
            if len(self._modes) > MAX_REPORT_PORTS:
                del self._modes[next(iter(self._modes))]

    def decode(self, datagrams: Datagrams) -> Iterator[Frame]:
        counts = datagrams.field(5, "u1")
        whole = datagrams.size == PREFIX_BYTES + counts * SPOKE_BYTES
        counts[~whole] = 0
        starts = np.repeat(datagrams.start, counts) + PREFIX_BYTES + ranks(counts) * SPOKE_BYTES
        time_s = self.spoke_times(datagrams.time_s, counts)
        headers = rows_at(datagrams.data, starts, HEADER_BYTES)

        broken = (headers[:, 0] != HEADER_BYTES) | (headers.view("<u2")[:, 4] >= STEPS_PER_TURN)
        if broken.any():
            whole[np.repeat(np.arange(len(counts)), counts)[broken]] = False
            keep = np.repeat(whole, counts)
            starts, time_s, headers = starts[keep], time_s[keep], headers[keep]
        self.malformed += int(np.count_nonzero(~whole))

        video = unpack_nibbles(rows_at(datagrams.data, starts + HEADER_BYTES, CELLS // 2))
        angle, heading = headers.view("<u2")[:, 4:6].T
        angle_deg = angle * (360 / STEPS_PER_TURN)
        has_heading = heading & (0xF000 ^ TRUE_HEADING) == 0
        heading_deg = np.where(has_heading, (heading & 0x0FFF) * (360 / STEPS_PER_TURN), np.nan)
        cells_m = _range_m(headers) / CELLS
        # A spoke with no heading keeps the kind of the one before, so that it starts no new frame.
        kinds = np.concatenate(([self._magnetic], heading[has_heading] & TRUE_HEADING == 0))
        magnetic, self._magnetic = kinds[np.cumsum(has_heading)], bool(kinds[-1])
        doppler = self._doppler(int(datagrams.destination[0]) & 0xFFFF)
        for run in runs(cells_m, magnetic):
            cell_m = float(cells_m[run.start])
            columns = time_s[run], angle_deg[run], heading_deg[run]
            yield Frame(video[run], 15.0, cell_m / 2, cell_m, *columns, bool(magnetic[run.start]), doppler)

    def _doppler(self, video_port: int) -> tuple[int, int]:
        """Each range of a dual-range radar has its own mode, reported one or two ports above its video."""
        mode = self._modes.get(video_port + 1, self._modes.get(video_port + 2, 0))
        return DOPPLER_FLAGS.get(mode, (0, 0))


def _is_placeholder(datagrams: Datagrams) -> Flags:
    lone: Flags = datagrams.size == PREFIX_BYTES + SPOKE_BYTES
    return lone & np.equal(datagrams.field(PREFIX_BYTES + 1, "u1"), PLACEHOLDER)


def _range_m(headers: Bytes) -> Floats:
    """The distance to the far end of each spoke. The header tells its style; the model does not."""
    longs = headers.view("<u4")
    large, small = headers.view("<u2")[:, 3:7:3].T.astype(np.float64)
    new = np.where(large == 128, small / 4, large * small / 512)
    old = (longs[:, 3] & 0xFFFFFF) * (10 / np.sqrt(2))
    range_m = np.where(longs[:, 1] == OLD_HEADER, old, new)
    return np.where(range_m > 0, range_m, np.nan)
