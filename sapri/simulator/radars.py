"""Radars that give video as hard as that of real ones, and are cheap to simulate."""

import numpy as np

from sapri.simulator.scenarios import log_uniform
from sapri.simulator.scene import Radar


def yacht_radar(rng: np.random.Generator) -> Radar:
    """A radome a few metres up, on a range of 1.2 to 7 km."""
    coarse = rng.random() < 0.3  # few spokes and cells, but 8 bits
    spokes, cells = (256, 256) if coarse else (1024, 512)
    range_m = log_uniform(rng, 1200, 7000)
    threshold_db = rng.uniform(5.8, 7.5)
    return Radar(
        spokes=spokes,
        cells=cells,
        cell_m=range_m / cells,
        rpm=float(rng.choice([24, 24, 24, 30, 36])),
        beam_deg=rng.uniform(2.2, 3.8),
        pulse_m=range_m / rng.uniform(110, 200),
        bits=8 if coarse else 4,
        style="thresholded",
        snr_db=rng.uniform(12, 19),
        saturation=None if coarse or rng.random() < 0.5 else 13,
        bang_cells=int(cells * rng.uniform(0, 0.015)),
        span_db=(threshold_db, threshold_db + (rng.uniform(12, 24) if coarse else rng.uniform(5, 9))),
        sea_control=rng.uniform(0.4, 0.9),
        swept_gain_m=range_m * rng.uniform(0.15, 0.3),
        side_lobe_db=rng.uniform(-44, -36),
        own_rcs_m2=log_uniform(rng, 10, 300),
        height_m=rng.uniform(3, 10),
    )


def ship_radar(rng: np.random.Generator) -> Radar:
    """An open array high on a ship, on a range of 3 to 11 km, with video that saturates early."""
    spokes, cells = (720, 256) if rng.random() < 0.6 else (1024, 512)
    range_m = log_uniform(rng, 3000, 11_000)
    threshold_db = rng.uniform(5.8, 7.5)
    return Radar(
        spokes=spokes,
        cells=cells,
        cell_m=range_m / cells,
        rpm=rng.uniform(22, 28),
        beam_deg=rng.uniform(1.4, 2.6),
        pulse_m=range_m / rng.uniform(150, 230),
        style="thresholded",
        snr_db=rng.uniform(17, 24),
        bang_cells=int(rng.integers(3)),
        span_db=(threshold_db, threshold_db + rng.uniform(3, 8)),
        sea_control=rng.uniform(0.02, 0.4),
        swept_gain_m=range_m * rng.uniform(0.08, 0.15),
        side_lobe_db=rng.uniform(-47, -40),
        own_rcs_m2=log_uniform(rng, 1e4, 1e6),
        height_m=rng.uniform(15, 35),
    )
