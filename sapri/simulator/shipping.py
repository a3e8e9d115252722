"""Made-up traffic in which nobody runs aground or collides."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import shapely

from sapri.simulator.hulls import SHIP_TYPES
from sapri.simulator.motion import Path, Places, direction
from sapri.simulator.scenarios import log_uniform
from sapri.simulator.scene import Leg, Own, Radar, Vessel
from sapri.simulator.terrain import corners

CLEAR_FOR_S = 330.0
TIMES_S = np.arange(0, CLEAR_FOR_S + 1, 2)
OWN_ROOM_M = 50.0
ROOM_M = 15.0  # around every hull
TRIES = 40
LARGE = ("container", "tanker", "bulk")
SMALL = ("yacht", "yacht", "fishing", "fishing", "tug", "patrol")
ANY = (*LARGE, "ferry", *SMALL)
SILENT = 0.4  # the share of yachts and fishing boats without AIS


class Shipping:
    """Each method but `add` proposes one vessel."""

    def __init__(self, rng: np.random.Generator, radar: Radar, own: Own, land: shapely.Geometry) -> None:
        self._rng, self._radar, self._land = rng, radar, land
        self._own = Path(own).at(TIMES_S)
        self._taken: list[tuple[Places, float]] = [(self._own.place, OWN_ROOM_M)]
        self.vessels: list[Vessel] = []
        shapely.prepare(land)
        shore = shapely.get_coordinates(shapely.segmentize(land, radar.range_m / 50)) @ np.array([1, 1j])
        self._shore = shore[np.abs(shore - self._own.place.mean()) < 0.7 * radar.range_m]

    def add(self, count: int, propose: Callable[[], Vessel]) -> None:
        """So many, or fewer where there is no room."""
        for _ in range(count):
            any(self.admit(propose()) for _ in range(TRIES))

    def admit(self, vessel: Vessel) -> bool:
        track = Path(vessel, complex(vessel.north_m, vessel.east_m)).at(TIMES_S).place
        room_m = vessel.length_m / 2 + ROOM_M
        if any(np.abs(track - other).min() < room_m + other_m for other, other_m in self._taken):
            return False
        line = shapely.LineString(corners(track)) if vessel.speed_mps else shapely.Point(corners(track[0]))
        if shapely.dwithin(self._land, line, room_m):
            return False
        self._taken.append((track, room_m))
        self.vessels.append(vessel)
        return True

    def under_way(self) -> Vessel:
        rng = self._rng
        vessel = self._sailing(ANY, self._anywhere(), rng.uniform(0, 360))
        if rng.random() < 0.35:
            turn_deg, rate = rng.choice([-1, 1]) * rng.uniform(25, 120), min(6, 120 / vessel.length_m)
            stand_on = Leg(vessel.course_deg, vessel.speed_mps, rng.uniform(30, 200))
            speed_mps = vessel.speed_mps * rng.uniform(0.7, 1)
            return replace(vessel, legs=(stand_on, Leg(vessel.course_deg + turn_deg, speed_mps, 300, rate)))
        return vessel

    def in_fairway(self, course_deg: float, half_width_m: float) -> Vessel:
        """On her own side of a fairway whose starboard side own ship keeps."""
        rng = self._rng
        against = rng.random() < 0.6
        across_m = half_width_m * (rng.uniform(-1.4, -0.7) if against else rng.uniform(-0.3, 0.4))
        place = complex(self._radar.range_m * rng.uniform(-0.7, 1), across_m) * direction(course_deg)
        return self._sailing(ANY, complex(place), course_deg + 180 * against)

    def passing_close(self) -> Vessel:
        """A large ship whose closest approach is 250 to 800 m, some way into the scene."""
        rng = self._rng
        step = rng.integers(len(TIMES_S) // 4, 2 * len(TIMES_S) // 3)
        own_deg = float(self._own.course_deg[step])
        vessel = self._sailing(LARGE, 0j, own_deg + rng.choice([180, rng.uniform(0, 360)]))
        velocity = vessel.speed_mps * direction(vessel.course_deg)
        relative = velocity - self._own.speed_mps[step] * direction(own_deg)
        abeam = rng.choice([-1j, 1j]) * relative / abs(relative) * rng.uniform(250, 800)
        start = complex(self._own.place[step] + abeam - velocity * TIMES_S[step])
        return replace(vessel, north_m=start.real, east_m=start.imag)

    def inshore(self) -> Vessel:
        """A boat that runs along the shore, lies off it, or a buoy there."""
        rng = self._rng
        if not self._shore.size:
            return self.under_way()
        place = rng.choice(self._shore) + (40 + self._radar.pulse_m * rng.uniform(1, 4)) * direction(
            rng.uniform(0, 360)
        )
        kind = rng.random()
        if kind < 0.4:
            return self._vessel(SMALL if kind < 0.25 else ("buoy",), complex(place), rng.uniform(0, 360))
        nearest = self._shore[np.abs(self._shore - place).argmin()]
        course_deg = np.angle(nearest - place, deg=True) + rng.choice([-90, 90]) + rng.normal(0, 10)
        vessel = self._sailing(SMALL, complex(place), course_deg)
        return replace(vessel, speed_mps=min(vessel.speed_mps, rng.uniform(1.5, 4)))

    def at_anchor(self, course_deg: float) -> Vessel:
        return self._vessel(ANY, self._anywhere(), course_deg + self._rng.normal(0, 15))

    def buoy(self, place: complex | None = None) -> Vessel:
        return self._vessel(("buoy",), self._anywhere() if place is None else place, 0)

    def _anywhere(self) -> complex:
        offset = self._radar.range_m * self._rng.uniform(0.05, 0.9) * direction(self._rng.uniform(0, 360))
        return complex(self._own.place.mean() + offset)

    def _sailing(self, types: tuple[str, ...], place: complex, course_deg: float) -> Vessel:
        vessel = self._vessel(types, place, course_deg)
        return replace(vessel, speed_mps=SHIP_TYPES[vessel.type].top_speed_mps * self._rng.uniform(0.4, 1))

    def _vessel(self, types: tuple[str, ...], place: complex, course_deg: float) -> Vessel:
        rng = self._rng
        name = types[rng.integers(len(types))]
        length_m = log_uniform(rng, *SHIP_TYPES[name].lengths_m)
        silent = name in ("yacht", "fishing") and rng.random() < SILENT
        return Vessel(name, length_m, place.real, place.imag, float(course_deg) % 360, transmits=not silent)
