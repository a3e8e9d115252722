"""Random radars and scenes to train on."""

from dataclasses import replace

import numpy as np

from sapri.simulator.ais import FIRST_MMSI
from sapri.simulator.hulls import SHIP_TYPES
from sapri.simulator.motion import direction
from sapri.simulator.scene import Land, Leg, Own, Radar, Scene, Shower, Style, Vessel, Weather
from sapri.simulator.truth import Truth

SEPARATE_FOR_S = 15.0
MMSIS_PER_SEED, FLEETS = 1000, 99_000


def random_radar(rng: np.random.Generator) -> Radar:
    """From a small radome to a ship's open array, at any range setting."""
    styles: tuple[Style, ...] = ("linear", "logarithmic", "thresholded", "thresholded")
    style = styles[rng.integers(len(styles))]
    spokes = int(rng.choice([250, 512, 720, 1024, 1440, 2048, 2048, 2048, 4096]))
    cell_m = log_uniform(rng, 0.5, 60)
    stretches = style == "thresholded"  # such radars draw every echo several cells deep
    four_bits = rng.random() < (0.65 if stretches else 0.25)
    return Radar(
        spokes=spokes,
        cells=int(rng.choice([256, 512] if spokes < 720 else [512, 700, 1024, 1024])),
        cell_m=cell_m,
        rpm=rng.uniform(20, 48),
        beam_deg=log_uniform(rng, max(0.8, 1.5 * 360 / spokes), 6),
        pulse_m=cell_m * (log_uniform(rng, 1.5, 10) if stretches else log_uniform(rng, 1.2, 5)),
        bits=4 if four_bits else 8,
        style=style,
        snr_db=rng.uniform(8, 22),
        saturation=13 if stretches and four_bits and rng.random() < 0.4 else None,
        bang_cells=int(rng.integers(2, 12)) * (rng.random() < 0.6),
    )


def random_scene(rng: np.random.Generator, radar: Radar, vessels: int = 60) -> Scene:
    """Land and weather to suit the range, and up to `vessels` that stay apart for the first 15 s."""
    range_m = radar.range_m

    def somewhere(near_m: float, far_m: float) -> tuple[float, float]:
        place = complex(rng.uniform(near_m, far_m) * direction(rng.uniform(0, 360)))
        return place.real, place.imag

    coasts = [range_m * log_uniform(rng, 0.3, 2) for _ in range(rng.binomial(3, 0.55))]
    islets = [range_m * log_uniform(rng, 0.006, 0.1) for _ in range(rng.integers(2, 12))]
    land = [Land(*somewhere(size + 0.15 * range_m, size + 0.7 * range_m), size) for size in coasts + islets]
    showers = [
        Shower(*somewhere(0, range_m), range_m * rng.uniform(0.05, 0.3), rng.uniform(3, 18))
        for _ in range(rng.integers(3))
    ]
    course_deg, speed_mps = rng.uniform(0, 360), rng.uniform(0, min(10, range_m / 300))
    scene = Scene(
        own=Own(course_deg, speed_mps, (Leg(course_deg + rng.normal(0, 15), speed_mps, 60),)),
        land=tuple(land),
        weather=Weather(
            sea_db=rng.uniform(0, 20) if rng.random() < 0.8 else None,
            sea_reach_m=min(range_m * rng.uniform(0.05, 0.3), 3000),
            sea_shape=log_uniform(rng, 0.5, 10),
            wind_from_deg=rng.uniform(0, 360),
            showers=tuple(showers),
            interference=rng.choice([0, 0.01, 0.05]),
        ),
        seed=int(rng.integers(2**32)),
    )
    return replace(scene, vessels=_scatter_vessels(rng, radar, Truth(scene), vessels))


def traffic_scene(
    seed: int, radar: Radar, vessels: int = 40, silent: float = 0.0, wrong_type: float = 0.0
) -> Scene:
    """Open water with up to `vessels` ships and buoys, whose MMSIs no other seed below 99,000 has.

    A share of the ships is `silent`, and a share of the others sends a `wrong_type`.
    """
    rng = np.random.default_rng([seed, *b"traffic"])
    scene = Scene(
        own=Own(rng.uniform(0, 360), min(4.0, radar.range_m / 600)),
        weather=Weather(sea_db=6, sea_reach_m=0.1 * radar.range_m),
        start_s=Scene.start_s + 3600 * (seed % FLEETS),
        seed=seed,
    )
    fleet = list(_scatter_vessels(rng, radar, Truth(scene), min(vessels, MMSIS_PER_SEED)))
    ships = rng.permutation([index for index, each in enumerate(fleet) if each.type != "buoy"]).tolist()
    # Rounded at random, so that small scenes have the right shares between them.
    quiet = int(silent * len(ships) + rng.random())
    liars = int(wrong_type * (len(ships) - quiet) + rng.random())
    for index in ships[:quiet]:
        fleet[index] = replace(fleet[index], transmits=False)
    for index in ships[quiet : quiet + liars]:
        true_decade = SHIP_TYPES[fleet[index].type].ais_code // 10
        codes = [kind.ais_code for kind in SHIP_TYPES.values() if kind.ais_code // 10 not in (0, true_decade)]
        fleet[index] = replace(fleet[index], ais_type=int(rng.choice(codes)))
    first = FIRST_MMSI + MMSIS_PER_SEED * (seed % FLEETS)
    return replace(scene, vessels=tuple(replace(each, mmsi=first + n) for n, each in enumerate(fleet)))


def _scatter_vessels(rng: np.random.Generator, radar: Radar, truth: Truth, most: int) -> tuple[Vessel, ...]:
    places = radar.range_m * rng.uniform(0.08, 0.95, 6 * most) * direction(rng.uniform(0, 360, 6 * most))
    for island in truth.land:
        places = places[~island.crosses(np.zeros(1, complex), places)]
    vessels: list[Vessel] = []
    taken: list[tuple[complex, float]] = []
    for place in places.tolist():
        name = str(rng.choice(list(SHIP_TYPES)))
        length_m = log_uniform(rng, *SHIP_TYPES[name].lengths_m)
        speed_mps = rng.uniform(0, min(SHIP_TYPES[name].top_speed_mps, radar.range_m / 300))
        room_m = length_m / 2 + 2 * radar.pulse_m + speed_mps * SEPARATE_FOR_S
        width_m = float(2 * abs(place) * np.radians(radar.beam_deg))
        outward = place / abs(place)
        outline = place + outward * (
            room_m * np.array([[-1], [0], [1]]) + (room_m + width_m) * np.array([-1j, 0, 1j])
        )
        offsets = [((other - place) / outward, room_m + other_m) for other, other_m in taken]
        if (
            abs(place) > 2 * room_m
            and all(
                abs(offset.real) > gap_m or abs(offset.imag) > gap_m + 2 * width_m
                for offset, gap_m in offsets
            )
            and not any((island.depth_m(outline) > 0).any() for island in truth.land)
        ):
            vessels.append(Vessel(name, length_m, place.real, place.imag, rng.uniform(0, 360), speed_mps))
            taken.append((place, room_m))
        if len(vessels) == most:
            break
    return tuple(vessels)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
