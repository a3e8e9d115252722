"""The numbers of the tracker's model."""

from typing import NamedTuple


class Parameters(NamedTuple):
    # Motion. Noise is the root of the acceleration's spectral density.
    steady_noise: float = 0.0289  # m/s^1.5
    turning_noise: float = 1.54  # m/s^1.5
    swerve: float = 0.461  # rad/s^0.5: more noise across the course, in proportion to speed
    ship_m: float = 43.2  # a hull this long manoeuvres half as hard and half as often as a boat
    rest_s: float = 341.0  # mean time at rest
    leg_s: float = 799.0  # and on a steady course
    turn_s: float = 37.5  # and in a turn
    creep_mps: float = 0.373  # the speed at which a target starts and stops
    first_mps: float = 7.2  # r.m.s. of each part of a new target's velocity

    # Measurement, as standard errors.
    least_error_m: float = 1.42
    least_error_deg: float = 0.0619
    error_per_depth: float = 0.104
    error_per_breadth: float = 0.0442
    error_per_growth: float = 0.192  # an echo that gains or sheds a part moves its centre
    wander_deg: float = 0.0801
    wander_s: float = 4.62
    strength_spread: float = 1.37  # natural logarithm
    memory_plots: float = 20.0

    # Existence, by the turn.
    detection: float = 0.867
    fade: float = 0.126
    reappearance: float = 0.296
    survival: float = 0.99
    spike_survival: float = 0.0436
    spike_share: float = 0.31
    births: float = 0.493
    births_m: float = 378.0
    ghost_plots: float = 7.36
    left: float = 1.1
    compass_gain: float = 3.09
    ghost_deg: float = 8.0
    ghost_m: float = 30.0
    ghost_depth: float = 0.825
    ghost_sigmas: float = 2.5
    ghost_mps: float = 0.3
    ghost_memory: float = 8.0
    parent_mps: float = 1.0
    side_m: float = 3000.0
    multiple_strength: float = 0.8
    first_restless: float = 0.12
    restless_s: float = 100.0
    restless: float = 0.842
    ended: float = 0.0561
    wander_per_noise: float = 0.444
    roam_weight: float = 1.5
    roam_share: float = 0.5
    widest_wander: float = 0.177
    rest_noise: float = 0.1
    stop_s: float = 20.4
    mode: float = 1.0
    least: float = 0.00129
    persist: float = 242.0
    merged_coasts: float = 2.42
    hidden_rule: float = 0.0
    k_rate: float = 0.594
    k_afloat: float = 4.98
    k_lasting: float = 0.0318
    clutter: float = 1.38
    side_widths: float = 10.1
    multiple_widths: float = 0.7
    side_strength: float = 0.334
    confirmation: float = 0.977

    # Motion state.
    under_way_sigmas: float = 2.5
    at_rest_probability: float = 0.815
