"""The hull of a vessel in an AIS log."""

import numpy as np

from sapri.simulator.ais_log import Logged
from sapri.simulator.hulls import SHIP_TYPES
from sapri.simulator.scenarios import log_uniform
from sapri.simulator.scene import Track, Vessel
from stages.tables import is_number


def logged_vessel(mmsi: int, logged: Logged, track: Track, rng: np.random.Generator) -> Vessel:
    """What the log does not say is drawn from the hulls that fit what it does say; small ones most often."""
    code = int(float(logged.type)) if is_number(logged.type) and 0 < float(logged.type) < 100 else None
    steps = np.diff(track, axis=0)
    speed_mps = np.percentile(np.hypot(steps[:, 1], steps[:, 2]) / steps[:, 0], 90)
    names = [name for name in SHIP_TYPES if name != "buoy"]
    for fits in (
        lambda name: name in _hulls_of(code, logged.type.lower()),
        lambda name: SHIP_TYPES[name].lengths_m[0] <= (logged.length_m or 0) <= SHIP_TYPES[name].lengths_m[1],
        lambda name: SHIP_TYPES[name].top_speed_mps >= min(0.8 * speed_mps, 11),
    ):
        names = list(filter(fits, names)) or names
    odds = np.array([1 / SHIP_TYPES[name].lengths_m[0] for name in names])
    name = str(rng.choice(names, p=odds / odds.sum()))
    length_m = logged.length_m or log_uniform(rng, *SHIP_TYPES[name].lengths_m)
    heading_deg = rng.uniform(0, 360) if logged.heading_deg is None else logged.heading_deg
    return Vessel(
        name, length_m, *track[0][1:], heading_deg, name=logged.name, mmsi=mmsi, ais_type=code, track=track
    )


def _hulls_of(code: int | None, word: str) -> tuple[str, ...]:
    """By the codes of ITU-R M.1371, or the words that exports put for them."""
    for hulls, codes, words in (
        (("container", "bulk"), range(70, 80), ("cargo",)),
        (("tanker",), range(80, 90), ("tanker",)),
        (("ferry",), (*range(40, 50), *range(60, 70)), ("passenger", "hsc")),
        (("tug",), (31, 32, 52), ("tug", "towing")),
        (("fishing",), (30,), ("fishing",)),
        (("yacht",), (36, 37), ("sailing", "pleasure")),
        (("patrol",), (35, 50, 51, 55), ("military", "pilot", "sar", "law")),
    ):
        if code in codes or word.startswith((*words, *hulls)):
            return hulls
    return ()
