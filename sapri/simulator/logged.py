"""Scenes of real waters: traffic from an AIS log, and land from a GeoJSON file."""

from dataclasses import replace
from os import PathLike
from pathlib import Path as File

import numpy as np
import shapely
from scipy import ndimage

from pipeline.errors import InputError
from sapri.simulator.ais_log import iso_time, read_log
from sapri.simulator.motion import AT_REST_MPS, Path, Places, direction
from sapri.simulator.particulars import logged_vessel
from sapri.simulator.scene import Coast, Own, Radar, Scene, Track
from sapri.simulator.terrain import corners
from sapri.simulator.waters import made_up_weather, site_scene, with_open_view
from stages.geometry import DEGREE_M, earth
from stages.messages import Floats
from stages.segmentation.coastline import Coastline
from stages.tables import is_number

LatLon = tuple[float, float]

LEAD_IN_S = 60.0  # by then all who are under way have reported
SILENCE_S = 360.0  # a vessel at rest is there for so long before her first report and after her last
FASTEST_MPS = 40.0
STEP_S, STEP_M, LONGEST_STEP_S = 10.0, 25.0, 180.0  # closer reports would show their own errors as motion
COMPASS_WANDER_DEG = 1.0


def real_scene(
    radar: Radar,
    traffic: str | PathLike[str] | None = None,
    land: str | PathLike[str] | None = None,
    *,
    own: int | None = None,
    at: LatLon | None = None,
    start: float | str | None = None,
    seed: int = 0,
) -> Scene:
    """The radar is aboard the vessel whose MMSI is `own`, or on a site `at` a latitude and longitude.

    By default it is aboard the vessel under way nearest to the middle of the traffic. `start` is in
    seconds from the first report (own ship's, if given), or an ISO time.
    Without a log the traffic is made up.
    """
    if own is not None and at is not None:
        raise InputError("give own ship or the place of a site, not both")
    if at is not None and not (abs(at[0]) < 89 and abs(at[1]) <= 180):
        raise InputError(f"{at[0]}, {at[1]} is not a latitude below 89 and a longitude, in degrees")
    if traffic is None:
        if at is None or own is not None or start is not None:
            raise InputError("without an AIS log, give the place of a site, and neither own ship nor a start")
        coast = None if land is None else _read_coast(File(land), at, radar.range_m)
        return replace(site_scene(radar, seed, coast), lat=at[0], lon=at[1])

    log = read_log(File(traffic))
    reports = {mmsi: _clean(np.reshape(vessel.reports, (-1, 3))) for mmsi, vessel in log.items()}
    start_s = _start_s(
        File(traffic), start, reports[own] if own in reports else np.vstack([*reports.values()])
    )
    ship = Own()
    if at is None:
        own, at = _aboard(File(traffic), reports, own, start_s)
        ship = Own(
            log[own].heading_deg or 0,
            compass_wander_deg=COMPASS_WANDER_DEG,
            track=_track(reports.pop(own), at, start_s),
        )
    reach_m = radar.range_m + max((np.hypot(north, east) for _, north, east in ship.track), default=0)
    tracks = {
        mmsi: _track(rows, at, start_s)
        for mmsi, rows in sorted(reports.items())
        if rows[-1, 0] > start_s - SILENCE_S
    }
    vessels = tuple(
        logged_vessel(mmsi, log[mmsi], track, np.random.default_rng([seed, mmsi]))
        for mmsi, track in tracks.items()
        if np.hypot(*np.transpose(track)[1:]).min() < 2 * reach_m
    )
    coast = None if land is None else _read_coast(File(land), at, reach_m)
    if coast and not ship.track:
        coast = with_open_view(coast)
    weather = made_up_weather(np.random.default_rng([seed, *b"weather"]), radar)
    return Scene(vessels, ship, (), weather, *at, start_s, seed, coast)


def _read_coast(path: File, at: LatLon, reach_m: float) -> Coast:
    land = Coastline(path).around(*at, 1.5 * reach_m / DEGREE_M)
    land = shapely.transform(land, lambda points: corners(_places(at, points[:, 1], points[:, 0])))
    polygons = [
        part for part in shapely.get_parts(shapely.get_parts(land)) if isinstance(part, shapely.Polygon)
    ]
    if not polygons:
        raise InputError(f"{path}: has no land within the radar's reach of {at[0]:.4f}, {at[1]:.4f}")
    return Coast(shapely.union_all(shapely.make_valid(polygons)))


