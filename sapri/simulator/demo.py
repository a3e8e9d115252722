"""The scene to watch, and two radars to watch it with."""

from dataclasses import replace

from sapri.simulator.scene import Land, Leg, Own, Radar, Scene, Shower, Vessel, Weather

DEMO_RADAR = Radar(cell_m=6.0, beam_deg=1.2, pulse_m=15.0, snr_db=17.0, bang_cells=3)
DEMO_LAP_S = 1800
# Resolves a ship's structure, as a port's surveillance radar does, and sees the scene at this scale.
FINE_RADAR = Radar(4096, 2048, cell_m=1.25, beam_deg=0.22, pulse_m=2.0, style="logarithmic", snr_db=22.0)
FINE_SCALE = 0.42


def _circuit(course_deg: float, speed_mps: float, side: int, ahead_s: int, scale: float) -> tuple[Leg, ...]:
    """A closed racetrack that turns to starboard (side 1) or port (-1), first after `ahead_s`."""
    short_s = 100
    long_s = DEMO_LAP_S // 2 - short_s
    return tuple(
        Leg(course_deg + 90 * side * quarter, speed_mps, duration_s * scale, turn_deg_s=1 / scale)
        for quarter, duration_s in enumerate((ahead_s, short_s, long_s, short_s, long_s - ahead_s))
    )


def demo_scene(seed: int = 0, scale: float = 1.0) -> Scene:
    """Coastal traffic. Everyone sails a circuit of the same duration, so the scene can run for ever.

    `scale` shrinks distances and times alike, but not the ships.
    """

    def ship(
        name: str, kind: str, length_m: float, north_m: float, east_m: float,
        course_deg: float, speed_mps: float, side: int, ahead_s: int = 400,
    ) -> Vessel:  # fmt: skip
        legs = _circuit(course_deg, speed_mps, side, ahead_s, scale)
        return Vessel(
            kind,
            length_m,
            north_m * scale,
            east_m * scale,
            course_deg,
            speed_mps,
            legs,
            repeat=True,
            name=name,
        )

    ships = (
        ship(
            "CAPO PALINURO", "ferry", 140, 1430 + 320 / scale, 2000, 270, 7.0, -1, 700
        ),  # crosses close ahead
        ship("MERIDIAN STAR", "container", 290, -1200, -2900, 10, 7.5, -1, 550),
        ship("AMBER SOUND", "tanker", 220, -3300, 600, 280, 5.5, -1),
        ship("IRON PETREL", "bulk", 180, 3300, -1900, 250, 5.0, 1, 500),
        ship("ERCOLE", "tug", 30, -1500, 1500, 140, 3.0, 1, 200),
        ship("SANTA RITA", "fishing", 24, 2900, 900, 320, 2.5, 1),
        replace(ship("GABBIANO", "fishing", 15, 300, 2500, 175, 2.0, 1), transmits=False),
        ship("ZEFIRO", "yacht", 14, -1500, -1200, 120, 2.5, 1),
        replace(ship("ALBA", "yacht", 11, 2500, -1500, 30, 2.0, -1, 250), transmits=False),
        ship("VEDETTA", "patrol", 45, -2400, 2600, 270, 8.0, -1, 700),
    )
    buoys = tuple(
        Vessel("buoy", 3, north_m * scale, east_m * scale)
        for north_m in (2300, 3100)
        for east_m in (2400, 2800)
    )
    islands = ((4000, 13_000, 10_000), (8500, 1500, 4000), (-700, 4000, 350))
    return Scene(
        vessels=ships + buoys,
        own=Own(0, 5.0, _circuit(0, 5.0, -1, 400, scale), repeat=True),
        land=tuple(Land(*(scale * size_m for size_m in island)) for island in islands),
        weather=Weather(
            sea_db=8,
            sea_reach_m=600 * scale,
            sea_shape=3,
            showers=(Shower(-3000 * scale, -3600 * scale, 1300 * scale, 8),),
            interference=0.01,
        ),
        seed=seed,
    )
