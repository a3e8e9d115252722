"""The echo of a Coast, and the shadows of its hills."""

from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy import ndimage

from sapri.simulator.motion import Places
from sapri.simulator.scene import Coast, Radar, Scene
from sapri.simulator.terrain import Relief
from stages.messages import Flags, Floats, Singles

PER_DB = np.float32(np.log(10) / 10)
INLAND_DB = -20.0  # the median echo, over that of 10 square metres at the far end
SHORE_DB = 20.0  # more at the water's edge
SHORE_PULSES = 3.0  # the depth of that bright shore
PATCH_DB = 11.0  # r.m.s., from one building or tree to the next
DISTRICT_DB = 8.0  # and from town to marsh
GLINT_DB = 5.0  # r.m.s., of the part that changes with aspect and time
GLINT_DEG = 25.0  # the change of aspect in which that part goes through a cycle
GLINT_S = 90.0  # and the time
SHORE_M = 3.0  # the height of a quay or a beach
SLOPE_M = 1200.0  # from the shore to the full height of the hills
HILL_M = 90.0  # the grain of hills and districts
SHADOW_DB_PER_M = 2.0  # lost below the line of sight; diffraction keeps the edge soft
MOST_PIXELS = 400  # in the radar's range
ROAM = 0.25  # the share of the range that own ship may sail before the map is drawn again


class View(NamedTuple):
    echo: Singles  # before shadows
    passed: Singles  # the share of power that reaches each place


class Ground:
    """A map of heights and echo strengths around own ship. Its pixels are fixed to the ground."""

    def __init__(self, scene: Scene, coast: Coast, radar: Radar, ranges_m: Singles) -> None:
        self._coast, self._radar, self._ranges_m = coast, radar, ranges_m
        self._pixel_m = max(float(ranges_m[1] - ranges_m[0]), radar.range_m / MOST_PIXELS)
        self._half = int((ranges_m[-1] + 1.2 * ROAM * radar.range_m) / self._pixel_m) + 2
        self._relief = Relief(scene.random("ground"))
        self._draw(0j)

    def look(self, origins: Places, ahead: Places, elapsed_s: Floats) -> View | None:
        """Along each ray, unless none meets land."""
        if abs(origins[0] - self._centre) > ROAM * self._radar.range_m:
            self._draw(origins[0])
        start = ((origins - self._centre) / self._pixel_m + (self._half + 0.5) * (1 + 1j))[:, None]
        steps = self._ranges_m / self._pixel_m
        north, east = (
            (axis(start).astype(np.float32) + axis(ahead)[:, None].astype(np.float32) * steps).astype(
                np.int32
            )
            for axis in (np.real, np.imag)
        )
        pixels = north * (2 * self._half + 1) + east
        heights_m = self._heights_m.take(pixels, mode="clip")
        if not heights_m.any():
            return None

        level_db, first, second = (layer.take(pixels, mode="clip") for layer in self._layers_db)
        cycles = np.angle(ahead) * round(360 / GLINT_DEG) + 2 * np.pi * elapsed_s / GLINT_S
        level_db += first * np.cos(cycles, dtype=np.float32)[:, None]
        level_db += second * np.sin(cycles, dtype=np.float32)[:, None]
        elevations = (heights_m - self._radar.height_m) / self._ranges_m
        below_m = (np.maximum.accumulate(elevations, axis=1) - elevations) * self._ranges_m
        passed = np.exp(-PER_DB * np.minimum(SHADOW_DB_PER_M * below_m, 100))
        return View(np.exp(PER_DB * level_db) * (heights_m > 0), passed)

    def _draw(self, near: complex) -> None:
        pixel_m, half = self._pixel_m, self._half
        self._centre = complex(np.round(near / pixel_m)) * pixel_m
        # Land beyond the map's edge sets the heights within it.
        margin = int(min(SLOPE_M, self._radar.range_m / 4) / pixel_m) + 1
        ashore = self._rasterise(half + margin)
        inland = ndimage.distance_transform_edt(ashore) if not ashore.all() else np.full(ashore.shape, margin)
        inland = np.minimum(inland[margin:-margin, margin:-margin], margin).astype(np.float32).ravel()
        land = np.flatnonzero(inland)
        north, east = np.divmod(land, 2 * half + 1)
        places = self._centre + (north - half + 0.5 + 1j * (east - half + 0.5)) * pixel_m

        def relief(layer: int, grain_m: float) -> Singles:
            return self._relief.at(places + layer * (97 + 211j) * grain_m, grain_m)

        maps = np.zeros((4, len(inland)), np.float32)
        hills = np.maximum(1 + 0.7 * relief(0, HILL_M), 0)
        maps[0, land] = SHORE_M + self._coast.hills_m * hills * (inland[land] - 1) * pixel_m / SLOPE_M
        shore_db = SHORE_DB * np.exp(-(inland[land] - 1) * pixel_m / (SHORE_PULSES * self._radar.pulse_m))
        maps[1, land] = self._radar.snr_db + INLAND_DB + shore_db + PATCH_DB * relief(1, pixel_m)
        maps[1, land] += DISTRICT_DB * relief(4, HILL_M)
        maps[2:, land] = GLINT_DB * relief(2, pixel_m), GLINT_DB * relief(3, pixel_m)
        self._heights_m, self._layers_db = maps[0], maps[1:]

    def _rasterise(self, half: int) -> Flags:
        """North down the rows. A mole thinner than a pixel still marks those that it touches."""
        corner = np.array([self._centre.real, self._centre.imag]) - (half + 0.5) * self._pixel_m
        side = 2 * half + 1
        image = Image.new("1", (side, side))
        pen = ImageDraw.Draw(image)
        parts = shapely.get_parts(
            shapely.clip_by_rect(self._coast.land, *corner, *(corner + side * self._pixel_m))
        )
        polygons = [part for part in parts if isinstance(part, shapely.Polygon)]
        # An island in a lake is smaller than the land around the lake, and so is drawn after it.
        for polygon in sorted(polygons, key=lambda polygon: -polygon.envelope.area):
            for index, ring in enumerate(shapely.get_rings(polygon)):
                points = (shapely.get_coordinates(ring) - corner)[:, ::-1] / self._pixel_m
                pen.polygon(points.ravel().tolist(), fill=int(index == 0), outline=1)
        return np.asarray(image)
