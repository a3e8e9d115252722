"""Furuno DRS video.

The layout is the community's reverse engineering (mayara), checked on a capture of a DRS4D-NXT.
That has coding 3 and one range; the other codings and the second range are unchecked.
"""

from collections.abc import Iterator

import numpy as np

from stages.acquisition.datagrams import Datagrams, numbers_at
from stages.acquisition.decoder import Decoder
from stages.acquisition.formats.scale import SteadyScale
from stages.messages import Flags, Frame
from stages.units import NAUTICAL_MILE_M

VIDEO = 2
STEPS_PER_TURN = 8192
CELLS_MASK = 0x07FF
HAS_HEADING = 0x10  # in byte 15, like the next
SECOND_RANGE = 0x40
SHORTEST_SPOKE_BYTES = 5
RANGES_NM = (
    1 / 8,
    1 / 4,
    1 / 2,
    3 / 4,
    1,
    1.5,
    2,
    3,
    4,
    6,
    8,
    12,
    16,
    24,
    32,
    48,
    72,
    96,
    120,
    36,
    64,
    1 / 16,
)
SELECTED_M = np.pad(np.multiply(RANGES_NM, NAUTICAL_MILE_M), (0, 64 - len(RANGES_NM)), constant_values=np.nan)


class Furuno(Decoder):
    name = "furuno"

    def __init__(self) -> None:
        from stages.acquisition.formats.furuno_loops import expand

        super().__init__()
        self._expand = expand
        self._scale = SteadyScale()

    @staticmethod
    def is_video(datagrams: Datagrams) -> Flags:
        return _is_video(datagrams, 0)

    def decode(self, datagrams: Datagrams) -> Iterator[Frame]:
        layout = datagrams.field(10, "<u2")
        cells, coding = layout & CELLS_MASK, layout >> 11 & 3
        announced = np.minimum(datagrams.field(9, "u1") >> 1, datagrams.size // SHORTEST_SPOKE_BYTES)
        video = np.zeros((announced.sum(), cells.max()), np.uint8)
        starts, counts = self._expand(
            datagrams.data, datagrams.start, datagrams.size, announced, cells, coding, video
        )
        self.malformed += int(np.count_nonzero(counts == 0))

        time_s = self.spoke_times(datagrams.time_s, counts)
        angle_deg, heading_deg = (
            numbers_at(datagrams.data, starts + offset, "<u2") % STEPS_PER_TURN * 360 / STEPS_PER_TURN
            for offset in (0, 2)
        )
        heading_deg[np.repeat(datagrams.field(15, "u1") & HAS_HEADING == 0, counts)] = np.nan
        selected_m = SELECTED_M[datagrams.field(12, "u1") & 0x3F]
        cells_m = np.repeat(selected_m / (datagrams.field(14, "<u2") & CELLS_MASK), counts)
        for run, part, cell_m in self._scale.split(video[: len(starts)], cells_m, np.repeat(cells, counts)):
            yield Frame(part, 255.0, cell_m / 2, cell_m, time_s[run], angle_deg[run], heading_deg[run])


class FurunoSecondRange(Furuno):
    """A dual-range radar sends both ranges to one address. Each is a stream of its own."""

    name = "furuno-b"
    suffix = "/B"

    @staticmethod
    def is_video(datagrams: Datagrams) -> Flags:
        return _is_video(datagrams, SECOND_RANGE)


def _is_video(datagrams: Datagrams, which_range: int) -> Flags:
    known: Flags = (datagrams.field(0, "u1") == VIDEO) & (datagrams.size > 20)
    if known.any():
        # One byte is a poor signature. The length is known to fit on two models, the constant on one.
        fits = datagrams.size == 4 * (datagrams.field(8, "<u2") & 0x01FF) + 12
        known &= fits | ((datagrams.field(2, "<u2") == 0x0100) & (datagrams.field(4, "<u4") == 0))
        known &= (datagrams.field(10, "<u2") & CELLS_MASK > 0) & (datagrams.field(14, "<u2") & CELLS_MASK > 0)
        known &= datagrams.field(15, "u1") & SECOND_RANGE == which_range
    return known
