"""What is simulated. Positions are in metres from where own ship starts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

Style = Literal["linear", "logarithmic", "thresholded"]
Track = tuple[tuple[float, float, float], ...]  # seconds from the start, north_m and east_m


@dataclass(frozen=True)
class Radar:
    spokes: int = 2048
    cells: int = 1024
    cell_m: float = 7.5
    rpm: float = 24.0
    beam_deg: float = 1.2  # half-power width of a point echo, in bearing
    pulse_m: float = 15.0  # and in range
    bits: Literal[4, 8] = 8
    style: Style = "linear"
    snr_db: float = 15.0  # of 10 square metres at the far end of the range
    saturation: int | None = None  # the value of a strong echo, if below full scale
    bang_cells: int = 0  # the ring that the transmitter leaves around own ship
    first_cell: float = 0.5  # the range of the first cell's middle, in cells
    bearing_error_deg: float = 0.0  # every echo is shown this far clockwise
    range_error_m: float = 0.0  # and this far out
    span_db: tuple[float, float] = (7.5, 18.0)  # over the noise, where thresholded video starts and saturates
    sea_control: float = 0.7  # the share of the mean sea clutter by which thresholded video raises both
    swept_gain_m: float | None = None  # within it, range does not weaken an echo; by default range_m / 4
    side_lobe_db: float | None = None  # the first side lobes against the main lobe, there and back
    own_rcs_m2: float = 0.0  # of own ship, who sends a near ship's echo out again to come back as multiples
    height_m: float = 10.0  # of the antenna, for the shadows of a Coast

    @property
    def range_m(self) -> float:
        return self.cells * self.cell_m

    @property
    def turn_s(self) -> float:
        return 60 / self.rpm

    @property
    def full_scale(self) -> int:
        return (1 << self.bits) - 1


@dataclass(frozen=True)
class Leg:
    """Come to a course, by the shorter way, and to a speed; hold them for the rest of the duration."""

    course_deg: float
    speed_mps: float
    duration_s: float
    turn_deg_s: float = 1.0
    acceleration_mps2: float = 0.1


@dataclass(frozen=True)
class Own:
    """How own ship moves. After the last leg she stands on, or sails the legs again if `repeat`."""

    course_deg: float = 0.0
    speed_mps: float = 0.0
    legs: tuple[Leg, ...] = ()
    repeat: bool = False
    compass_wander_deg: float = 0.0  # the r.m.s. error of the heading that she reports
    track: Track = ()  # two or more waypoints, in place of the legs; at rest she heads `course_deg`


@dataclass(frozen=True)
class Vessel:
    """A ship or a buoy. It moves as `Own` does."""

    type: str  # a key of SHIP_TYPES
    length_m: float
    north_m: float
    east_m: float
    course_deg: float = 0.0
    speed_mps: float = 0.0
    legs: tuple[Leg, ...] = ()
    repeat: bool = False
    name: str = ""
    transmits: bool = True  # AIS; a buoy never does
    rcs_m2: float | None = None  # by default from type and length
    fading: bool = True
    mmsi: int | None = None  # by default from its place in the scene
    ais_type: int | None = None  # the code that it sends, if not its type's
    track: Track = ()  # she is there only from its first waypoint to its last


@dataclass(frozen=True)
class Land:
    """A ragged island that lies within `radius_m` of its centre. A large one is a coast."""

    north_m: float
    east_m: float
    radius_m: float


@dataclass(frozen=True)
class Coast:
    """Land of any outline, with hills that cast shadows and an echo that breaks into patches."""

    land: shapely.Geometry  # polygons, whose corners are (north_m, east_m)
    hills_m: float = 30.0  # the mean height well inland


@dataclass(frozen=True)
class Shower:
    north_m: float
    east_m: float
    radius_m: float
    level_db: float = 12.0  # over the noise, at its heart
    course_deg: float = 0.0
    speed_mps: float = 0.0


@dataclass(frozen=True)
class Weather:
    sea_db: float | None = None  # sea clutter over the noise, close to the ship
    sea_reach_m: float = 800.0  # where it has halved; beyond, it falls with the cube of range
    sea_shape: float = 2.0  # of the K distribution; lower is spikier
    wind_from_deg: float = 240.0
    showers: tuple[Shower, ...] = ()
    interference: float = 0.0  # the share of spokes that another radar's pulse hits
    sea_spikes: float = 0.0  # breaking waves at any moment, within twice `sea_reach_m`
    sea_spike_s: float = 4.0  # how long one lasts, on average


@dataclass(frozen=True)
class Scene:
    vessels: tuple[Vessel, ...] = ()
    own: Own = Own()
    land: tuple[Land, ...] = ()
    weather: Weather = Weather()
    lat: float = 43.0
    lon: float = 7.0
    start_s: float = 1_750_000_000.0  # Unix time
    seed: int = 0
    coast: Coast | None = None

    def random(self, purpose: str, index: int = 0) -> np.random.Generator:
        """A stream for one purpose, so that adding a thing to a scene changes no other."""
        return np.random.default_rng([self.seed, index, *purpose.encode()])
