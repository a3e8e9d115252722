"""Turns complete groups of runs into plots, with what has been learned from the earlier ones."""

import numpy as np

from pipeline.messages import Message
from stages.compiled import compiled
from stages.messages import Flags, Floats, Frame, Integers, Patches, Plots, Video
from stages.segmentation.detection import Runs
from stages.segmentation.extraction import cut_out
from stages.segmentation.memory.memory import Memory
from stages.segmentation.memory.recall import recall
from stages.segmentation.parts import Extents, View, doppler_of, length_m
from stages.segmentation.polar import TRAVEL, locate
from stages.segmentation.resolution import Optics, Resolution
from stages.segmentation.resolving import resolve
from stages.segmentation.sieve import Sieve, select
from stages.settings import PlotSettings

FADE = 0.9  # a vote gives way this slowly to a smaller one, which may be a spike of clutter
CLEAR_PEAK = 0.4  # of full scale. A fainter echo shows only its tip, or is noise
USUAL_BLOOM = 1.3  # a vessel's echo is stronger than a small one, and so spreads further
BANG_M = 30.0  # a ring within this range is the transmitter's


class Plotter:
    def __init__(self, settings: PlotSettings, least_cells: int, site: tuple[float, float] | None) -> None:
        self.sieve = Sieve(settings, site)
        self.memory = Memory()
        self._least_cells = least_cells
        self._resolution = Resolution(settings)
        self._reach_m, self.turn_end_deg = 0.0, np.inf

    def optics(self, frame: Frame) -> Optics:
        """For video at this frame's scale, as far as it is known by now."""
        start_m, cell_m = float(frame.start_m), float(frame.cell_m)
        approaching, receding = (float(code or np.nan) for code in frame.doppler)
        point = map(float, self._resolution.estimate(cell_m))
        return Optics(start_m, cell_m, float(frame.full_scale), approaching, receding, *point)

    def prepare(self, optics: Optics, cells: int) -> None:
        self._reach_m = max(optics.start_m, 0.0) + optics.cell_m * cells
        self.memory.set_scale(self._reach_m, optics)

    def next_turn(self, spoke: Floats, optics: Optics) -> Message:
        self.turn_end_deg += 360 * ((spoke[TRAVEL] - self.turn_end_deg) // 360 + 1)
        return self.memory.next_turn(spoke, optics)

    def plot(
        self, runs: Runs, groups: Integers, video: Video, spokes: Floats, optics: Optics
    ) -> tuple[Plots, Patches]:
        view, reach_m = View(video, spokes[TRAVEL], optics), self._reach_m
        runs, owners, extents = resolve(runs, groups, view, self._least_cells)
        blobs = cut_out(video, optics.full_scale, runs, owners, len(extents))
        columns, spacing = locate(blobs, spokes, optics.start_m, optics.cell_m)
        time_s, range_m, angle_deg, heading_deg, depth_m, width_deg, bearing_deg = columns[:7]
        fixed, ashore, clutter = recall(self.memory.known, columns, extents["peak"].copy(), optics)
        # The end of the video moves with own ship, and so seems the land that it cuts.
        is_cut = blobs.box[:, 3] >= video.shape[1]
        extents["cut"] |= is_cut & ashore
        ashore |= is_cut
        land, clipped, bang, length, doppler, strength = _describe(
            extents, ashore, blobs.box, columns, len(video), optics, self._resolution.votes, reach_m
        )
        place = time_s, range_m, angle_deg, heading_deg % 360, depth_m, width_deg
        plots = Plots(*place, land, clipped, length, doppler, fixed, ashore, strength, clutter)
        patches = Patches(blobs.shape, spacing, blobs.background, blobs.values, blobs.mask)
        dropped = bang | self.sieve.masks(time_s, range_m, heading_deg, bearing_deg)
        return select(plots, patches, ~dropped) if dropped.any() else (plots, patches)


@compiled
def _describe(
    extents: Extents,
    ashore: Flags,
    box: Integers,
    columns: Floats,
    rows: int,
    optics: Optics,
    votes: Floats,
    reach_m: float,
) -> tuple[Flags, Flags, Flags, Floats, Integers, Floats]:
    """Each echo's flags, length, Doppler and strength. Clear echoes cast their vote on the resolution."""
    count = len(extents)
    land, clipped, bang = np.empty(count, np.bool_), np.empty(count, np.bool_), np.empty(count, np.bool_)
    length, doppler, strength = np.empty(count), np.empty(count, np.int64), np.empty(count)
    for echo, extent in enumerate(extents):
        land[echo], bang[echo] = extent.cut, extent.cut and extent.far_m <= BANG_M
        # Rows before an echo are kept, so only at a break can it touch the first or the last.
        clipped[echo] = box[echo, 0] == 0 or box[echo, 2] == rows
        length[echo] = max(length_m(extent, optics, USUAL_BLOOM), optics.cell_m)
        doppler[echo] = doppler_of(extent)
        step_deg = columns[5, echo] / (box[echo, 2] - box[echo, 0])
        strength[echo] = extent.strength / optics.full_scale * optics.cell_m * step_deg
        if (
            extent.alone
            and extent.peak >= CLEAR_PEAK * optics.full_scale
            and not (land[echo] or clipped[echo] or ashore[echo])
        ):
            sector = int(columns[2, echo] / 360 * votes.shape[1]) % votes.shape[1]
            ring = int(columns[1, echo] / reach_m * votes.shape[2]) % votes.shape[2]
            for axis in range(2):
                votes[axis, sector, ring] = max(columns[5 - axis, echo], FADE * votes[axis, sector, ring])
    return land, clipped, bang, length, doppler, strength
