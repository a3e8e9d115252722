"""Radar video from capture files."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import structlog

from pipeline.errors import InputError
from pipeline.messages import Message
from pipeline.stage import Counters, Source
from stages.acquisition.capture.reader import Capture
from stages.acquisition.capture.udp import UdpReader
from stages.acquisition.clock import SteadyClock
from stages.acquisition.formats import DECODERS
from stages.acquisition.router import Router
from stages.acquisition.streams import Stream, StreamFilter, video_bytes, video_formats

MAX_STREAMS_NAMED = 8
COMPARED_BYTES = 256 << 20  # of a file's traffic, read beforehand to find its busiest stream


class FileSource(Source):
    """Plays files in order, as short frames on one steady clock."""

    def __init__(self, paths: Iterable[str | Path], stream: str | None = None) -> None:
        self._paths = [Path(path) for path in paths]
        self._stream = stream
        self._router = Router(stream)
        self._chosen: Stream | None = None
        self._udp = UdpReader()
        self._progress = 0.0
        self._choose_stream(self._paths[0])

    def __iter__(self) -> Iterator[Message]:
        clock = SteadyClock()
        sizes = [path.stat().st_size for path in self._paths]
        done, total = 0, max(sum(sizes), 1)
        for index, (path, size) in enumerate(zip(self._paths, sizes, strict=True)):
            if index:
                self._choose_stream(path)
            capture = Capture(path, self._udp)
            clock.start_file()
            for datagrams in capture:
                yield from self._router.feed(replace(datagrams, time_s=clock.steady(datagrams.time_s)))
                self._progress = min((done + capture.position) / total, 1.0)
            yield from self._router.finish()
            if capture.damage:
                structlog.get_logger().warning(
                    "played a file as far as it can be read", file=str(path), cause=capture.damage
                )
            done += size
        self._udp.fragments.finish()
        self._progress = 1.0

    def counters(self) -> Counters:
        return {
            "progress": self._progress,
            "malformed": self._router.malformed,
            "incomplete": self._udp.fragments.incomplete + self._udp.clipped,
        }

    def _choose_stream(self, path: Path) -> None:
        """Keep the stream for as long as the files hold it; else take the busiest."""
        streams = Counter[Stream]() if self._stream else streams_in(path, COMPARED_BYTES)
        if not streams or self._chosen in streams:
            return
        self._chosen, *others = (stream for stream, _ in streams.most_common(MAX_STREAMS_NAMED))
        self._router.allow(str(self._chosen) if others else None)
        if others:
            structlog.get_logger().warning(
                "taking the busiest of several video streams; --stream chooses another",
                file=str(path),
                stream=str(self._chosen),
                others=",".join(map(str, others)),
            )


def check_inputs(paths: Iterable[str | Path], stream: str | None = None) -> None:
    """Raise InputError unless every file is a capture, and one of them holds the wanted video."""
    found, faults = False, []
    for path in paths:
        capture = Capture(Path(path))
        if found:
            next(iter(capture), None)
        elif fault := _lack_of_video(capture, stream):
            faults.append(fault)
        else:
            found = True
    if faults and not found:
        raise faults[0]


def streams_in(path: Path, most_bytes: float = math.inf) -> Counter[Stream]:
    """The bytes of video in each stream."""
    totals: Counter[Stream] = Counter()
    for datagrams in Capture(path):
        totals.update(video_bytes(datagrams, DECODERS))
        most_bytes -= int(datagrams.size.sum())
        if most_bytes <= 0 or not datagrams.sender.any():  # a raw file has no senders, and one stream
            break
    return totals


def _lack_of_video(capture: Capture, stream: str | None) -> InputError | None:
    """Reads as far as the first of the wanted video."""
    wanted = StreamFilter(stream)
    others: set[str] = set()
    for datagrams in capture:
        if (video_formats(datagrams[wanted.allows(datagrams)], DECODERS) >= 0).any():
            return None
        if len(others) < MAX_STREAMS_NAMED:
            others.update(map(str, video_bytes(datagrams, DECODERS)))
    if others:
        named = ", ".join(sorted(others)[:MAX_STREAMS_NAMED])
        return capture.fault(f"has no video on {stream}, only on {named}")
    return capture.fault(f"holds no radar video{_likely_cause(capture)}")


def _likely_cause(capture: Capture) -> str:
    capture.udp.fragments.finish()
    if capture.damage:
        return f": the file is {capture.damage}"
    if capture.udp.unknown_links:
        return f": link type {min(capture.udp.unknown_links)} is not supported"
    if capture.udp.clipped:
        return ": its packets were clipped by the capture's snapshot length"
    if capture.udp.fragments.incomplete:
        return ": IP fragments are missing, as when a capture is filtered by port"
    return f" of a known format ({', '.join(decoder.name for decoder in DECODERS)})"
