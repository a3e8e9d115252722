"""Plays a saved tap."""

from collections.abc import Iterator
from pathlib import Path

import structlog

from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Source
from sapri.taps.file import SavedTap
from sapri.taps.stream import NOTES, Clock, Losses, Stream, is_of_image
from stages.acquisition.turns import VideoTally
from stages.messages import Classified, Echoes, Features, Frame


class TapSource(Source):
    def __init__(self, path: Path, *, warn: bool = True) -> None:
        self.clock, self.losses = Clock(), Losses()
        self._saved, self._warn = SavedTap(path), warn
        self._bytes = path.stat().st_size
        self._video = VideoTally()
        self._images = 0
        self._progress = 0.0

    def __iter__(self) -> Iterator[Message]:
        return (message for message in self.with_notes() if not isinstance(message, NOTES))

    def with_notes(self) -> Stream:
        saved, losses = self._saved, self.losses
        try:
            for _, message in saved.messages():
                self._progress = min(saved.position / self._bytes, 1.0)
                self.clock.take(message)
                losses.take(message)
                self._images += is_of_image(message)
                if isinstance(message, Frame):
                    self._video.add(message)
                yield message
            self._progress = 1.0
        finally:
            losses.damaged, losses.cut = saved.damaged_chunks, saved.cut
            losses_seen = self._progress == 1 or losses.late or losses.missed or losses.damaged
            if self._warn and losses_seen and (remarks := losses.remarks()):
                structlog.get_logger().warning(f"{saved.path}: not the whole run: {'; '.join(remarks)}")

    def counters(self) -> Counters:
        counters = self._video.counters()
        if not counters["spokes"]:
            counters |= {"turns": int(self.clock.reached), "data_s": self.clock.seconds}
        images = {"images": self._images} if self._images else {}
        return counters | images | {"malformed": self._saved.damaged_chunks, "progress": self._progress}


class Ticked(Source):
    """Tells the time of each batch of echoes, so that it can be paced as video is."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __iter__(self) -> Iterator[Message]:
        for message in self._source:
            if isinstance(message, Echoes | Features | Classified):
                yield Tick(message.sweep.time_s)
            yield message

    def counters(self) -> Counters:
        return self._source.counters()
