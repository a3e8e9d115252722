"""What a file holds."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import InputError
from pipeline.stage import Source
from sapri.inputs import kind_of
from stages.acquisition.files import FileSource, check_inputs, streams_in
from stages.acquisition.images import read_image
from stages.acquisition.plot_files import read_scans
from stages.acquisition.stage import Acquisition
from stages.acquisition.streams import Stream
from stages.acquisition.turns import TurnCounter
from stages.messages import AisReport, Frame, OwnShip
from stages.settings import AcquisitionSettings

MOST_STREAMS = 16


def inspect(path: Path) -> dict[str, Any]:
    """Video streams come busiest first."""
    kind = kind_of(path)
    report: dict[str, Any] = {"file": str(path), "kind": kind, "streams": []}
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
    check_inputs([path])
    streams = [_survey(path, stream) for stream, _ in streams_in(path).most_common(MOST_STREAMS)]
    return report | {"streams": streams}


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


def one_turn(path: Path, stream: str | None, number: int) -> list[Frame]:
    """The frames of a turn from bow to bow; 0 is what comes before the first crossing of the bow."""
    frames: list[Frame] = []
    turn, previous_deg = 0, 0.0
    for frame in Acquisition(FileSource([path], stream), AcquisitionSettings()):
        if isinstance(frame, Frame):
            turn += frame.angle_deg[0] < previous_deg - 180
            previous_deg = frame.angle_deg[-1]
            if turn > number:
                break
            if turn == number:
                frames.append(frame)
    if not frames:
        raise InputError(f"{path}: has no turn {number} with a known range; the last is {turn}")
    return frames
