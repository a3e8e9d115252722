"""Side lobes and multiples: the false echoes that a strong ship paints at her own range, and at multiples of it.

A ghost keeps step with her range, which a real boat in the same place does not.
"""

import cmath
import math

from stages.common.rows import Table
from stages.compiled import compiled
from stages.messages import UNDER_WAY
from stages.navigation import Motion
from stages.tactical.tracking import existence, imm, kalman
from stages.tactical.tracking.antenna import own_place
from stages.tactical.tracking.kalman import VELOCITY
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.track import Track

MULTIPLES = 6


@compiled
def is_ghost(track: Track, ships: Table, own: Motion, p: Parameters) -> bool:
    origin, run = own_place(own, track.due_s), complex(own.north_mps, own.east_mps)
    offset = imm.place_at(track.imm, track.due_s) - origin
    range_m = abs(offset) + 1e-9
    for ship in ships:
        share, extent = math.exp(track.echo.log_strength - ship.echo.log_strength), ship.echo.extent
        if share >= 1 or existence.of_target(ship.existence) < 0.5 or extent.imag < p.ghost_m:
            continue
        hers, her_run = imm.place_at(ship.imm, track.due_s) - origin, ship.imm.velocity - run
        her_range_m = abs(hers) + 1e-9
        multiple = max(round(range_m / her_range_m), 1)
        if abs(range_m - multiple * her_range_m) > multiple * p.ghost_depth * extent.real or multiple > MULTIPLES or abs(her_run) < p.parent_mps:
            continue
        width, off = extent.imag / her_range_m, abs(cmath.phase(offset * hers.conjugate()))
        spread = kalman.summed(imm.spread_of(track.imm, VELOCITY), imm.spread_of(ship.imm, VELOCITY), multiple**2)
        spread = kalman.summed(spread, (1.0, 0.0, 1.0), p.ghost_mps**2)
        if multiple == 1:
            if off > p.side_widths * width or share > p.side_strength or her_range_m > p.side_m:
                continue
            sight = offset / range_m
            apart = ((track.imm.velocity - run) / sight).real - (her_run / hers).real * her_range_m
            distance = apart**2 / kalman.variance_along(spread, sight)
        else:
            if off > p.multiple_widths * width or width < math.radians(p.ghost_deg) or share > p.multiple_strength:
                continue
            distance = kalman.mahalanobis_squared(track.imm.velocity - run - multiple * her_run, spread)
        if distance < p.ghost_sigmas**2:
            return True
    return False
