from typing import NamedTuple


class T(NamedTuple):
    steady: float = 0.4
    flickering: float = 0.3
    lasting: float = 0.5
    gap_pulses: float = 1.0
    gap_beams: float = 0.5
    spread: float = 0.9
    shadow: float = 10.0
    hidden: float = 0.4
    brighter: float = 2.0
    wander_deg: float = 1.0
    wander_s: float = 20.0
    misfit: float = 1.0
    margin: float = 1.0
    place: float = 1.0


NOW = [T()]
