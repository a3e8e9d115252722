"""Video and detections reach the page at their true bearing and range."""

import numpy as np
import pytest

from sapri.display.video import APPROACHING, BINS, BRIGHTEST, RAW, RECEDING, Regridder
from sapri.layers import detected_runs
from stages.messages import Echoes, Frame
from stages.segmentation.stage import Segmenter
from stages.settings import SegmentationSettings

START_M, CELL_M = 5.0, 10.0


def sectors(video, heading_deg, full_scale=255.0, **more):
    angle_deg = np.arange(len(video)) * 360 / len(video)
    for part in np.array_split(np.arange(len(video)), 8):
        angles, headings = angle_deg[part], np.full(len(part), heading_deg)
        yield Frame(video[part], full_scale, START_M, CELL_M, angles / 144, angles, headings, **more)


def regridded(frames):
    """The whole turn, with -1 where nothing came, and the range of each cell's middle."""
    grid, turn = Regridder(RAW), None
    for frame in frames:
        packet = grid.packet(frame)
        _, first, bins, cells, near_m, cell_m, *_ = np.frombuffer(packet, "<f4", 8)
        turn = np.full((BINS, int(cells)), -1) if turn is None else turn
        turn[np.arange(int(first), int(first + bins)) % BINS] = np.frombuffer(packet[32:], "u1").reshape(
            int(bins), -1
        )
    return turn, near_m + (np.arange(cells) + 0.5) * cell_m


@pytest.mark.parametrize("heading_deg", [np.nan, 125.3, 290.0])
@pytest.mark.parametrize(("spokes", "cells"), [(360, 100), (2048, 1024), (4096, 2500), (8192, 64)])
def test_one_bright_cell_keeps_its_place_and_the_turn_has_no_gap(spokes, cells, heading_deg):
    for spoke in spokes // 5 + np.arange(4):
        video = np.zeros((spokes, cells), np.uint8)
        video[spoke, 50] = 255
        turn, range_m = regridded(sectors(video, heading_deg))
        assert turn.min() == 0
        assert turn.max() == BRIGHTEST
        bins, lit = np.nonzero(turn)
        truth_deg = (spoke * 360 / spokes + np.nan_to_num(heading_deg)) % 360
        assert (bins.mean() + 0.5) * 360 / BINS == pytest.approx(truth_deg, abs=360 / BINS)
        assert range_m[lit] == pytest.approx(START_M + 50 * CELL_M, abs=np.diff(range_m)[0] / 2)


def test_doppler_flags_are_told_from_brightness():
    video = np.tile(np.uint8([0, 5, 14, 15]), (512, 1))
    turn, _ = regridded(sectors(video, 0.0, 15.0, doppler=(15, 14)))
    assert (turn == [0, BRIGHTEST // 3, RECEDING, APPROACHING]).all()


@pytest.mark.parametrize("heading_deg", [np.nan, 125.0, 288.0])
def test_the_runs_of_an_echo_cover_its_cells(heading_deg):
    video = np.zeros((720, 256), np.uint8)
    video[140:148, 100:106] = 200
    stage = Segmenter(SegmentationSettings())
    messages = [each for frame in sectors(video, heading_deg) for each in stage.process(frame)]
    found = [each for each in messages if isinstance(each, Echoes)]
    bearing_deg, width_deg, near_m, far_m = np.vstack([detected_runs(echoes) for echoes in found]).T
    spokes = (bearing_deg - np.nan_to_num(heading_deg)) % 360 * 2
    assert spokes == pytest.approx(np.arange(140, 148), abs=0.1)
    assert width_deg == pytest.approx(0.5, abs=0.01)
    assert (near_m[1:-1], far_m[1:-1]) == (pytest.approx(1000, abs=1), pytest.approx(1060, abs=1))
