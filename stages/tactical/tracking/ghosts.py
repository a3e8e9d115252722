"""Side lobes and multiples: false echoes that a strong ship paints at her range, and at multiples of it.

A ghost keeps step with her, which a real boat in the same place does not (Skolnik 2001, on false echoes).
"""

import cmath
import math

from stages.common.rows import Table
from stages.compiled import compiled
from stages.navigation import Motion
from stages.tactical.tracking import existence, imm, kalman
from stages.tactical.tracking.antenna import own_place
from stages.tactical.tracking.kalman import VELOCITY
from stages.tactical.tracking.track import Track

NARROWEST_M, SLOWEST_MPS = 30.0, 1.0  # of the ship's echo. With no relative motion, a buoy keeps step too
DEPTHS = 0.8  # of her echo: how far from her range a ghost may lie
LOBE_WIDTHS, LOBE_DEG, LOBE_SHARE, LOBE_RANGE_M = 10.0, 60.0, 0.33, 3000.0  # the share is of her strength
MULTIPLES, MULTIPLE_WIDTHS, MULTIPLE_SHARE, MULTIPLE_DEG = 6, 0.7, 0.8, 8.0  # a narrower echo has none
SIGMAS, ERROR_MPS = 2.5, 0.3


@compiled
def is_ghost(track: Track, ships: Table, own: Motion) -> bool:
    strongest = track.echo.log_strength - math.log(MULTIPLE_SHARE)
    for ship in ships:
        is_strong = ship.echo.log_strength > strongest and ship.echo.extent.imag > NARROWEST_M
        if is_strong and existence.of_target(ship.existence) > 0.5 and _is_hers(track, ship, own):
            return True
    return False


@compiled
def _is_hers(track: Track, ship: Track, own: Motion) -> bool:
    origin, extent = own_place(own, track.due_s), ship.echo.extent
    offset, hers = imm.place_at(track.imm, track.due_s) - origin, imm.place_at(ship.imm, track.due_s) - origin
    range_m, her_range_m = abs(offset) + 1e-9, abs(hers) + 1e-9
    multiple = max(round(range_m / her_range_m), 1)
    if abs(range_m - multiple * her_range_m) > multiple * DEPTHS * extent.real or multiple > MULTIPLES:
        return False
    own_run = complex(own.north_mps, own.east_mps)
    run, her_run = track.imm.velocity - own_run, ship.imm.velocity - own_run
    width, off = extent.imag / her_range_m, abs(cmath.phase(offset * hers.conjugate()))
    spread = kalman.summed(imm.spread_of(track.imm, VELOCITY), imm.spread_of(ship.imm, VELOCITY), multiple**2)
    spread = kalman.summed(spread, (1.0, 0.0, 1.0), ERROR_MPS**2)
    if multiple == 1:
        is_weak = track.echo.log_strength < ship.echo.log_strength + math.log(LOBE_SHARE)
        fits, sight = (
            is_weak and off < min(LOBE_WIDTHS * width, math.radians(LOBE_DEG)) and her_range_m < LOBE_RANGE_M,
            offset / range_m,
        )
        apart = (run * sight.conjugate()).real - (her_run * hers.conjugate()).real / her_range_m
        distance = apart**2 / kalman.variance_along(spread, sight)
    else:
        fits = off < MULTIPLE_WIDTHS * width and width > math.radians(MULTIPLE_DEG)
        distance = kalman.mahalanobis_squared(run - multiple * her_run, spread)
    return bool(fits and distance < SIGMAS**2 and abs(her_run) > SLOWEST_MPS)
