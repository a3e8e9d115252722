"""The numbers of the tracker's model.

All are fitted, starting from those of Brekke, Hem and Tokle (2021). docs/tracking.md says to what.
"""

from typing import NamedTuple


class Parameters(NamedTuple):
    # Motion. Noise is the root of the acceleration's spectral density.
    steady_noise: float = 0.029  # m/s^1.5
    turning_noise: float = 1.5  # m/s^1.5
    swerve: float = 0.46  # rad/s^0.5: more noise across the course, in proportion to speed
    ship_m: float = 43.0  # a hull this long manoeuvres half as hard and half as often as a boat
    rest_s: float = 300.0  # mean time at rest
    leg_s: float = 800.0  # on a steady course
    turn_s: float = 38.0  # in a turn
    stop_s: float = 14.0  # and all but stopped
    creep_mps: float = 0.37  # the speed at which a target starts and stops
    first_mps: float = 7.2  # r.m.s. of each part of a new target's velocity

    # Measurement, as standard errors. The shares of the extent are first guesses, which each track corrects.
    least_error_m: float = 1.4
    least_error_deg: float = 0.2
    error_per_depth: float = 0.1
    error_per_breadth: float = 0.06
    error_per_growth: float = 0.19  # an echo that gains or sheds a part moves its centre
    wander_per_noise: float = 0.35
    wander_s: float = 9.0  # the time in which the wander is forgotten
    strength_spread: float = 1.4  # natural logarithm

    # Existence. Probabilities are by the turn.
    detection: float = 0.87  # while the target is visible
    fade: float = 0.13
    reappearance: float = 0.3
    survival: float = 0.99
    births: float = 0.4  # new targets a turn, in a square whose side is their range plus births_m
    births_m: float = 380.0
    spike_share: float = 0.31  # of the clutter, which shows again
    spike_crowding: float = 500.0  # false plots to a new target, where a spike has even odds to last a turn
    confirmation: float = 0.99
    ending: float = 0.056

    # Motion state.
    under_way_sigmas: float = 2.8
    at_rest_probability: float = 0.82
