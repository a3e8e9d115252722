"""Tracks as the bridge wants them: range, bearing, course, speed and closest approach."""

import cmath
import math

import numpy as np

from stages.common.rows import Table
from stages.compiled import compiled
from stages.geometry import earth
from stages.messages import AT_REST, UNDECIDED, UNKNOWN, Floats, Targets
from stages.navigation import Motion
from stages.tactical.tracking import imm, kalman
from stages.tactical.tracking.antenna import own_place
from stages.tactical.tracking.kalman import PLACE, VELOCITY
from stages.tactical.tracking.plane import Plane

STILL_MPS = 0.01  # below this relative speed, the closest approach is now
COLUMNS = (
    *("range_m", "bearing_deg", "north_m", "east_m", "speed_mps", "course_deg"),
    *("relative_speed_mps", "relative_course_deg", "cpa_m", "tcpa_s"),
    *("range_error_m", "cross_error_m", "range_rate_error_mps", "cross_rate_error_mps"),
    *("range_rate_mps", "cross_rate_mps"),
)


def report(tracks: Table, plane: Plane, classes: tuple[str, ...]) -> Targets:
    """Each track as it stands at its `due_s`."""
    own, count, names = plane.own, len(tracks), (*classes, UNKNOWN)
    columns = _describe(tracks, own, plane.grounded, plane.north_up, float(plane.heading_deg))
    if plane.grounded and not math.isnan(own.lat):
        # As lists, because pyproj takes an array of one element for a scalar, which numpy warns of.
        lon, lat, _ = earth().fwd([own.lon] * count, [own.lat] * count, *columns[:-3:-1].tolist())
    else:
        lon = lat = [math.nan] * count
    return Targets.of(
        tracks["due_s"].copy(),
        **dict(zip(COLUMNS, columns, strict=False)),
        **{name: tracks[name].copy() for name in ("id", "status", "motion", "confidence", "manual")},
        true_bearing=plane.north_up,
        lat=np.array(lat),
        lon=np.array(lon),
        label=tuple([names[label] for label in tracks["label"].tolist()]),
        length_m=tracks["echo"]["length_m"].copy(),
        coasting=tracks["misses"] + tracks["merged"] > 0,
        has_track=np.ones(count, bool),
    )


@compiled
def closest_approach(offset: complex, velocity: complex) -> tuple[float, float]:
    """CPA and TCPA, from relative position and velocity."""
    time_s = 0.0 if abs(velocity) < STILL_MPS else -(offset / velocity).real
    return abs(offset + velocity * time_s), time_s


@compiled
def _describe(tracks: Table, own: Motion, grounded: bool, north_up: bool, heading_deg: float) -> Floats:
    """COLUMNS, then distance and bearing from the fix."""
    columns = np.full((len(COLUMNS) + 2, len(tracks)), np.nan)
    up_deg, own_velocity = 0.0 if north_up else heading_deg, complex(own.north_mps, own.east_mps)
    for index, track in enumerate(tracks):
        row, place = columns[:, index], imm.place_at(track.imm, track.due_s)
        offset = place - own_place(own, track.due_s)
        row[0], row[1] = _polar(offset, up_deg)
        if north_up:
            row[2], row[3] = (place.real, place.imag) if grounded else (offset.real, offset.imag)
        if track.motion != UNDECIDED:
            velocity = 0j if track.motion == AT_REST else imm.velocity_under_way(track.imm)
            if grounded:
                row[4], row[5] = _polar(velocity, 0.0)
            row[6], row[7] = _polar(velocity - own_velocity, up_deg)
            row[8], row[9] = closest_approach(offset, velocity - own_velocity)
        sight = cmath.rect(1.0, cmath.phase(offset))
        for first in (PLACE, VELOCITY):
            spread = imm.spread_of(track.imm, first)
            row[10 + first] = math.sqrt(kalman.variance_along(spread, sight))
            row[11 + first] = math.sqrt(kalman.variance_along(spread, 1j * sight))
        rates = (track.imm.velocity - own_velocity) / sight
        row[14], row[15] = rates.real, rates.imag
        row[16], row[17] = _polar(place - complex(own.north_m, own.east_m), 0.0)
    return columns


@compiled
def _polar(vector: complex, up_deg: float) -> tuple[float, float]:
    return abs(vector), (math.degrees(cmath.phase(vector)) - up_deg + 720) % 360
