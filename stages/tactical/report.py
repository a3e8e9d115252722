"""Tracks as the bridge wants them: range, bearing, course, speed and closest approach."""

import math

import numpy as np

from stages.compiled import compiled
from stages.geometry import earth
from stages.messages import UNKNOWN, Floats, Targets
from stages.navigation import Motion
from stages.tactical import headway, models
from stages.tactical.beam import own_position
from stages.tactical.reference import Reference
from stages.tactical.tables import STILL_MPS, UNDECIDED, Table


def report(tracks: Table, reference: Reference, classes: tuple[str, ...]) -> Targets:
    """Each track as it stands at its `due_s`."""
    own, count = reference.own, len(tracks)
    columns = _describe(tracks, own, reference.grounded, reference.north_up)
    range_m, bearing, north, east, course, speed, relative_course, relative_speed, cpa, tcpa = columns[:10]
    # As lists, because pyproj takes an array of one element for a scalar, which numpy warns of.
    lon, lat, _ = earth().fwd([own.lon] * count, [own.lat] * count, *columns[10:].tolist())
    names = (*classes, UNKNOWN)
    return Targets(
        time_s=tracks["due_s"].copy(),
        id=tracks["id"].copy(),
        status=tracks["status"].copy(),
        range_m=range_m,
        bearing_deg=bearing,
        true_bearing=reference.north_up,
        north_m=north,
        east_m=east,
        lat=np.array(lat),
        lon=np.array(lon),
        course_deg=course,
        speed_mps=speed,
        relative_course_deg=relative_course,
        relative_speed_mps=relative_speed,
        cpa_m=cpa,
        tcpa_s=tcpa,
        label=tuple(names[label] for label in tracks["label"].tolist()),
        confidence=tracks["confidence"].copy(),
        length_m=tracks["length_m"].copy(),
        manual=tracks["manual"].copy(),
        coasting=tracks["misses"] + tracks["hidden"] > 0,
        has_track=np.ones(count, bool),
        mmsi=np.zeros(count, np.int64),
        name=("",) * count,
        ais=("",) * count,
        dangerous=np.zeros(count, bool),
        encounter=("",) * count,
    )


@compiled
def closest_approach(north: float, east: float, north_mps: float, east_mps: float) -> tuple[float, float]:
    """CPA and TCPA, from relative position and velocity."""
    speed = math.hypot(north_mps, east_mps)
    time_s = 0.0 if speed < STILL_MPS else -(north * north_mps + east * east_mps) / speed**2
    return math.hypot(north + north_mps * time_s, east + east_mps * time_s), time_s


@compiled
def _describe(tracks: Table, own: Motion, grounded: bool, north_up: bool) -> Floats:
    """The columns that `report` names, then bearing and distance from the fix."""
    columns = np.full((12, len(tracks)), np.nan)
    for index, track in enumerate(tracks):
        row = columns[:, index]
        north, east = models.position(track, track.due_s)
        own_north, own_east = own_position(own, track.due_s)
        offset = north - own_north, east - own_east
        row[1], row[0] = _polar(*offset)
        if north_up:
            row[2], row[3] = north, east
        if track.headway != UNDECIDED:
            velocity = headway.velocity(track)
            if grounded:
                row[4], row[5] = _polar(*velocity)
            north_mps, east_mps = velocity[0] - own.north_mps, velocity[1] - own.east_mps
            row[6], row[7] = _polar(north_mps, east_mps)
            row[8], row[9] = closest_approach(offset[0], offset[1], north_mps, east_mps)
        row[10], row[11] = _polar(north - own.north_m, east - own.east_m)
    return columns


@compiled
def _polar(north: float, east: float) -> tuple[float, float]:
    return (math.degrees(math.atan2(east, north)) + 360) % 360, math.hypot(north, east)
