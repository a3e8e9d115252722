"""The segmentation stage: an endless stream of spokes in, echoes out."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Echoes, Floats, Frame, HeadingStep, Image, Integers, OwnShip, Sweep, Video
from stages.segmentation.detection import BAND, RUN, make_detector
from stages.segmentation.extraction import MARGIN
from stages.segmentation.grouping import group_runs, strip_bang
from stages.segmentation.images import segment_image
from stages.segmentation.plotting import Plotter
from stages.segmentation.polar import ANGLE, HEADING, ROWS, TIME, TRAVEL, TURNS, follow
from stages.settings import PlotSettings, SegmentationSettings

# What is learned of the resolution takes effect at set spokes: soon at first, then ever more rarely.
FIRST_REVIEW, LONGEST_REVIEW = 4 * BAND, 128 * BAND


class Segmenter(Stage):
    """Everything is counted from the last break in the video, so how it is framed does not matter."""

    def __init__(
        self,
        settings: SegmentationSettings,
        plots: PlotSettings = PlotSettings(),  # noqa: B008
        site: tuple[float, float] | None = None,
    ) -> None:
        self._settings = settings
        self._plotter = Plotter(plots, settings.least_cells, site)
        self._stretch: _Stretch | None = None
        self._time_s = self._turns = self._travel_deg = 0.0
        self._warm_up()
        self._plotter = Plotter(plots, settings.least_cells, site)
        self._time_s = self._turns = self._travel_deg = 0.0

    def _warm_up(self) -> None:
        """Load the compiled loops, on a turn and a half with an island."""
        video, angle_deg = np.zeros((6 * BAND, 16), np.uint8), np.arange(6 * BAND) * 90 / BAND
        video[:BAND, 6:12] = 255
        list(self.process(Frame(video, 255.0, 50.0, 100.0, angle_deg / 360, angle_deg % 360, 0 * angle_deg)))
        list(self.finish())

    def process(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Frame):
            yield from self._segment(message)
        elif isinstance(message, Image):
            yield segment_image(message, self._settings)
        else:
            if isinstance(message, OwnShip):
                self._plotter.sieve.take(message)
            elif isinstance(message, HeadingStep):
                self._plotter.memory.forget()
            yield message

    def _segment(self, message: Frame) -> Iterator[Message]:
        spokes, breaks = follow(
            np.array((message.time_s, message.angle_deg, message.heading_deg), float),
            self._time_s,
            self._turns,
            self._travel_deg,
        )
        self._time_s, self._turns, self._travel_deg = spokes[TIME, -1], spokes[TURNS, -1], spokes[TRAVEL, -1]
        self._plotter.sieve.place(spokes)
        self._plotter.turn_end_deg = min(self._plotter.turn_end_deg, spokes[TRAVEL, 0] + 360)
        for start, stop in pairwise(sorted({0, *breaks, len(message.video)})):
            if self._stretch and (start in breaks or self._stretch.scale != message.scale):
                yield from self.finish()
            self._stretch = self._stretch or _Stretch(
                message, spokes[TIME, start], self._settings, self._plotter
            )
            yield from self._stretch.extend(message.video[start:stop], spokes[:, start:stop])

    def finish(self) -> Iterator[Echoes]:
        stretch, self._stretch = self._stretch, None
        if stretch:
            yield stretch.end()


class _Stretch:
    """Unbroken video at one scale. Keeps only the spokes that unfinished echoes still need."""

    def __init__(self, frame: Frame, time_s: float, settings: SegmentationSettings, plotter: Plotter) -> None:
        self.scale, self._frame, self._plotter = frame.scale, frame, plotter
        self._optics = optics = plotter.optics(frame)
        plotter.prepare(optics, frame.video.shape[1])
        self._detector = make_detector(settings, optics.full_scale, optics.cell_m, frame.video.shape[1])
        self._video = frame.video[:0].astype(np.uint8 if frame.video.dtype == np.uint8 else np.float32)
        self._spokes = np.empty((ROWS, 0))
        self._runs = np.empty(0, RUN)
        self._groups: Integers = np.empty(0, np.int64)
        self._bang_cells = np.inf if optics.start_m <= 2 * optics.cell_m else 0.0
        self._scanned = self._forgotten = 0
        self._review = FIRST_REVIEW

    def extend(self, video: Video, spokes: Floats) -> Iterator[Message]:
        self._video = np.concatenate((self._video, video), dtype=self._video.dtype)
        self._spokes = np.concatenate((self._spokes, spokes), axis=1)
        context = self._detector.context
        ready = self._scanned + (len(self._video) - context - self._scanned) // BAND * BAND
        if ready <= self._scanned:
            return
        while self._scanned < ready:
            last = min(ready, self._review - self._forgotten)
            turn_ends = (
                self._spokes[TRAVEL, self._scanned + BAND - 1 : last : BAND] >= self._plotter.turn_end_deg
            )
            if turn_ends[-1]:
                last = self._scanned + BAND * (int(turn_ends.argmax()) + 1)
            yield self._scan(last, self._spokes[TRAVEL, last - 1])
            if turn_ends[-1]:
                yield self._plotter.next_turn(self._spokes[:, last - 1], self._optics)
            if last + self._forgotten == self._review:
                self._optics = self._plotter.optics(self._frame)
                self._review += min(self._review, LONGEST_REVIEW)
        self._forget(max(0, int(self._runs["row"][0] if len(self._runs) else ready) - max(context, MARGIN)))

    def end(self) -> Echoes:
        return self._scan(len(self._video), np.inf)

    def _scan(self, last: int, passed_deg: float) -> Echoes:
        video, spokes, optics = self._video, self._spokes, self._optics
        runs = self._detector.find_runs(video, self._scanned, last, self._runs)
        rows, shown = slice(self._scanned, last), self._plotter.sieve.shown(spokes[ANGLE])
        if not shown.all():  # before grouping, or a ship beside a sector would be lost with the clutter in it
            runs = runs[shown[runs["row"]]]
        runs, self._bang_cells = strip_bang(runs, len(self._runs), self._bang_cells)
        if last > self._scanned:
            runs = self._plotter.memory.take(runs, len(self._runs), video, spokes, rows, shown[rows], optics)
        groups, until_deg = group_runs(runs, self._groups, spokes[TRAVEL], video.shape[1], optics)
        complete = until_deg < passed_deg
        done, waiting = complete.nonzero()[0], (~complete).nonzero()[0]
        done = done[np.lexsort((groups[done], until_deg[done]))]
        plots, patches = self._plotter.plot(runs.take(done), groups[done], video, spokes, optics)
        self._runs, self._groups, self._scanned = (
            runs.take(waiting),
            waiting.searchsorted(groups[waiting]),
            last,
        )
        # The sweep stops short of what is still to be reported, so that no track gives up on its plot.
        reached = spokes[:, self._runs["row"][0] if len(waiting) else last - 1].tolist()
        scale = (
            optics.cell_m,
            optics.beam_deg,
            optics.pulse_m,
            optics.start_m + optics.cell_m * video.shape[1],
        )
        sweep = Sweep(reached[TIME], reached[TURNS], reached[HEADING], *scale)
        return Echoes(sweep, plots, patches)

    def _forget(self, rows: int) -> None:
        self._video, self._spokes = self._video[rows:], self._spokes[:, rows:].copy()
        self._runs["row"] -= rows
        self._scanned -= rows
        self._forgotten += rows
