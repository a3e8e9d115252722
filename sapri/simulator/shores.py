"""Made-up land. Own ship starts at 0 and heads along the real axis; starboard is imaginary."""

import numpy as np
import shapely

from sapri.simulator.motion import Places, direction
from sapri.simulator.terrain import corners
from stages.messages import Floats

POINTS = 512
EXTENT = 4.0  # times the radar's range, so that no end of a coast is seen


def coast(rng: np.random.Generator, range_m: float, abeam_m: float, bays_m: float) -> shapely.Geometry:
    """Land that lies no nearer than `abeam_m`, which is negative to port."""
    side = np.sign(abeam_m)
    along_m = EXTENT * range_m * np.linspace(-1, 1, 2 * POINTS)
    bays = _ragged(rng, len(along_m), 6)
    bays = np.abs(bays - bays[np.abs(along_m) < range_m / 2].min())
    edge = along_m + 1j * (abeam_m + side * bays_m * bays)
    return _polygon(np.append(edge, EXTENT * range_m * (np.array([1, -1]) + 2j * side)))


def island(rng: np.random.Generator, centre: complex, radius_m: float) -> shapely.Geometry:
    around = direction(np.linspace(0, 360, POINTS // 4, endpoint=False))
    return _polygon(centre + radius_m * (1 - 0.6 * _ragged(rng, len(around), 2)) * around)


def harbour(rng: np.random.Generator, range_m: float, size_m: float) -> shapely.Geometry:
    """A basin ahead with piers along its quays, behind two moles with a gap on own ship's track."""
    mouth_m, head_m = size_m * rng.uniform(-0.5, 0.3), size_m * rng.uniform(1.6, 2.2)
    port_m, starboard_m = size_m * rng.uniform(0.5, 0.9, 2) * (-1, 1)
    shore = coast(rng, range_m, mouth_m + 0.4 * size_m + 2 * range_m, 0.15 * range_m)
    shore = shapely.transform(shore, lambda points: points[:, ::-1] - (2 * range_m, 0))
    quays = shapely.box(
        mouth_m + 0.4 * size_m, port_m - 0.3 * size_m, head_m + size_m, starboard_m + 0.3 * size_m
    )
    parts = [
        shapely.union(shore, quays).difference(shapely.box(-EXTENT * range_m, port_m, head_m, starboard_m))
    ]
    for quay_m in port_m, starboard_m:
        gap_m = np.sign(quay_m) * max(120, 0.15 * size_m)
        mole = [
            (mouth_m + 0.5 * size_m, quay_m),
            (mouth_m, 0.8 * quay_m),
            (mouth_m - 0.1 * size_m * rng.random(), gap_m),
        ]
        parts.append(shapely.LineString(mole).buffer(rng.uniform(4, 10)))
        for along_m in np.linspace(mouth_m + 0.7 * size_m, head_m - 0.2 * size_m, rng.integers(2, 6)):
            pier = [(along_m, quay_m), (along_m, quay_m * rng.uniform(0.5, 0.8))]
            parts.append(shapely.LineString(pier).buffer(rng.uniform(3, 25), cap_style="square"))
    return shapely.union_all(parts)


def _ragged(rng: np.random.Generator, points: int, largest: int) -> Floats:
    """A closed fractal line from 0 to 1, whose largest bends come `largest` times."""
    waves = np.arange(points // 2 + 1)
    line = np.fft.irfft(np.hypot(waves, largest) ** -1.6 * np.exp(2j * np.pi * rng.random(len(waves))))
    return np.asarray((line - line.min()) / np.ptp(line))


def _polygon(places: Places) -> shapely.Geometry:
    return shapely.Polygon(corners(places))
