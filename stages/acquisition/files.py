"""Radar video from capture files."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import structlog

from pipeline.messages import Message
from pipeline.stage import Counters, Source
from stages.acquisition.capture.reader import Capture
from stages.acquisition.capture.udp import UdpReader
from stages.acquisition.clock import SteadyClock
from stages.acquisition.datagrams import Datagrams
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
        self._chosen = stream or (_busiest(self._paths[0]) if self._paths else None)
        self._router = Router(self._chosen)
        self._malformed = 0
        self._udp = UdpReader()
        self._progress = 0.0

    def __iter__(self) -> Iterator[Message]:
        clock = SteadyClock()
        sizes = [_size(path) for path in self._paths]
        done, total = 0, max(sum(sizes), 1)
        for index, (path, size) in enumerate(zip(self._paths, sizes, strict=True)):
            if index and not self._stream and (chosen := _busiest(path)) != self._chosen:
                self._malformed += self._router.malformed
                self._chosen, self._router = chosen, Router(chosen)
            capture = Capture(path, self._udp)
            clock.start_file()
            for datagrams, _ in _checked(capture, self._stream):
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
            "malformed": self._malformed + self._router.malformed,
            "incomplete": self._udp.fragments.incomplete + self._udp.clipped,
        }


def check_inputs(paths: Iterable[str | Path], stream: str | None = None) -> None:
    """Raise InputError for a file that cannot be played. Reads each as far as its first video."""
    for path in paths:
        for _, has_video in _checked(Capture(Path(path)), stream):
            if has_video:
                break


def streams_in(path: Path, most_bytes: float = math.inf) -> Counter[Stream]:
    """The bytes of video in each stream."""
    totals: Counter[Stream] = Counter()
    for datagrams in Capture(path):
        totals.update(video_bytes(datagrams, DECODERS))
        most_bytes -= int(datagrams.size.sum())
        if most_bytes <= 0 or not datagrams.sender.any():  # a raw file has no senders, and one stream
            break
    return totals


def _busiest(path: Path) -> str | None:
    """None where there is no choice to make."""
    streams = [str(stream) for stream, _ in streams_in(path, COMPARED_BYTES).most_common(MAX_STREAMS_NAMED)]
    if len(streams) < 2:
        return None
    structlog.get_logger().warning(
        "taking the busiest of several video streams; --stream chooses another",
        file=str(path),
        stream=streams[0],
        others=",".join(streams[1:]),
    )
    return streams[0]


def _checked(capture: Capture, stream: str | None) -> Iterator[tuple[Datagrams, bool]]:
    """The file's batches, each with whether the wanted video has appeared. Raises if it never does."""
    wanted, found = StreamFilter(stream), False
    others: set[str] = set()
    for datagrams in capture:
        if not found:
            found = bool((video_formats(datagrams[wanted.allows(datagrams)], DECODERS) >= 0).any())
            if not found and len(others) < MAX_STREAMS_NAMED:
                others.update(map(str, video_bytes(datagrams, DECODERS)))
        yield datagrams, found
    if found:
        return
    if others:
        raise capture.fault(
            f"has no video on {stream}, only on {', '.join(sorted(others)[:MAX_STREAMS_NAMED])}"
        )
    raise capture.fault(f"holds no radar video{_likely_cause(capture)}")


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


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # Reading it will give the cause.
