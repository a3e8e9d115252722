"""The segmentation stage: an endless stream of spokes in, echoes out."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Echoes, Floats, Frame, Image, Patches, Plots, Sweep, Video
from stages.segmentation.detection import BAND, RUN, make_detector
from stages.segmentation.extraction import extract
from stages.segmentation.images import segment_image
from stages.segmentation.labelling import label_runs
from stages.segmentation.polar import ANGLE, HEADING, TIME, TURNS, follow, locate
from stages.settings import SegmentationSettings

# A wider return is cut into pieces, which bounds both the wait for it and the video that is kept.
WIDEST_ECHO_DEG = 60.0
MOST_ECHO_SPOKES = 2048


class Segmenter(Stage):
    """Everything is counted from the last break in the video, so how it is framed does not matter."""

    def __init__(self, settings: SegmentationSettings) -> None:
        self._settings = settings
        self._stretch: _Stretch | None = None
        self._time_s = self._turns = 0.0
        nothing = np.zeros(1)
        list(self.process(Frame(np.zeros((1, 1), np.uint8), 1.0, 0.0, 1.0, nothing, nothing, nothing)))
        list(self.finish())

    def process(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Frame):
            yield from self._segment(message)
        elif isinstance(message, Image):
            yield segment_image(message, self._settings)
        else:
            yield message

    def _segment(self, message: Frame) -> Iterator[Echoes]:
        spokes = np.array((message.time_s, message.angle_deg, message.heading_deg, message.angle_deg))
        breaks = follow(spokes, self._time_s, self._turns)
        self._time_s, self._turns = spokes[TIME, -1], spokes[TURNS, -1]
        for start, stop in pairwise(sorted({0, *breaks, len(message.video)})):
            if self._stretch and (start in breaks or self._stretch.scale != message.scale):
                yield from self.finish()
            self._stretch = self._stretch or _Stretch(message, self._settings)
            yield from self._stretch.extend(message.video[start:stop], spokes[:, start:stop])

    def finish(self) -> Iterator[Echoes]:
        stretch, self._stretch = self._stretch, None
        if stretch:
            yield stretch.end()


class _Stretch:
    """Unbroken video at one scale. Keeps only the spokes that unfinished echoes still need."""

    def __init__(self, frame: Frame, settings: SegmentationSettings) -> None:
        self.scale = frame.scale
        self._start_m, self._cell_m = float(frame.start_m), float(frame.cell_m)
        self._least_cells = settings.least_cells
        self._full_scale = float(frame.full_scale)
        self._detector = make_detector(settings, self._full_scale, self._cell_m, frame.video.shape[1])
        self._video = frame.video[:0].astype(np.uint8 if frame.video.dtype == np.uint8 else np.float32)
        self._spokes = np.empty((4, 0))
        self._runs = np.empty(0, RUN)
        self._scanned = 0

    def extend(self, video: Video, spokes: Floats) -> Iterator[Echoes]:
        self._video = np.concatenate((self._video, video), dtype=self._video.dtype)
        self._spokes = np.concatenate((self._spokes, spokes), axis=1)
        context = self._detector.context
        bands = (len(self._video) - context - self._scanned) // BAND
        if bands > 0:
            last = self._scanned + bands * BAND
            yield self._scan(last, open_row=last - 1)
            self._forget(max(0, (self._runs["row"][0] if len(self._runs) else last) - context))

    def end(self) -> Echoes:
        return self._scan(len(self._video), open_row=-1)

    def _scan(self, last: int, open_row: int) -> Echoes:
        video, spokes = self._video, self._spokes
        runs = self._detector.find_runs(video, self._scanned, last, self._runs)
        labels = label_runs(runs, spokes[ANGLE], WIDEST_ECHO_DEG, MOST_ECHO_SPOKES)
        blobs, self._runs = extract(video, self._full_scale, runs, labels, open_row, self._least_cells)
        self._scanned = last
        columns, spacing = locate(blobs, spokes, self._start_m, self._cell_m)
        time_s, range_m, angle_deg, heading_deg, depth_m, width_deg = columns
        # Rows before an echo are kept, so only at a break can it touch the first or the last.
        clipped = (blobs.box[:, 0] == 0) | (blobs.box[:, 2] == len(video))
        reached = spokes[:, last - 1].tolist()
        return Echoes(
            Sweep(reached[TIME], reached[TURNS], reached[HEADING], self._cell_m),
            Plots(time_s, range_m, angle_deg, heading_deg, depth_m, width_deg, blobs.oversize, clipped),
            Patches(blobs.shape, spacing, blobs.background, blobs.values, blobs.mask),
        )

    def _forget(self, rows: int) -> None:
        self._video, self._spokes = self._video[rows:].copy(), self._spokes[:, rows:].copy()
        self._runs["row"] -= rows
        self._scanned -= int(rows)
