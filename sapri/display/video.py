"""Video as the page takes it: bytes on a fixed grid of bearings, whatever the radar."""

import math
from functools import reduce

import numpy as np

from stages.messages import Floats, Frame

BINS, MOST_CELLS = 2048, 1024
BRIGHTEST, RECEDING, APPROACHING = 253, 254, 255
RAW, DENOISED, DETECTIONS = range(3)
WIDEST_GAP_BINS = 16  # a narrower one is left by a step of the heading, or by a lost spoke
FINE_STEP_BINS = 0.75  # with finer steps, a bin may hold more than two spokes
FOLLOW = 0.1  # the weight of a new sector in the level of the noise


class Regridder:
    """A packet is eight float32 values, then bins x cells bytes. Bearings are true, given a heading."""

    def __init__(self, layer: int) -> None:
        self._layer = layer
        self._next_bin = 0
        self._noise = math.nan

    def packet(self, frame: Frame) -> bytes:
        bearing_deg = np.unwrap(frame.angle_deg + np.nan_to_num(frame.heading_deg), period=360)
        spokes = np.maximum.accumulate(bearing_deg) * BINS / 360
        step = float(np.median(np.diff(spokes))) if len(spokes) > 1 else 1.0
        first, stop = round(spokes[0] - step / 2), round(spokes[-1] + step / 2)
        if (gap := (first - self._next_bin) % BINS) < WIDEST_GAP_BINS:
            first -= gap
        bins = np.arange(first, max(stop, first + 1))[-BINS:]
        self._next_bin = (bins[-1] + 1) % BINS

        # The brightest wins, so that a small echo is not lost between bins or cells.
        left, right = (((spokes[1:] + spokes[:-1]) / 2).searchsorted(bins + part) for part in (0.25, 0.75))
        video = np.maximum(frame.video[left], frame.video[right])
        if step < FINE_STEP_BINS:
            video = np.maximum(video, np.maximum.reduceat(frame.video, np.append(0, left[1:])))
        group = -(-video.shape[1] // MOST_CELLS)
        video = video[:, : video.shape[1] // group * group]
        video = reduce(np.maximum, (video[:, offset::group] for offset in range(group)))
        cells = np.minimum(video * np.float32(BRIGHTEST / frame.full_scale), BRIGHTEST).astype(np.uint8)
        for code, flag in zip(frame.doppler, (APPROACHING, RECEDING), strict=True):
            if code:
                cells[video == code] = flag
        cells[abs(spokes[left] - bins) > WIDEST_GAP_BINS + step] = 0

        noise = float(np.median(cells[::8, cells.shape[1] // 2 :: 8]))
        # It falls at once and rises slowly, since a sector may be all land.
        self._noise = self._noise + FOLLOW**2 * (noise - self._noise) if noise > self._noise else noise
        near_m, cell_m = frame.start_m - frame.cell_m / 2, frame.cell_m * group
        duration_s = frame.time_s[-1] - frame.time_s[0]
        header = self._layer, bins[0] % BINS, *cells.shape, near_m, cell_m, self._noise, duration_s
        return b"".join((np.array(header, "<f4").tobytes(), cells.tobytes()))


def runs_packet(runs: Floats) -> bytes:
    return np.append(DETECTIONS, runs).astype("<f4").tobytes()
