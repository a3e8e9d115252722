"""The rows of tracks, with the radar's misalignment taken out and with what AIS knows better."""

from dataclasses import replace
from typing import Any

import numpy as np

from stages.geometry import earth
from stages.messages import AT_REST, Floats, Integers, Targets
from stages.tactical.ais.errors import Vectors, squared_distance
from stages.tactical.ais.vessels import Picture, bearing_of, closest_approach, polar

AGREE = 3.0  # of the radar's own standard errors, within which AIS cannot hide what it clearly sees
CREEP_MPS = 0.3  # the standard error of "at rest": the radar is slow to see that a big ship is creeping


def corrected(targets: Targets, bearing_deg: float, range_m: float, scale: float) -> Targets:
    """The tracker never sees a correction, so one that changes is no manoeuvre to it."""
    seen, turn = polar(targets.range_m, targets.bearing_deg), np.exp(1j * np.radians(bearing_deg))
    true_m = np.maximum((targets.range_m + range_m) / (1 - scale), targets.range_m / 2)
    sight = polar(np.ones(len(seen)), targets.bearing_deg)
    offset = true_m * sight * turn

    before = polar(targets.relative_speed_mps, targets.relative_course_deg)
    rates, widening = before * sight.conj(), true_m / np.maximum(targets.range_m, 1)
    relative = (rates.real / (1 - scale) + 1j * rates.imag * widening) * sight * turn
    own = polar(targets.speed_mps, targets.course_deg) - before
    # Seen from a moving ship, a misaligned radar sets every buoy adrift.
    doubt = velocity_variance(targets) + (1 + 1j) * abs(relative - before) ** 2 / AGREE**4
    adrift = abs(relative + own) < targets.speed_mps / 2
    adrift &= squared_distance((relative + own) * sight.conj(), doubt) < AGREE**2
    at_rest = (targets.speed_mps == 0) | adrift
    relative = np.where(at_rest, -own, relative)

    moved = offset - seen
    # As lists, because pyproj takes an array of one element for a scalar.
    lon, lat, _ = earth().fwd(
        *(each.tolist() for each in (targets.lon, targets.lat, bearing_of(moved), abs(moved)))
    )
    columns: dict[str, Any] = {
        "range_m": true_m,
        "bearing_deg": (targets.bearing_deg + bearing_deg + 360) % 360,
        "north_m": targets.north_m + moved.real,
        "east_m": targets.east_m + moved.imag,
        "lat": np.array(lat),
        "lon": np.array(lon),
        "course_deg": np.where(at_rest, 0.0, bearing_of(relative + own)),
        "speed_mps": abs(relative + own),
        "range_rate_mps": targets.range_rate_mps / (1 - scale),
        "cross_rate_mps": targets.cross_rate_mps * widening,
        "motion": np.where(adrift, AT_REST, targets.motion),
    }
    columns |= closest_approach(offset, relative)
    return replace(targets, **columns)


def better_motion(targets: Targets, indices: Integers, picture: Picture, rows: Integers) -> dict[str, Any]:
    """The columns of motion, from AIS for those of these tracks where it is surer and the radar agrees."""
    offset, reported = polar(targets.range_m, targets.bearing_deg)[indices], picture.velocity[rows]
    seen = polar(targets.speed_mps, targets.course_deg)[indices]
    variance = velocity_variance(targets)[indices] + (1 + 1j) * CREEP_MPS**2 * (seen == 0)
    agrees = squared_distance((seen - reported) * np.exp(-1j * np.angle(offset)), variance) < AGREE**2
    surer = 2 * picture.velocity_error_mps[rows] ** 2 < variance.real + variance.imag
    taken = (agrees & surer) | (np.isnan(seen) & ~np.isnan(reported))
    if not taken.any():
        return {}
    columns = {}
    for name, values in picture.motion(rows[taken], offset[taken]).items():
        columns[name] = getattr(targets, name).copy()
        columns[name][indices[taken]] = values
    return columns


def velocity_variance(targets: Targets) -> Vectors:
    return variance_of(targets.range_rate_error_mps, targets.cross_rate_error_mps)


def variance_of(along: Floats, across: Floats) -> Vectors:
    """Never 0, also where the errors are unknown."""
    return np.asarray(np.fmax(along, 1e-3) ** 2 + 1j * np.fmax(across, 1e-3) ** 2)
