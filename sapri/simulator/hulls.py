"""Ships as the radar sees them: point scatterers on the plating and on the structures of the deck."""

from typing import NamedTuple

import numpy as np

from sapri.simulator.motion import Places
from sapri.simulator.scene import Vessel
from stages.messages import Floats

SIDE_POINTS = 40  # on a ship of up to SMALL_M; longer ones have more in proportion
DECK_POINTS = 100
SMALL_M = 100.0
FADING_TONES = 8
SHADOW_FLOOR = 0.08  # what diffraction and masts leave of a hidden scatterer


class Structure(NamedTuple):
    """A box on deck, or a row of them."""

    aft: float  # as a share of the length, from the stern
    fore: float
    width: float  # as a share of the breadth
    height: float  # only the order matters
    echo: float  # beside the plating's 1
    boxes: int = 1
    fill: float = 1.0  # how much of a row is box


class ShipType(NamedTuple):
    ais_code: int
    lengths_m: tuple[float, float]
    top_speed_mps: float
    slenderness: float  # length over breadth
    bow: float  # the share of the length that tapers
    brightness: float  # cross-section over length squared
    structures: tuple[Structure, ...]


_S = Structure
SHIP_TYPES = {
    "container": ShipType(
        71, (130, 350), 11, 7.2, 0.25, 0.35, (_S(0.03, 0.88, 0.95, 2, 5, 9, 0.6), _S(0.24, 0.28, 1, 3, 1))
    ),
    "tanker": ShipType(
        80, (100, 330), 8, 5.6, 0.10, 0.2,
        (_S(0.04, 0.15, 0.8, 3, 2.5), _S(0.5, 0.54, 0.9, 1, 0.7), _S(0.18, 0.92, 0.08, 0.5, 0.2)),
    ),
    "bulk": ShipType(
        70, (100, 290), 7, 6.3, 0.12, 0.22, (_S(0.04, 0.13, 0.8, 3, 1.6), _S(0.2, 0.92, 0.2, 2, 3, 4, 0.15))
    ),
    "ferry": ShipType(
        60, (50, 210), 11, 5.2, 0.22, 0.5, (_S(0.02, 0.8, 0.95, 2, 4), _S(0.74, 0.8, 1.1, 3, 1.5))
    ),
    "tug": ShipType(52, (18, 40), 6, 2.8, 0.3, 0.3, (_S(0.5, 0.75, 0.6, 3, 4), _S(0.36, 0.44, 0.4, 1, 0.6))),
    "fishing": ShipType(
        30, (10, 50), 5, 3.7, 0.35, 0.22, (_S(0.62, 0.8, 0.7, 2, 1.6), _S(0.02, 0.1, 1.1, 3, 2))
    ),
    "yacht": ShipType(
        36, (5, 24), 4, 3.3, 0.55, 0.09, (_S(0.54, 0.58, 0.1, 3, 3), _S(0.15, 0.5, 0.5, 1, 0.5))
    ),
    "patrol": ShipType(
        55, (20, 90), 13, 6.8, 0.45, 0.15, (_S(0.36, 0.62, 0.7, 2, 4), _S(0.76, 0.8, 0.3, 1, 0.8))
    ),
    "buoy": ShipType(0, (1.5, 4), 0, 1, 0, 2.0, ()),
}  # fmt: skip


