"""The video of a run, laid on the ground: a picture for each part of the run, and the land in it."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from sapri.pictures import ring_peaks
from sapri.reports.score.rows import Vectors
from stages.messages import Bytes, Flags, Frame, OwnShip

RINGS, BEARINGS = 400, 1440  # of the video, as it is resampled
LEEWAY = 100  # pixels that own ship may move in one part
SIDE = 2 * (RINGS + LEEWAY)
PART_S, LAYER_S = 600.0, 2.5
# Land is an echo that lasts, well above the usual level at its range, and is too long for a ship's.
LASTING = 0.4  # of full scale
LONGEST_SHIP_M, WIDEST_ECHO = 500.0, 0.1  # the latter in radians
SEA, ECHO, LAND, TRAIL = np.array([(9, 22, 40), (205, 212, 220), (150, 128, 84), (52, 84, 124)])
NO_FIX = OwnShip(math.nan, 0, 0, math.nan, math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Mosaic:
    start_s: float
    end_s: float
    centre: OwnShip
    pixel_m: float
    land: Bytes  # SIDE x SIDE, as packed bits
    jpeg: bytes  # north up

    def overlaps(self, start_s: float, end_s: float) -> bool:
        return self.start_s <= end_s and start_s <= self.end_s + LAYER_S

    def hides(self, antenna: Vectors, offset: Vectors) -> Flags:
        """Whether land lies on each line of sight. The antenna is in own ship's plane."""
        land = np.unpackbits(self.land).reshape(SIDE, SIDE)
        start, hidden = antenna - _place(self.centre), np.zeros(len(offset), bool)
        for share in np.linspace(0, 1, RINGS):
            pixel = (start + share * offset) / self.pixel_m
            row, column = (
                (SIDE / 2 + way).astype(int).clip(0, SIDE - 1) for way in (-pixel.real, pixel.imag)
            )
            hidden |= land[row, column] > 0
        return hidden


class Mosaics:
    """A part ends after ten minutes, or when own ship has moved far or the range is changed."""

    def __init__(self, *, drawn: bool) -> None:
        self._drawn = drawn
        self._done: list[Mosaic] = []
        self._part: _Part | None = None
        up, right = _from_centre(2 * RINGS)
        bearing = (np.arctan2(right, up) / math.tau * BEARINGS).round().astype(int) % BEARINGS
        self._cells = bearing * (RINGS + 1) + np.hypot(up, right).astype(int).clip(0, RINGS)

    def add(self, frame: Frame, fix: OwnShip) -> None:
        pixel_m = (frame.start_m + frame.video.shape[1] * frame.cell_m) / RINGS
        if self._part and self._part.centre is NO_FIX and fix is not NO_FIX:
            self._part = None  # video from before the first fix has no place
        if not (self._part and self._part.takes(frame.time_s[0], fix, pixel_m)):
            self.finish()
            self._part = _Part(float(frame.time_s[0]), fix, pixel_m, self._cells)
        self._part.add(frame, fix)

    def finish(self) -> list[Mosaic]:
        if self._part:
            self._done.append(self._part.mosaic(self._drawn))
        self._part = None
        return self._done


class _Part:
    def __init__(self, start_s: float, centre: OwnShip, pixel_m: float, cells: NDArray[np.int64]) -> None:
        self._start_s, self.centre, self._pixel_m, self._cells = start_s, centre, pixel_m, cells
        self._turn = np.full((BEARINGS, RINGS + 1), -1, np.int16)  # the latest video, to 255; -1 is none
        self._sum, self._count, self._peak = np.zeros((3, SIDE, SIDE), np.int32)
        self._laid_s = start_s
        self._shift = 0j  # of own ship, in pixels
        self._shifts: list[complex] = []

    def takes(self, time_s: float, fix: OwnShip, pixel_m: float) -> bool:
        near = abs(_place(fix) - _place(self.centre)) < (LEEWAY - 1) * self._pixel_m
        alike = abs(pixel_m / self._pixel_m - 1) < 0.1
        return near and alike and 0 <= time_s - self._start_s < PART_S

    def add(self, frame: Frame, fix: OwnShip) -> None:
        bearing = np.unwrap(frame.angle_deg + np.nan_to_num(frame.heading_deg), period=360) * BEARINGS / 360
        order = bearing.argsort()
        step = min(np.ptp(bearing) / len(bearing), BEARINGS / 180)
        lines = np.arange(math.floor(bearing.min() - step / 2), math.ceil(bearing.max() + step / 2) + 1)
        spokes = order[np.interp(lines, bearing[order], np.arange(len(order))).round().astype(int)]
        peaks, covered = ring_peaks(frame, self._pixel_m, RINGS)
        self._turn[lines % BEARINGS, :RINGS] = np.where(covered, peaks * (255 / frame.full_scale), -1)[spokes]
        self._shift = (_place(fix) - _place(self.centre)) / self._pixel_m
        if frame.time_s[-1] - self._laid_s >= LAYER_S:
            self._laid_s = frame.time_s[-1]
            self._lay()

    def _lay(self) -> None:
        top, left = LEEWAY - round(self._shift.real), LEEWAY + round(self._shift.imag)
        window, layer = np.s_[top : top + 2 * RINGS, left : left + 2 * RINGS], self._turn.take(self._cells)
        self._sum[window] += np.maximum(layer, 0)
        self._count[window] += layer >= 0
        np.maximum(self._peak[window], layer, out=self._peak[window])
        self._shifts.append(self._shift)

    def mosaic(self, drawn: bool) -> Mosaic:
        self._lay()
        mean = self._sum / (255 * self._count.clip(1))
        land = self._land(mean)
        picture = io.BytesIO()
        if drawn:
            trails = SEA + (TRAIL - SEA) * self._peak[..., None] / 255
            colours = trails + (np.where(land[..., None], LAND, ECHO) - trails) * mean[..., None]
            Image.fromarray((colours * (self._count > 0)[..., None]).astype(np.uint8)).save(
                picture, "jpeg", quality=88
            )
        return Mosaic(
            self._start_s, self._laid_s, self.centre, self._pixel_m, np.packbits(land), picture.getvalue()
        )

    def _land(self, mean: NDArray[np.float64]) -> Flags:
        """Taking off the median at each range takes off noise and sea clutter."""
        (up, right), antenna = _from_centre(SIDE), np.mean(self._shifts)
        ring = np.hypot(up - antenna.real, right - antenna.imag).astype(int)
        usual = np.asarray(ndimage.median(mean, ring, np.arange(ring.max() + 1)))
        regions, _ = ndimage.label(mean - usual[ring] >= LASTING, np.ones((3, 3)))
        return np.asarray(np.array([False, *self._too_long(regions, ring)])[regions])

    def _too_long(self, regions: NDArray[np.int32], ring: NDArray[np.int64]) -> Iterator[bool]:
        for box in ndimage.find_objects(regions):
            yield (
                math.hypot(*ring[box].shape) > LONGEST_SHIP_M / self._pixel_m + WIDEST_ECHO * ring[box].mean()
            )


def _place(fix: OwnShip) -> complex:
    return complex(fix.north_m, fix.east_m)


def _from_centre(side: int) -> NDArray[np.float64]:
    """How far up, and how far right, each pixel of a square is."""
    return np.asarray((np.indices((side, side)) - (side - 1) / 2) * [[[-1]], [[1]]])
