"""The numbers of the tracker's model."""

from typing import NamedTuple


class Parameters(NamedTuple):
    # Motion. Noise is the root of the acceleration's spectral density.
    steady_noise: float = 0.0289  # m/s^1.5
    turning_noise: float = 1.32  # m/s^1.5
    swerve: float = 0.36  # rad/s^0.5: more noise across the course, in proportion to speed
    ship_m: float = 55.6  # a hull this long manoeuvres half as hard and half as often as a boat
    rest_s: float = 425.0  # mean time at rest
    leg_s: float = 654.0  # and on a steady course
    turn_s: float = 37.5  # and in a turn
    creep_mps: float = 0.283  # the speed at which a target starts and stops
    first_mps: float = 8.47  # r.m.s. of each part of a new target's velocity

    # Measurement, as standard errors.
    least_error_m: float = 1.37
    least_error_deg: float = 0.0619
    error_per_depth: float = 0.125
    error_per_breadth: float = 0.0537
    error_per_growth: float = 0.157  # an echo that gains or sheds a part moves its centre
    wander_deg: float = 0.0801
    wander_s: float = 10.0
    strength_spread: float = 1.0  # natural logarithm
    memory_plots: float = 20.0

    # Existence, by the turn.
    detection: float = 0.876
    fade: float = 0.0731
    reappearance: float = 0.581
    survival: float = 0.999
    spike_survival: float = 0.118
    spike_share: float = 0.3
    births: float = 0.9
    births_m: float = 546.0
    ghost_plots: float = 20.0
    left: float = 0.6
    compass_gain: float = 2.44
    ghost_deg: float = 8.0
    ghost_m: float = 80.0
    ghost_depth: float = 0.6
    ghost_sigmas: float = 2.5
    ghost_mps: float = 0.3
    ghost_memory: float = 8.0
    parent_mps: float = 1.0
    side_m: float = 3000.0
    multiple_strength: float = 0.8
    first_restless: float = 0.12
    restless_s: float = 100.0
    restless: float = 0.842
    ended: float = 0.05
    wander_per_noise: float = 0.7
    roam_weight: float = 1.5
    roam_share: float = 0.5
    widest_wander: float = 0.2
    rest_noise: float = 0.1
    stop_s: float = 78.7
    least: float = 0.002
    persist: float = 162.0
    merged_coasts: float = 3.0
    hidden_rule: float = 0.0
    k_rate: float = 1.0
    k_afloat: float = 2.0
    k_lasting: float = 0.04
    clutter: float = 1.3
    side_widths: float = 4.0
    multiple_widths: float = 0.7
    side_strength: float = 0.25
    confirmation: float = 0.993

    # Motion state.
    under_way_sigmas: float = 2.0
    at_rest_probability: float = 0.815
