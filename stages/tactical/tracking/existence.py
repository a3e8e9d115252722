"""The probability that a track follows a target: integrated PDA (Musicki and Evans 2004).

A target is visible, or hidden by a fade or a shadow (Brekke, Hem and Tokle 2021). A track may also follow a
spike: clutter that shows again, and the longer, the denser it is. So a few plots in a row prove little there.
"""

import math

from stages.common.rows import Row
from stages.compiled import compiled
from stages.tactical.tracking.parameters import Parameters

CROWDING_PLOTS = 6  # over which it is averaged


class Existence(Row):
    visible: float
    hidden: float
    spike: float
    log_crowding: float  # of the false plots to a new target, where its plots have been


@compiled
def start(existence: Existence, unexplained: float, births: float, clutter: float, p: Parameters) -> None:
    """From a plot that no other track explains with this probability, and two densities at its place."""
    share, existence.log_crowding = unexplained / (births + clutter), math.log(clutter / births)
    existence.visible, existence.hidden, existence.spike = (
        share * births,
        0.0,
        share * clutter * p.spike_share,
    )


@compiled
def predict(existence: Existence, p: Parameters) -> None:
    fading = p.fade * existence.visible - p.reappearance * existence.hidden
    existence.visible = p.survival * (existence.visible - fading)
    existence.hidden = p.survival * (existence.hidden + fading)
    existence.spike /= 1 + p.spike_crowding * math.exp(-existence.log_crowding)


@compiled
def learn_crowding(existence: Existence, births: float, clutter: float, plots: int) -> None:
    existence.log_crowding += (math.log(clutter / births) - existence.log_crowding) / min(
        plots, CROWDING_PLOTS
    )


@compiled
def detection(existence: Existence, p: Parameters) -> float:
    """The probability that the track has a plot in this turn, before any is seen."""
    return p.detection * (existence.visible + existence.spike)


@compiled
def update(existence: Existence, detected: float, p: Parameters) -> float:
    """`detected` is the probability that a plot is the track's. Returns that it follows anything."""
    expected = detection(existence, p)
    missed = (1 - detected) / (1 - expected)
    shown = missed * (1 - p.detection) + detected * p.detection / max(expected, 1e-300)
    existence.visible *= shown
    existence.spike *= shown
    existence.hidden *= missed
    return existence.visible + existence.hidden + existence.spike


@compiled
def of_target(existence: Existence) -> float:
    return existence.visible + existence.hidden
