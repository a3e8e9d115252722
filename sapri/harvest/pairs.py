"""How far each echo of a turn lies from each vessel that AIS reports."""

import math
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from stages.messages import Features, Flags, Floats, Plots
from stages.tactical.ais.vessels import Picture, bearing_of

GPS_M = 8.0  # of two receivers
LEAST_DEG = 0.3  # what a compass and an antenna's encoder leave
RANGE_SHARE = 0.005  # a marine radar's range need only be right to about 1%
USUAL_LENGTH_M, LONGEST_M = 30.0, 400.0
STILL_DRIFT_MPS, DRIFT_MPS, UNKNOWN_DRIFT_MPS, DRIFT_SHARE = 0.1, 0.3, 5.0, 0.05
STALE_S, STALE_AT_REST_S = 20.0, 200.0
UNDER_WAY_MPS = 0.5  # below it, the course says nothing of the heading
NEAREST_M = 50.0


class Pairs:
    """A row for each vessel and a column for each echo. An error is the radar's figure less that of AIS."""

    def __init__(self, picture: Picture, batches: Sequence[Features], is_of_turn: Sequence[bool]) -> None:
        counts = [len(batch.plots) for batch in batches]
        self.plots = plots = Plots(
            *(
                np.concatenate([getattr(batch.plots, each.name) for batch in batches])
                for each in fields(Plots)
            )
        )
        sweeps = [(b.sweep.turns, b.sweep.cell_m, b.sweep.pulse_m, b.sweep.beam_deg) for b in batches]
        self.turns, self.cell_m, pulse_m, beam_deg = np.repeat(np.nan_to_num(sweeps), counts, axis=0).T
        self.is_of_turn = np.repeat(is_of_turn, counts)  # the others are there only as rivals
        self.picture = picture

        own = complex(picture.own.north_mps, picture.own.east_mps)
        relative = (np.nan_to_num(picture.velocity) - own)[:, None]
        offset = picture.offset[:, None] + relative * (plots.time_s - picture.time_s)
        self.error_m = plots.range_m - abs(offset)
        self.error_deg = (plots.bearing_deg - bearing_of(offset) + 180) % 360 - 180

        self.speed_mps: Floats = np.abs(picture.velocity)
        self.is_still = self.speed_mps == 0
        reported_deg = np.array([each.fix.heading_deg if each.fix else math.nan for each in picture.vessels])
        course_deg = np.where(self.speed_mps > UNDER_WAY_MPS, picture.course_deg, np.nan)
        heading_deg = np.where(np.isnan(reported_deg), course_deg, reported_deg)
        self.aspect_deg = abs((bearing_of(picture.offset) - heading_deg) % 360 - 180)
        age_s = abs(picture.age_s)
        self.is_fresh = age_s <= np.where(self.is_still, STALE_AT_REST_S, STALE_S)
        self.is_fresh &= abs(picture.offset) > NEAREST_M

        # The GPS antenna, and the brightest part of the echo, may each be anywhere along the hull.
        hull_m = np.minimum(np.nan_to_num(picture.length_m, nan=USUAL_LENGTH_M), LONGEST_M)[:, None] / 4
        aspect = np.radians(self.aspect_deg)[:, None]
        along, across = (np.maximum(np.nan_to_num(abs(f(aspect)), nan=1), 0.3) for f in (np.cos, np.sin))
        drift_mps = np.where(self.is_still, STILL_DRIFT_MPS, DRIFT_MPS + DRIFT_SHARE * self.speed_mps)
        place_m = np.hypot(GPS_M, age_s * np.nan_to_num(drift_mps, nan=UNKNOWN_DRIFT_MPS))[:, None]
        radar_m = np.hypot(np.hypot(self.cell_m / 2, pulse_m / 4), RANGE_SHARE * plots.range_m)
        self.sigma_m = np.hypot(np.hypot(place_m, hull_m * along), radar_m)
        sideways_deg = np.degrees(np.hypot(place_m, hull_m * across) / np.maximum(plots.range_m, 1))
        self.sigma_deg = np.hypot(sideways_deg, np.hypot(LEAST_DEG, beam_deg / 10))
        self.blur_m = np.hypot(pulse_m + self.cell_m, plots.range_m * np.radians(beam_deg))

    @property
    def is_whole(self) -> Flags:
        return ~(self.plots.land | self.plots.clipped)

    def within(
        self, error_deg: float, error_m: float, off_deg: Floats | float, off_m: Floats | float
    ) -> Flags:
        return np.asarray((abs(self.error_deg - error_deg) < off_deg) & (abs(self.error_m - error_m) < off_m))
