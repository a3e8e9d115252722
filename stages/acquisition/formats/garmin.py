"""Garmin xHD video: a spoke of plain bytes per datagram.

The layout is the community's reverse engineering (radar_pi, mayara), checked on one capture.
"""

from collections.abc import Iterator

import numpy as np

from stages.acquisition.datagrams import Datagrams, rows_at
from stages.acquisition.decoder import Decoder, runs
from stages.acquisition.formats.scale import MAX_CELLS, SteadyScale
from stages.messages import Flags, Frame

VIDEO = 0x0998
HEADER_BYTES = 36
STEPS_PER_TURN = 11520


class Garmin(Decoder):
    name = "garmin"

    def __init__(self) -> None:
        super().__init__()
        self._scale = SteadyScale()

    @staticmethod
    def is_video(datagrams: Datagrams) -> Flags:
        signed: Flags = datagrams.field(0, "<u4") == VIDEO
        return signed & np.equal(datagrams.field(4, "<u4"), datagrams.size - 8)

    def decode(self, datagrams: Datagrams) -> Iterator[Frame]:
        angle, cells = datagrams.field(12, "<u2"), datagrams.field(26, "<u2")
        room = np.minimum(datagrams.size - HEADER_BYTES, MAX_CELLS)
        whole = (cells > 0) & (cells <= room) & (angle < STEPS_PER_TURN)
        self.malformed += int(np.count_nonzero(~whole))
        spokes, cells, angle_deg = datagrams[whole], cells[whole], angle[whole] * 360 / STEPS_PER_TURN

        video = np.zeros((len(spokes), cells.max(initial=0)), np.uint8)
        for run in runs(cells):
            count = int(cells[run.start])
            video[run, :count] = rows_at(spokes.data, spokes.start[run] + HEADER_BYTES, count)
        range_m = spokes.field(20, "<u4")  # of the whole spoke; the selected range, at 16, is shorter
        cells_m = np.where(range_m > 0, range_m / cells, np.nan)
        heading_deg = np.full(len(spokes), np.nan)
        for run, part, cell_m in self._scale.split(video, cells_m, cells):
            yield Frame(part, 255.0, cell_m / 2, cell_m, spokes.time_s[run], angle_deg[run], heading_deg[run])
