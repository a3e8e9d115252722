"""What a file holds."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import InputError
from pipeline.messages import Message
from pipeline.stage import Source
from sapri.harvest.store import is_store, read_store, read_unknown
from sapri.inputs import kind_of
from sapri.recording.format import TOPICS, time_of
from sapri.recording.reader import Recording
from sapri.recording.source import RecordingSource, description_of
from sapri.taps.file import SavedTap
from sapri.taps.source import TapSource
from stages.acquisition.files import FileSource, check_inputs, streams_in
from stages.acquisition.images import read_image
from stages.acquisition.plot_files import read_scans
from stages.acquisition.stage import Acquisition
from stages.acquisition.streams import Stream
from stages.acquisition.turns import MAX_GAP_DEG, TurnCounter
from stages.messages import AisReport, Frame, OwnShip
from stages.settings import AcquisitionSettings

MOST_STREAMS = 16
MOST_TURN_SPOKES = 32768  # a stopped antenna never ends its turn


def inspect(path: Path, only: str | None = None) -> dict[str, Any]:
    """Video streams come busiest first."""
    if is_store(path):
        return {"file": str(path), "kind": "harvest", "streams": []} | _inspect_store(path)
    kind = kind_of(path)
    report: dict[str, Any] = {"file": str(path), "kind": kind, "streams": []}
    if kind == "tap":
        return report | _inspect_tap(SavedTap(path))
    if kind == "image":
        pixels = read_image(path)
        return report | {"width": pixels.shape[1], "height": pixels.shape[0], "peak": float(pixels.max())}
    if kind == "plots":
        scans = [(scan[0].time_s, sum(entry.range_m >= 0 for entry in scan)) for scan in read_scans(path)]
        times_s, plots = zip(*scans, strict=True)
        return report | {
            "scans": len(scans),
            "plots": sum(plots),
            "data_s": round(times_s[-1] - times_s[0], 3),
        }
    check_inputs([path], only)
    streams = [stream for stream, _ in streams_in(path).most_common(MOST_STREAMS)]
    wanted = [stream for stream in streams if not only or only.strip() in (stream.address, str(stream))]
    return report | {"streams": [_survey(path, stream) for stream in wanted or streams]}


def _inspect_store(path: Path) -> dict[str, Any]:
    harvest = read_store(path)
    types = dict(zip(harvest.mmsi.tolist(), harvest.ship_type.tolist(), strict=True))
    return {
        "echoes": len(harvest),
        "vessels": len(types),
        "vessels_by_type": dict(sorted(Counter(types.values()).items())),
        "vessels_with_length": len(set(harvest.mmsi[harvest.length_m > 0].tolist())),
        "range_m": [harvest.range_m.min(), harvest.range_m.max()] if len(harvest) else None,
        "data_s": round(float(np.ptp(harvest.time_s)), 3) if len(harvest) else 0.0,
        "unknown": len(read_unknown(path)),
    }


def _inspect_tap(saved: SavedTap) -> dict[str, Any]:
    source = TapSource(saved.path, warn=False)
    kinds = Counter(type(message).__name__ for message in source)
    return {
        "version": saved.version,
        "stage": saved.origin.stage,
        "messages": dict(kinds),
        "turns": round(source.clock.reached, 2),
        "data_s": round(source.clock.seconds, 3),
        **vars(source.losses),
        "remarks": source.losses.remarks(),
        **vars(saved.origin.description),
    }


def inspect_recordings(paths: Sequence[Path], from_s: float = 0.0) -> dict[str, Any]:
    """Several files as one."""
    source = RecordingSource(paths, from_s)
    tally, topics, vessels = _Tally(source, 0.0), Counter[str](), set()
    first_s, last_s = math.inf, -math.inf
    for message in tally:
        topics[TOPICS[type(message)]] += 1
        if isinstance(message, AisReport):
            vessels.add(message.mmsi)
        if (time_s := time_of(message)) is not None:
            first_s, last_s = min(first_s, time_s), max(last_s, time_s)
    counters, description = source.counters(), description_of(paths)
    return {
        "file": str(paths[0]),
        "kind": "recording",
        "streams": [],
        "files": [
            {"file": str(each.path), "version": each.version, "cut": each.cut, "damaged": each.damaged_chunks}
            for each in source.recordings
        ],
        "start": _iso(first_s),
        "end": _iso(last_s),
        "messages": {topic: topics[topic] for topic in TOPICS.values()},
        "spokes": counters["spokes"],
        "sample_sum": tally.sample_sum,
        "turns": counters["turns"],
        "data_s": round(counters["data_s"], 3),
        "ranges_m": sorted(tally.ranges_m),
        "ais_vessels": len(vessels),
    } | (vars(description) if description else dict.fromkeys(("settings", "model", "model_sha256")))


def _iso(time_s: float) -> str | None:
    if not math.isfinite(time_s):
        return None
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _survey(path: Path, stream: Stream) -> dict[str, Any]:
    tally = _Tally(FileSource([path], str(stream)), stream.decoder.zero_deg)
    acquisition = Acquisition(tally, AcquisitionSettings())
    with_heading = fixes = 0
    vessels = set()
    for message in acquisition:
        if isinstance(message, Frame):
            with_heading += int(np.isfinite(message.heading_deg).sum())
        elif isinstance(message, AisReport):
            vessels.add(message.mmsi)
        fixes += isinstance(message, OwnShip)
    counters = acquisition.counters()
    return {
        "stream": stream.address,
        "sender": str(stream).partition("@")[2],
        "format": stream.decoder.name,
        "spokes": counters["spokes"],
        "sample_sum": tally.sample_sum,
        "turns": tally.turns.turns,
        "data_s": round(counters["data_s"], 3),
        "cells": max(tally.cells, default=None),
        "bits": max(tally.bits, default=None),
        "ranges_m": sorted(tally.ranges_m),
        "doppler": tally.doppler,
        "spokes_with_heading": with_heading,
        "fixes": fixes,
        "ais_vessels": len(vessels),
        "malformed": counters["malformed"],
        "incomplete": counters["incomplete"],
    }


class _Tally(Source):
    """Counts the spokes as they were on the wire, those of unknown range included."""

    def __init__(self, source: Source, zero_deg: float) -> None:
        self._source, self._zero_deg = source, zero_deg
        self.sample_sum, self.doppler = 0, False
        self.turns = TurnCounter()
        self.cells: set[int] = set()
        self.bits: set[int] = set()
        self.ranges_m: set[int] = set()

    def __iter__(self) -> Iterator[Any]:
        for message in self._source:
            if isinstance(message, Frame) and len(message.video):
                self.sample_sum += int(message.video.sum(dtype=np.uint64))
                self.turns.add(message.angle_deg - self._zero_deg)
                self.cells.add(message.video.shape[1])
                self.bits.add(int(message.full_scale).bit_length())
                self.doppler |= any(message.doppler)
                if math.isfinite(message.cell_m):
                    self.ranges_m.add(
                        round(message.start_m + (message.video.shape[1] - 0.5) * message.cell_m)
                    )
            yield message

    def counters(self) -> dict[str, float]:
        return self._source.counters()


def one_turn(path: Path, stream: str | None, wanted: int | None) -> tuple[int, list[Frame]]:
    """A turn's number and frames. By default the first whole one at one range, or else the fullest."""
    return _choose_turn(path, Acquisition(FileSource([path], stream), AcquisitionSettings()), wanted)


