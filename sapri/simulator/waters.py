"""Whole scenes, as hard as real ones, to score the picture on."""

from dataclasses import replace

import numpy as np
import shapely
import shapely.affinity

from sapri.simulator import shores
from sapri.simulator.motion import Path, direction
from sapri.simulator.scenarios import log_uniform
from sapri.simulator.scene import Coast, Leg, Own, Radar, Scene, Shower, Weather
from sapri.simulator.shipping import CLEAR_FOR_S, TIMES_S, Shipping
from sapri.simulator.terrain import corners

WATERS = ("open_sea", "coast", "channel", "harbour", "rain")
SEA_ROOM_M = 80.0  # between own ship's track and the land


def water_scene(water: str, radar: Radar, seed: int) -> Scene:
    """Land, weather and traffic to suit the radar's range. Nobody grounds or collides within 330 s."""
    if water not in WATERS:
        raise ValueError(f"water must be one of {', '.join(WATERS)}, not {water!r}")
    rng = np.random.default_rng([seed, *water.encode()])
    range_m, course_deg = radar.range_m, rng.uniform(0, 360)
    size_m = float(np.clip(0.3 * range_m, 500, 1500))  # of a harbour, or across a channel's fairway
    speed_mps = rng.uniform(0.4, 1) * (
        1.3 * size_m / CLEAR_FOR_S if water == "harbour" else min(8, range_m / 400)
    )
    own = Own(course_deg, speed_mps * (rng.random() < 0.8), compass_wander_deg=rng.uniform(0.6, 1.1))
    if own.speed_mps and water not in ("channel", "harbour") and rng.random() < 0.4:
        turn = Leg(course_deg + rng.uniform(-50, 50), speed_mps, 200)
        own = replace(own, legs=(Leg(course_deg, speed_mps, rng.uniform(40, 200)), turn))

    land = shapely.affinity.rotate(shapely.union_all(_land(rng, water, range_m, size_m)), course_deg, (0, 0))
    land = land.difference(shapely.LineString(corners(Path(own).at(TIMES_S).place)).buffer(SEA_ROOM_M))
    weather = made_up_weather(rng, radar, sheltered=water in ("channel", "harbour"), rain=water == "rain")
    shipping = Shipping(rng, radar, own, land)
    if rng.random() < 0.5 and water != "harbour":
        shipping.add(1, shipping.passing_close)
    if water == "channel":
        for along_m in np.arange(-0.6 * range_m, range_m, max(500, range_m / 4)):
            for across_m in (-0.8 * size_m, 0.3 * size_m):
                shipping.admit(shipping.buoy(complex(complex(along_m, across_m) * direction(course_deg))))
        shipping.add(3, lambda: shipping.in_fairway(course_deg, size_m / 2))
    _fill(rng, shipping, weather, inshore=not land.is_empty)
    coast = None if land.is_empty else Coast(land, log_uniform(rng, 10, 60))
    return Scene(tuple(shipping.vessels), own, weather=weather, seed=seed, coast=coast)


def site_scene(radar: Radar, seed: int, coast: Coast | None = None) -> Scene:
    """A radar that stands still and faces north, off a made-up shore unless a coast is given."""
    rng = np.random.default_rng([seed, *b"site"])
    if coast is None:
        land = shapely.union_all(
            [shores.coast(rng, radar.range_m, SEA_ROOM_M, 0.3 * radar.range_m), *_islands(rng, radar.range_m)]
        )
        coast = Coast(shapely.affinity.rotate(land, rng.uniform(0, 360), (0, 0)), log_uniform(rng, 10, 60))
    coast = with_open_view(coast)
    weather = made_up_weather(rng, radar)
    shipping = Shipping(rng, radar, Own(), coast.land)
    shipping.add(1, shipping.passing_close)
    shipping.add(4, shipping.under_way)
    _fill(rng, shipping, weather, inshore=True)
    return Scene(tuple(shipping.vessels), weather=weather, seed=seed, coast=coast)


def with_open_view(coast: Coast) -> Coast:
    """Without the land around the antenna, which a real site looks over."""
    site = shapely.Point(0, 0)
    inland_m = site.distance(coast.land.boundary) if coast.land.contains(site) else 0
    return replace(coast, land=coast.land.difference(site.buffer(2 * inland_m + SEA_ROOM_M)))


def made_up_weather(
    rng: np.random.Generator, radar: Radar, sheltered: bool = False, rain: bool = False
) -> Weather:
    wind_deg = rng.uniform(0, 360)
    showers = []
    for _ in range(rng.integers(2, 5) * rain):
        place = complex(radar.range_m * rng.uniform(0.1, 0.7) * direction(rng.uniform(0, 360)))
        radius_m, level_db = radar.range_m * rng.uniform(0.2, 0.5), rng.uniform(5, 15)
        speed_mps = min(rng.uniform(3, 12), radar.range_m / 500)
        showers.append(Shower(place.real, place.imag, radius_m, level_db, wind_deg + 180, speed_mps))
    return Weather(
        sea_db=rng.uniform(0, 10) if sheltered else rng.uniform(6, 20),
        sea_reach_m=min(radar.range_m * rng.uniform(0.015, 0.04), 60 * radar.height_m),
        sea_shape=log_uniform(rng, 1, 5),
        wind_from_deg=wind_deg,
        showers=tuple(showers),
        interference=float(rng.choice([0, 0, 0, 0.005])),
        sea_spikes=rng.uniform(3, 10) if sheltered else rng.uniform(8, 30),
    )


def _land(rng: np.random.Generator, water: str, range_m: float, size_m: float) -> list[shapely.Geometry]:
    if water == "harbour":
        return [shores.harbour(rng, range_m, size_m)]
    if water == "channel":
        banks_m = -size_m * rng.uniform(1, 1.8), size_m * rng.uniform(0.5, 1.2)
        return [shores.coast(rng, range_m, bank_m, 0.5 * range_m) for bank_m in banks_m]
    if water == "coast" or (water == "rain" and rng.random() < 0.4):
        abeam_m = rng.choice([-1, 1]) * range_m * rng.uniform(0.15, 0.5)
        return [shores.coast(rng, range_m, abeam_m, 0.7 * range_m), *_islands(rng, range_m)]
    return []


def _islands(rng: np.random.Generator, range_m: float) -> list[shapely.Geometry]:
    centres = range_m * rng.uniform(0.35, 1, 3) * direction(rng.uniform(0, 360, 3))
    return [
        shores.island(rng, centre, max(250, range_m * log_uniform(rng, 0.05, 0.25)))
        for centre in centres[: rng.integers(4)]
    ]


def _fill(rng: np.random.Generator, shipping: Shipping, weather: Weather, inshore: bool) -> None:
    shipping.add(int(rng.integers(3, 6)) * inshore, shipping.inshore)
    shipping.add(int(rng.integers(4, 9)), shipping.under_way)
    shipping.add(int(rng.integers(1, 4)), lambda: shipping.at_anchor(weather.wind_from_deg))
    shipping.add(int(rng.integers(1, 4)), shipping.buoy)
