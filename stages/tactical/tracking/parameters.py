"""The numbers of the tracker's model."""

from typing import NamedTuple


class Parameters(NamedTuple):
    # Motion. Noise is the root of the acceleration's spectral density.
    steady_noise: float = 0.03  # m/s^1.5
    turning_noise: float = 0.6  # m/s^1.5
    swerve: float = 0.12  # rad/s^0.5: more noise across the course, in proportion to speed
    ship_m: float = 70.0  # a hull this long manoeuvres half as hard and half as often as a boat
    rest_s: float = 400.0  # mean time at rest
    leg_s: float = 300.0  # and on a steady course
    turn_s: float = 15.0  # and in a turn
    creep_mps: float = 0.5  # the speed at which a target starts and stops
    first_mps: float = 7.0  # r.m.s. of each part of a new target's velocity

    # Measurement, as standard errors.
    least_error_m: float = 1.5
    least_error_deg: float = 0.25
    error_per_depth: float = 0.15
    error_per_breadth: float = 0.08
    error_per_growth: float = 0.3  # an echo that gains or sheds a part moves its centre
    wander_per_extent: float = 0.07
    wander_deg: float = 0.2
    wander_s: float = 12.0
    freedom: float = 5.0  # degrees of freedom of Student's t
    strength_spread: float = 1.0  # natural logarithm
    memory_plots: float = 20.0

    # Existence, by the turn.
    detection: float = 0.92
    fade: float = 0.1
    reappearance: float = 0.4
    survival: float = 0.999
    spike_survival: float = 0.3
    spike_share: float = 0.3
    births: float = 0.01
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
    side_rest: float = 0.08
    clutter: float = 1.0
    side_widths: float = 4.0
    multiple_widths: float = 0.7
    side_strength: float = 0.25
    confirmation: float = 0.995

    # Motion state.
    under_way_sigmas: float = 3.0
    at_rest_probability: float = 0.8
