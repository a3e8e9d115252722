"""The numbers of the tracker's model."""

from typing import NamedTuple


class Parameters(NamedTuple):
    # Motion. Noise is the root of the acceleration's spectral density.
    steady_noise: float = 0.0289  # m/s^1.5
    turning_noise: float = 1.32  # m/s^1.5
    swerve: float = 0.36  # rad/s^0.5: more noise across the course, in proportion to speed
    ship_m: float = 45.9  # a hull this long manoeuvres half as hard and half as often as a boat
    rest_s: float = 341.0  # mean time at rest
    leg_s: float = 654.0  # and on a steady course
    turn_s: float = 37.5  # and in a turn
    creep_mps: float = 0.357  # the speed at which a target starts and stops
    first_mps: float = 8.47  # r.m.s. of each part of a new target's velocity

    # Measurement, as standard errors.
    least_error_m: float = 1.37
    least_error_deg: float = 0.0619
    error_per_depth: float = 0.125
    error_per_breadth: float = 0.0537
    error_per_growth: float = 0.192  # an echo that gains or sheds a part moves its centre
    wander_deg: float = 0.0801
    wander_s: float = 4.0
    strength_spread: float = 1.37  # natural logarithm
    memory_plots: float = 20.0

    # Existence, by the turn.
    detection: float = 0.87
    fade: float = 0.13
    reappearance: float = 0.32
    survival: float = 0.99
    spike_survival: float = 0.0436
    spike_share: float = 0.31
    births: float = 0.747
    births_m: float = 350.0
    ghost_plots: float = 7.36
    left: float = 1.29
    compass_gain: float = 3.09
    ghost_deg: float = 8.0
    ghost_m: float = 30.0
    ghost_depth: float = 1.01
    ghost_sigmas: float = 2.5
    ghost_mps: float = 0.3
    ghost_memory: float = 8.0
    parent_mps: float = 1.0
    side_m: float = 3000.0
    multiple_strength: float = 0.8
    first_restless: float = 0.12
    restless_s: float = 100.0
    restless: float = 0.842
    ended: float = 0.063
    wander_per_noise: float = 0.263
    roam_weight: float = 1.5
    roam_share: float = 0.5
    widest_wander: float = 0.177
    rest_noise: float = 0.1
    stop_s: float = 26.1
    mode: float = 1.0
    least: float = 0.00168
    persist: float = 234.0
    merged_coasts: float = 2.42
    hidden_rule: float = 0.0
    k_rate: float = 0.594
    k_afloat: float = 6.14
    k_lasting: float = 0.0318
    clutter: float = 1.42
    side_widths: float = 12.0
    multiple_widths: float = 0.7
    side_strength: float = 0.232
    confirmation: float = 0.989

    # Motion state.
    under_way_sigmas: float = 2.59
    at_rest_probability: float = 0.815