def _places(origin: LatLon, lat: Floats, lon: Floats) -> Places:
    """The inverse of `Truth.lat_lon`."""
    bearing_deg, _, range_m = earth().inv(
        [origin[1]] * len(lat), [origin[0]] * len(lat), lon.tolist(), lat.tolist()
    )
    return np.asarray(np.array(range_m) * direction(bearing_deg))


def _clean(reports: Floats) -> Floats:
    """Time, latitude and longitude, in order, without outliers and reports that say nothing new."""
    reports = reports[np.unique(reports[:, 0], return_index=True)[1]]
    times_s, places = reports[:, 0], _places(tuple(np.median(reports[:, 1:], axis=0)), *reports[:, 1:].T)
    usual = ndimage.median_filter(corners(places), (5, 1), mode="mirror") @ np.array([1, 1j])
    window_s = ndimage.maximum_filter1d(times_s, 5) - ndimage.minimum_filter1d(times_s, 5)
    sound = np.flatnonzero(np.abs(places - usual) <= FASTEST_MPS * (window_s + STEP_S)).tolist() or [0]
    kept = sound[:1]
    for index in sound[1:]:
        gap_s, gap_m = times_s[index] - times_s[kept[-1]], abs(places[index] - places[kept[-1]])
        if gap_s >= LONGEST_STEP_S or (gap_s >= STEP_S and (gap_m >= STEP_M or index == sound[-1])):
            kept.append(index)
    return reports[kept]


def _start_s(path: File, start: float | str | None, reports: Floats) -> float:
    first_s, last_s = float(reports[:, 0].min()), float(reports[:, 0].max())
    if start is None:
        return float(round(min(first_s + LEAD_IN_S, (first_s + last_s) / 2)))
    try:
        start_s = (
            iso_time(start) if isinstance(start, str) and not is_number(start) else first_s + float(start)
        )
    except ValueError:
        raise InputError(
            f"the start must be seconds, or a time such as 2016-01-31T13:05:00Z, not {start!r}"
        ) from None
    if not first_s - 1 <= start_s <= last_s:
        first, last = (np.datetime64(int(time_s), "s") for time_s in (first_s, last_s))
        raise InputError(
            f"{path}: the start {start} is outside the reports, which run from {first}Z to {last}Z"
        )
    return float(round(start_s))


def _aboard(path: File, reports: dict[int, Floats], own: int | None, start_s: float) -> tuple[int, LatLon]:
    """Own ship's MMSI, and where she is at the start."""
    if own is not None and own not in reports:
        raise InputError(f"{path}: has no position of a vessel with MMSI {own}")
    lat, lon = np.median([rows[0, 1:] for rows in reports.values()], axis=0).tolist()
    if own is None:

        def rank(mmsi: int) -> tuple[bool, bool, float, int]:
            way = Path(Own(track=_track(reports[mmsi], (lat, lon), start_s)))
            places, _, speeds_mps = way.at([0, 150, 300])
            return not way.present([0, 150, 300]).all(), speeds_mps.min() < 1, abs(places[0]), mmsi

        own = min(reports, key=rank)
    lat, lon = reports[own][np.abs(reports[own][:, 0] - start_s).argmin(), 1:].tolist()
    place = complex(Path(Own(track=_track(reports[own], (lat, lon), start_s))).at(0).place)
    lon, lat, _ = earth().fwd(lon, lat, float(np.angle(place, deg=True)), abs(place))
    return own, (lat, lon)


def _track(reports: Floats, origin: LatLon, start_s: float) -> Track:
    times_s, places = reports[:, 0] - start_s, _places(origin, reports[:, 1], reports[:, 2])
    track = np.column_stack([times_s, corners(places)]).tolist()
    at_rest = (np.abs(np.diff(places)) < AT_REST_MPS * np.diff(times_s)).tolist() or [True]
    before = [[times_s[0] - SILENCE_S, *track[0][1:]]] * at_rest[0]
    after = [[times_s[-1] + SILENCE_S, *track[-1][1:]]] * at_rest[-1]
    return tuple((time_s, north_m, east_m) for time_s, north_m, east_m in before + track + after)
