"""The segmentation stage beside the reference detectors, on Rayleigh noise with known echoes."""

import os
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.common import heading, race, row, tool
from stages.messages import Frame, Plots
from stages.segmentation.stage import Segmenter
from stages.settings import SegmentationSettings

SIZES = ((2048, 1024, 100), (4096, 4096, 1000))
SECTORS = 8


def main() -> None:
    heading("Turn", "Sapri", "OpenCV", "scipy", "Echoes: true", "found", "false", "found by OpenCV")
    for size in SIZES:
        compare(*size)


def compare(spokes: int, cells: int, echoes: int) -> None:
    maker, references = tool("noisy_video"), tool("reference_detectors")
    video, truth = maker.write(Path(os.devnull), spokes, cells, echoes, turns=0)
    stage, turns = Segmenter(SegmentationSettings()), count()

    def segment() -> list[Plots]:
        angle_deg = (np.arange(spokes) + 0.5) * 360 / spokes
        columns = video, (next(turns) + angle_deg / 360) * maker.TURN_S, angle_deg, angle_deg * np.nan
        sectors = zip(*(np.split(column, SECTORS) for column in columns), strict=True)
        frames = (Frame(rows, 255.0, 0.0, maker.CELL_M, *rest) for rows, *rest in sectors)
        return [message.plots for frame in frames for message in stage.process(frame)]

    places = np.concatenate([np.c_[plots.range_m, plots.bearing_deg] for plots in segment()])
    near = (abs(places[:, None] - truth) < (maker.CELL_M, 360 / spokes)).all(axis=2)
    ours, *theirs = race(segment, lambda: references.with_opencv(video), lambda: references.with_scipy(video))
    row(
        f"{spokes} x {cells}",
        f"{ours * 1e3:.1f} ms",
        *(f"{seconds * 1e3:.0f} ms ({seconds / ours:.1f}x)" for seconds in theirs),
        echoes,
        near.any(axis=0).sum(),
        (~near.any(axis=1)).sum(),
        references.with_opencv(video),
    )
