"""How far each echo of a turn lies from each vessel that AIS reports."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from stages.messages import Features, Flags, Floats, Plots
from stages.tactical.ais.errors import Vectors, polar_error, radar_variance
from stages.tactical.ais.offsets import Looks, Offsets, fit_to_look_at, in_window
from stages.tactical.ais.vessels import Picture, bearing_of, polar

STALE_S, STALE_AT_REST_S = 20.0, 200.0
NEAREST_M = 50.0
UNDER_WAY_MPS = 1.5  # the echo of a faster vessel is not fixed, and that of a slower one is not ashore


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

        offset = picture.offset[:, None] + picture.reckoned_velocity[:, None] * (
            plots.time_s - picture.time_s
        )
        self.range_m: Floats = np.maximum(np.abs(offset), 1)
        self.error = polar_error(polar(plots.range_m, plots.bearing_deg), offset)
        self.variance = picture.variance[:, None] + radar_variance(
            self.range_m, self.cell_m, pulse_m, beam_deg
        )
        self.angle_deg = (bearing_of(picture.offset) - plots.heading_deg[len(plots) // 2]) % 360
        self.blur_m = np.hypot(pulse_m + self.cell_m, plots.range_m * np.radians(beam_deg))

        self.speed_mps: Floats = np.abs(picture.velocity)
        self.is_still = self.speed_mps == 0
        self.is_fresh = abs(picture.age_s) <= np.where(self.is_still, STALE_AT_REST_S, STALE_S)
        self.is_fresh &= abs(picture.offset) > NEAREST_M

    @property
    def is_whole(self) -> Flags:
        return ~(self.plots.land | self.plots.clipped)

    def looks(self) -> Looks:
        near = in_window(self.error, self.range_m) & self.is_whole & self.is_of_turn
        near &= ~np.where(self.speed_mps[:, None] > UNDER_WAY_MPS, self.plots.fixed, self.plots.ashore)
        chosen = fit_to_look_at(self.picture.offset, self.picture.variance, self.is_fresh & near.any(axis=1))
        rows, columns = np.nonzero(near[chosen])
        at = chosen[rows], columns
        mmsi = np.array([vessel.mmsi for vessel in self.picture.vessels])[at[0]]
        return Looks(
            mmsi,
            self.range_m[at],
            self.angle_deg[at[0]],
            self.error[at],
            self.variance[at],
            np.ones(len(rows)),
        )

    def residual(self, offsets: Offsets) -> tuple[Vectors, Vectors]:
        """The errors that the misalignment leaves, and their variances."""
        expected, doubt = offsets.error(np.abs(self.picture.offset), self.angle_deg)
        return self.error - expected[:, None], self.variance + doubt[:, None]
