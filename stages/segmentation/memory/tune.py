from typing import NamedTuple


class T(NamedTuple):
    steady: float = 0.3
    flickering: float = 0.3
    lasting: float = 0.45
    gap_pulses: float = 0.1
    gap_beams: float = 0.5
    gap_m: float = 20.0
    pulses: float = 3.0
    beams: float = 2.5
    point_deg: float = 8.0
    breadth_m: float = 130.0
    side: float = 0.1
    side_deg: float = 45.0
    ghost_deg: float = 8.0
    ghost_m: float = 30.0
    multiple: float = 0.7
    rival: float = 0.5
    memory: float = 48.0
    boat_m: float = 20.0
    boat_area: float = 2.0
    margin_m: float = 4.0
    spread: float = 16.0
    mole_m: float = 70.0
    shadow: float = 6.0
    hidden: float = 0.25
    brighter: float = 1.8
    fit_deg: float = 1.0
    fit_s: float = 20.0
    misfit: float = 1.0
    margin: float = 1.0
    sea: float = 0.25
    sea_gap: float = 4.0
    upwind: float = 2.5
    around: float = 3.0
    bright: float = 0.7
    crowd_clutter: float = 0.0
    lobes: float = 40.0
    widest: float = 40.0
    solid: float = 0.75
    antenna: float = 0.01
    change: float = 0.52
    match: float = 0.88
    applied: float = 0.85
    place: float = 1.0


NOW = [T()]