def one_recorded_turn(paths: Sequence[Path], from_s: float, wanted: int | None) -> tuple[int, list[Frame]]:
    timed = (each for path in paths for each in Recording(path).messages(from_s))
    return _choose_turn(paths[0], (message for time_s, message in timed if time_s >= from_s), wanted)


def _choose_turn(path: Path, messages: Iterable[Message], wanted: int | None) -> tuple[int, list[Frame]]:
    best: tuple[int, int, list[Frame]] = (0, -1, [])
    for number, frames in enumerate(_turns(messages)):
        angle_deg = np.concatenate([[0], *(frame.angle_deg for frame in frames), [360]])
        whole = abs(np.diff(angle_deg)).max() <= MAX_GAP_DEG and len({frame.scale for frame in frames}) == 1
        if number == wanted or (wanted is None and whole):
            return number, frames
        best = max(best, (len(angle_deg), number, frames))
    if wanted is not None or not best[2]:
        raise InputError(f"{path}: has no turn {wanted or 0} with a known range")
    return best[1:]


def _turns(messages: Iterable[Message]) -> Iterator[list[Frame]]:
    """From bow to bow; the first is what comes before the first crossing."""
    frames: list[Frame] = []
    spokes = 0
    for frame in messages:
        if isinstance(frame, Frame):
            if frames and (frame.angle_deg[0] < frames[-1].angle_deg[-1] - 180 or spokes > MOST_TURN_SPOKES):
                yield frames
                frames, spokes = [], 0
            frames.append(frame)
            spokes += len(frame.video)
    if frames:
        yield frames
