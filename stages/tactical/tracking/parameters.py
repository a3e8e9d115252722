"""The numbers of the tracker's model."""

from typing import NamedTuple


class Parameters(NamedTuple):
    # Motion. Noise is the root of the acceleration's spectral density.
    steady_noise: float = 0.03  # m/s^1.5
    turning_noise: float = 0.6  # m/s^1.5
    swerve: float = 0.2  # rad/s^0.5: more noise across the course, in proportion to speed
    ship_m: float = 70.0  # a hull this long manoeuvres half as hard and half as often as a boat
    rest_s: float = 400.0  # mean time at rest
    leg_s: float = 300.0  # and on a steady course
    turn_s: float = 15.0  # and in a turn
    creep_mps: float = 0.5  # the speed at which a target starts and stops
    first_mps: float = 7.0  # r.m.s. of each part of a new target's velocity

    # Measurement, as standard errors.
    least_error_m: float = 1.5
    least_error_deg: float = 0.12
    error_per_depth: float = 0.1
    error_per_breadth: float = 0.05
    error_per_growth: float = 0.3  # an echo that gains or sheds a part moves its centre
    wander_per_extent: float = 0.02
    wander_deg: float = 0.1
    wander_s: float = 12.0
    strength_spread: float = 1.0  # natural logarithm
    memory_plots: float = 20.0

    # Existence, by the turn.
    detection: float = 0.92
    fade: float = 0.1
    reappearance: float = 0.4
    survival: float = 0.999
    spike_survival: float = 0.3
    spike_share: float = 0.3
    births: float = 1.0
    births_m: float = 500.0
    ghost_plots: float = 20.0
    left: float = 1.0
    compass_gain: float = 3.0
    ghost_deg: float = 8.0
    ghost_m: float = 80.0
    ghost_depth: float = 0.6
    ghost_sigmas: float = 2.5
    ghost_mps: float = 0.3
    ghost_memory: float = 8.0
    parent_mps: float = 1.0
    side_m: float = 3000.0
    multiple_strength: float = 0.8
    first_restless: float = 0.1
    restless_s: float = 100.0
    restless: float = 1.5
    ended: float = 0.02
    guess_plots: float = 3.0
    learning: float = 2.0
    wander_per_scatter: float = 0.5
    least: float = 0.003
    persist: float = 300.0
    merged_coasts: float = 3.0
    hidden_rule: float = 0.0
    k_rate: float = 1.0
    k_afloat: float = 1.0
    k_lasting: float = 0.05
    clutter: float = 1.0
    side_widths: float = 4.0
    multiple_widths: float = 0.7
    side_strength: float = 0.25
    confirmation: float = 0.995

    # Motion state.
    under_way_sigmas: float = 3.0
    at_rest_probability: float = 0.8
