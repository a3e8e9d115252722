"""What is really there. Times are Unix seconds and bearings are true, as in the messages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sapri.simulator.ais import Identity, PositionReport, identify, is_due
from sapri.simulator.hulls import Hull
from sapri.simulator.motion import Path, Places, bearing_of, direction
from sapri.simulator.scene import Radar, Scene
from sapri.simulator.terrain import Polygons, Region
from stages.geometry import earth
from stages.messages import Flags, Floats, Integers, OwnShip

WANDER_TONES = 3  # so the compass is never wrong by more than 2.45 times its r.m.s. error
WANDER_PERIODS_S = (25.0, 150.0)


@dataclass(frozen=True)
class VesselState:
    identity: Identity
    type: str
    length_m: float
    north_m: float
    east_m: float
    range_m: float
    bearing_deg: float
    course_deg: float
    speed_mps: float
    hidden: bool  # land lies between own ship and the vessel
    lat: float
    lon: float


@dataclass(frozen=True)
class Causes:
    """What lies under plots, a row each."""

    kind: NDArray[np.str_]  # the first that applies of "vessel", "buoy", "land", "rain" and "nothing"
    vessel: Integers  # index into the scene's vessels, buoys included, or -1
    mixed: Flags  # a vessel or buoy shares the place with another, or with land


class Truth:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.own_path = Path(scene.own)
        self.paths = [Path(vessel, complex(vessel.north_m, vessel.east_m)) for vessel in scene.vessels]
        self.hulls = [Hull(vessel, scene.random("hull", index)) for index, vessel in enumerate(scene.vessels)]
        self.identities = [
            identify(vessel, index, self.hulls[index].breadth_m) for index, vessel in enumerate(scene.vessels)
        ]
        self.land = [Region(land, scene.random("land", index)) for index, land in enumerate(scene.land)]
        self.showers = [
            Region(shower, scene.random("rain", index)) for index, shower in enumerate(scene.weather.showers)
        ]
        self._shores: list[Region | Polygons] = [
            *self.land,
            *([Polygons(scene.coast.land)] if scene.coast else []),
        ]
        compass, (shortest, longest) = scene.random("compass"), np.log(WANDER_PERIODS_S)
        self._wander_hz = 1 / np.exp(compass.uniform(shortest, longest, WANDER_TONES))
        self._wander_phases = compass.random(WANDER_TONES)

    def compass_deg(self, elapsed_s: ArrayLike) -> Floats:
        """The heading that own ship reports, so long after the start."""
        tones = np.sin(2 * np.pi * (np.multiply.outer(elapsed_s, self._wander_hz) + self._wander_phases))
        error_deg = self.scene.own.compass_wander_deg * np.sqrt(2 / WANDER_TONES) * tones.sum(axis=-1)
        return np.asarray((self.own_path.at(elapsed_s).course_deg + error_deg) % 360)

    def own_ship(self, time_s: float) -> OwnShip:
        pose = self.own_path.at(time_s - self.scene.start_s)
        place = complex(pose.place)
        return OwnShip(
            time_s,
            place.real,
            place.imag,
            *self.lat_lon(place),
            float(pose.course_deg),
            float(pose.speed_mps),
        )

    def at(self, time_s: float) -> list[VesselState]:
        """Every vessel and buoy, in the scene's order."""
        return [self.state(index, time_s) for index in range(len(self.paths))]

    def state(self, index: int, time_s: float) -> VesselState:
        return self.states(index, np.array([time_s]))[0]

    def states(self, index: int, times_s: Floats) -> list[VesselState]:
        elapsed_s = times_s - self.scene.start_s
        own = self.own_path.at(elapsed_s).place
        place, course_deg, speed_mps = self.paths[index].at(elapsed_s)
        vessel, offset = self.scene.vessels[index], place - own
        columns = place.real, place.imag, abs(offset), bearing_of(offset), course_deg, speed_mps
        rows = zip(*(column.tolist() for column in (*columns, self.hides(own, place))), strict=True)
        who = self.identities[index], vessel.type, vessel.length_m
        return [VesselState(*who, *(row + self.lat_lon(complex(*row[:2])))) for row in rows]

    def hides(self, own: Places, places: Places) -> Flags:
        """Whether land lies between each pair of places."""
        hidden = np.zeros(len(places), bool)
        for shore in self._shores:
            hidden |= shore.crosses(own, places)
        return hidden

    def under(self, radar: Radar, time_s: ArrayLike, range_m: ArrayLike, bearing_deg: ArrayLike) -> Causes:
        """What lies within about a pulse length and a beam width of each plot."""
        elapsed_s, ranges_m = np.atleast_1d(time_s) - self.scene.start_s, np.atleast_1d(range_m)
        outward = direction(np.atleast_1d(bearing_deg))
        places = self.own_path.at(elapsed_s).place + ranges_m * outward
        along_m = radar.pulse_m + radar.cell_m
        across_m = ranges_m * np.radians(radar.beam_deg) + radar.cell_m

        nearest, least = np.full(len(places), -1), np.ones(len(places))
        candidates = np.zeros(len(places), int)
        for index, (path, hull) in enumerate(zip(self.paths, self.hulls, strict=True)):
            pose = path.at(elapsed_s)
            keel = np.linspace(-0.5, 0.5, 11)[:, None] * hull.length_m * direction(pose.course_deg)
            miss = (pose.place + keel - places) / outward
            slack_m = 0.6 * hull.breadth_m
            distance = np.hypot(miss.real / (along_m + slack_m), miss.imag / (across_m + slack_m)).min(axis=0)
            distance[~path.present(elapsed_s)] = np.inf
            candidates += distance < 1
            nearest[distance < least] = index
            least = np.minimum(least, distance)

        steps = np.linspace(-1, 1, 5)
        around = places + outward * (steps[:, None, None] * along_m + 1j * steps[:, None] * across_m)
        land, rain = np.zeros((2, len(places)), bool)
        for found, regions in ((land, self._shores), (rain, self.showers)):
            for region in regions:
                found |= region.covers(around, elapsed_s).any(axis=(0, 1))
        buoys = [index for index, vessel in enumerate(self.scene.vessels) if vessel.type == "buoy"]
        kind = np.select(
            [np.isin(nearest, buoys), nearest >= 0, land, rain], ["buoy", "vessel", "land", "rain"], "nothing"
        )
        return Causes(kind, nearest, candidates + land > 1)

    def position_reports(self, from_s: float, until_s: float) -> list[PositionReport]:
        """The AIS reports that are due from one time up to, but not at, another; in time order."""
        start_s = self.scene.start_s
        seconds = np.arange(np.ceil(from_s - start_s), np.ceil(until_s - start_s), dtype=float)
        reports = []
        for identity, path in zip(self.identities, self.paths, strict=True):
            for second in seconds[is_due(identity, path, seconds)].tolist():
                place, course_deg, speed_mps = path.at(second)
                lat, lon = self.lat_lon(complex(place))
                reports.append(
                    PositionReport(start_s + second, identity, lat, lon, float(course_deg), float(speed_mps))
                )
        return sorted(reports, key=lambda report: report.time_s)

    def lat_lon(self, place: complex) -> tuple[float, float]:
        lon, lat, _ = earth().fwd(
            self.scene.lon, self.scene.lat, float(np.angle(place, deg=True)), abs(place)
        )
        return lat, lon
