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
        if ship.echo.log_strength <= track.echo.log_strength or existence.of_target(ship.existence) < 0.5:
            continue
        hers = imm.place_at(ship.imm, track.due_s) - origin
        her_range_m = math.sqrt(hers.real**2 + hers.imag**2) + 1e-9
        multiple, extent = max(round(range_m / her_range_m), 1), ship.echo.extent
        if abs(range_m - multiple * her_range_m) > multiple * p.ghost_depth * extent.real or multiple > MULTIPLES:
            continue
        width, off = extent.imag / her_range_m, abs(cmath.phase(offset * hers.conjugate()))
        if multiple == 1:
            share = math.exp(track.echo.log_strength - ship.echo.log_strength)
            fits = off < p.side_widths * width and share < (p.side_strength if ship.motion == UNDER_WAY else p.side_rest)
        else:
            fits = off < p.multiple_widths * width and width > math.radians(p.ghost_deg) and extent.imag > p.ghost_m
        if fits:
            sight = offset / range_m
            apart = ((track.imm.velocity - run) / sight).real - multiple * ((ship.imm.velocity - run) / hers).real * her_range_m
            spread = kalman.summed(imm.spread_of(track.imm, VELOCITY), imm.spread_of(ship.imm, VELOCITY), multiple**2)
            if apart**2 < p.ghost_sigmas**2 * (kalman.variance_along(spread, sight) + p.ghost_mps**2):
                return True
    return False