class Hull:
    """One individual of a type. Its places are ahead + i starboard, in metres from amidships."""

    def __init__(self, vessel: Vessel, rng: np.random.Generator) -> None:
        kind = SHIP_TYPES[vessel.type]
        self.length_m = vessel.length_m
        self.breadth_m = vessel.length_m / kind.slenderness * rng.uniform(0.92, 1.08)
        usual_m2 = kind.brightness * vessel.length_m**2 * rng.lognormal(0, 0.35)
        self.rcs_m2 = usual_m2 if vessel.rcs_m2 is None else vessel.rcs_m2
        self.points: Places = np.zeros(1, complex)
        self._is_point = not kind.structures
        self._detail = max(1, vessel.length_m / SMALL_M)
        self._side_points = round(SIDE_POINTS * self._detail)
        if not self._is_point:
            plating = self._lay_plating(kind.bow * rng.uniform(0.85, 1.15))
            self._build_deck(kind.structures, rng)
            self.points = np.concatenate([plating, self._deck])
            self._gains = rng.lognormal(-0.18, 0.6, len(self.points))
        self._fades = vessel.fading
        self._tones_hz = rng.normal(0, 0.4, (len(self.points), FADING_TONES))
        self._phases = rng.random(self._tones_hz.shape)

    def cross_sections(self, towards_radar: complex, elapsed_s: float) -> Floats:
        """Of each point, in square metres, seen from a direction in the hull's own frame."""
        shares = np.ones(1)
        if not self._is_point:
            facing = np.maximum((self._normals / towards_radar).real, 0)
            plating = (SHADOW_FLOOR + facing + 3 * facing**40) / self._side_points  # a flash when square on
            shares = np.concatenate([plating, self._echoes * self._exposure(towards_radar)])
            shares *= self._gains / (1 + self._echoes.sum() / 2)
        if self._fades:  # a sum of tones: nearly Rayleigh, and a smooth function of time
            tones = np.exp(2j * np.pi * (self._tones_hz * elapsed_s + self._phases))
            shares *= 0.3 + 0.7 * np.abs(tones.sum(axis=1)) ** 2 / FADING_TONES
        return self.rcs_m2 * shares

    def _lay_plating(self, bow: float) -> Places:
        along = np.linspace(0, 1, self._side_points)
        taper = np.clip((along - 1 + bow) / bow, 0, 1)
        side = (along - 0.5) * self.length_m + 0.5j * self.breadth_m * (1 - taper**2)
        stern = -self.length_m / 2 + 1j * self.breadth_m * np.linspace(-0.4, 0.4, 5)
        outward = 1j * np.gradient(side) / np.abs(np.gradient(side))
        self._normals = np.concatenate([outward, outward.conj(), np.full(len(stern), -1)])
        return np.concatenate([side, side.conj(), stern])

    def _build_deck(self, structures: tuple[Structure, ...], rng: np.random.Generator) -> None:
        boxes = []
        for part in structures:
            count = part.boxes + int(rng.integers(-1, 2)) * (part.boxes > 1)
            pitch = (part.fore - part.aft) / count
            first = part.aft + pitch / 2 - 0.5 + rng.uniform(-0.015, 0.015)
            echo = part.echo * rng.lognormal(0, 0.25) / count
            boxes += [
                (first + pitch * index, pitch * part.fill / 2, part.width / 2, part.height, echo)
                for index in range(count)
            ]
        middles, half_lengths, half_widths, self._tops, echoes = np.array(boxes).T
        self._middles = middles * self.length_m
        self._halves = half_lengths * self.length_m + 1j * half_widths * self.breadth_m
        box = np.arange(round(DECK_POINTS * self._detail)) % len(boxes)
        along, across, up = rng.uniform(-1, 1, (3, len(box)))
        self._deck = (
            self._middles[box] + along * self._halves[box].real + 1j * across * self._halves[box].imag
        )
        self._heights = self._tops[box] * (0.85 + 0.3 * up)
        self._echoes = (echoes / np.bincount(box))[box]

    def _exposure(self, towards_radar: complex) -> Floats:
        """How much of each deck point shows, from the way that its ray runs through taller boxes."""
        offsets = self._middles - self._deck[:, None]
        enter, leave = np.zeros(offsets.shape), np.full(offsets.shape, np.inf)
        for axis in (np.real, np.imag):
            slope = float(axis(towards_radar)) or 1e-9
            middle, half = axis(offsets) / slope, axis(self._halves) / abs(slope)
            enter, leave = np.maximum(enter, middle - half), np.minimum(leave, middle + half)
        inside_m = (np.maximum(leave - enter, 0) * (self._tops > self._heights[:, None])).sum(axis=1)
        return np.asarray(np.maximum(np.exp(-2 * inside_m / self.breadth_m), SHADOW_FLOOR))
