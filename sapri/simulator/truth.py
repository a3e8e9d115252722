"""What is really there. Times are Unix seconds and bearings are true, as in the messages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sapri.simulator.ais import Identity, PositionReport, identify, is_due
from sapri.simulator.hulls import Hull
from sapri.simulator.motion import Path, bearing_of, direction
from sapri.simulator.scene import Radar, Scene
from sapri.simulator.terrain import Region
from stages.geometry import earth
from stages.messages import Flags, Integers, OwnShip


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
        elapsed_s = time_s - self.scene.start_s
        own, pose = self.own_path.at(elapsed_s).place, self.paths[index].at(elapsed_s)
        vessel = self.scene.vessels[index]
        return VesselState(
            identity=self.identities[index],
            type=vessel.type,
            length_m=vessel.length_m,
            north_m=float(pose.place.real),
            east_m=float(pose.place.imag),
            range_m=float(abs(pose.place - own)),
            bearing_deg=float(bearing_of(pose.place - own)),
            course_deg=float(pose.course_deg),
            speed_mps=float(pose.speed_mps),
            hidden=any(island.crosses(own, np.atleast_1d(pose.place))[0] for island in self.land),
        )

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
            candidates += distance < 1
            nearest[distance < least] = index
            least = np.minimum(least, distance)

        steps = np.linspace(-1, 1, 5)
        around = places + outward * (steps[:, None, None] * along_m + 1j * steps[:, None] * across_m)
        land, rain = np.zeros((2, len(places)), bool)
        for found, regions in ((land, self.land), (rain, self.showers)):
            for region in regions:
                found |= (region.depth_m(around) > 0).any(axis=(0, 1))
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
