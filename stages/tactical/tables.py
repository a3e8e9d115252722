"""The tracker's state: structured arrays, whose rows the compiled loops read by field name.

A *phase* is the beam's bearing in turns, counted on without wrapping. It tells one passing of
the beam from the next, wherever the bow points.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.void]
Row = Any

STILL, STEADY, TURNING = range(3)  # the models
UNDECIDED, AT_REST, UNDER_WAY = range(3)  # a track's headway
STILL_MPS = 0.01  # below this relative speed, the closest approach is now
SOUND_QUALITY = 2.0  # a track that gains less in a turn may be living on clutter
MARKS = 32  # in a track's wake

# Pairs are along the beam, then across it, unless they are north and east.
PLOT = np.dtype(
    [
        ("time_s", "f8"),
        ("phase", "f8"),
        ("range_m", "f8"),
        ("bearing", "f8"),  # in turns
        ("width", "f8"),  # in turns
        ("extent", "f8", 2),
        ("guess", "f8", 2),  # variance of its place, going by its extent
        ("least", "f8", 2),  # variance that no track can learn away
        ("length_m", "f8"),
        ("label", "i8"),
        ("confidence", "f8"),
        # In the tracks' plane, by the latest fix:
        ("north_m", "f8"),
        ("east_m", "f8"),
        ("cosine", "f8"),  # of its bearing
        ("sine", "f8"),
        ("cell", "i8", 2),  # in each layer of the clutter map
        ("cell_area", "f8", 2),
        # For one step:
        ("owner", "i8"),  # the track that it was assigned to
        ("parent", "i8"),  # a confirmed track within whose echo it lies
        ("heir", "i8"),  # a track that it covers, and that has no plot
        ("used", "?"),
        ("counted", "?"),  # in the clutter map
        ("wanted", "?"),  # by a track that is not ready
        ("shadowed", "?"),  # behind a near vessel
        # For good:
        ("fragment", "?"),  # it has had a parent
        ("clipped", "?"),
        ("fixed", "?"),
        ("doppler", "?"),
    ],
    align=True,
)

MODEL = np.dtype(
    [
        ("chance", "f8"),
        ("state", "f8", 4),  # north, east, and their rates
        ("covariance", "f8", (4, 4)),
        ("agility", "f8", 3),  # spectral density of the acceleration: north, mixed, east
        ("wander", "f8"),  # and of the velocity
    ]
)

TRACK = np.dtype(
    [
        ("time_s", "f8"),  # of the estimate
        ("state", "f8", 4),  # the mean of the models
        ("velocity", "f8", 2),  # as reported when under way
        ("models", MODEL, 3),
        ("wild", "?"),  # its last plot was far off
        # Its life:
        ("id", "i8"),  # 0 while it is not reported
        ("status", "i8"),
        ("score", "f8"),  # log likelihood ratio of a target against clutter
        ("hits", "i8"),
        ("misses", "i8"),  # in a row
        ("hidden", "i8"),  # turns in another's echo since it had its own
        ("manual", "?"),
        ("silent_until_s", "f8"),  # after it was cancelled
        ("quality", "f8"),  # running mean of what a turn adds to the score
        ("cells", "i8", (2, 2)),  # its last two in each layer of the clutter map
        ("strays", "f8", (2, 2)),  # its own share of their counts
        # The beam:
        ("width", "f8"),  # of its echo, in turns
        ("passed", "f8"),  # phase of the beam's last passing
        ("due", "f8"),  # phase of the next
        ("due_s", "f8"),
        ("ready", "?"),  # every plot that could be its own has come
        # Its echo:
        ("extent", "f8", 2),
        ("guess", "f8", 2),
        ("scatter", "f8", 2),  # measured variance of its plots
        ("misfit", "f8", 2),  # mean square of their distance from the estimate
        ("samples", "f8"),
        ("variance", "f8", 2),  # what the filter assumes, from guess and scatter
        ("trail", "f8", (2, 3)),  # time, north and east of its last two plots
        ("length_m", "f8"),
        ("lengths", "f8"),  # how many plots that rests on
        # A merged echo, for one step:
        ("cover", "i8"),  # the plot that it could hide in
        ("cover_distance", "f8"),
        ("merged", "?"),
        ("leads", "?"),  # it is the nearer to the plot
        ("eclipsed", "?"),  # the plot says nothing of it
        ("shift", "f8", 2),  # north and east
        # Whether it moves:
        ("headway", "i8"),
        ("born_s", "f8"),
        ("home", "f8", 2),  # its mean place
        ("course", "f8", 2),  # a unit vector
        ("run", "i8"),  # plots in a row that bore it out
        ("run_score", "f8"),  # what they added to the score
        ("run_s", "f8"),  # since when
        ("creeping", "?"),  # its wake shows that it moves
        ("creep", "f8", 2),  # at this velocity
        ("marks", "i8"),  # complete ones in its wake
        ("marked_s", "f8"),  # when the last was
        ("unmarked", "i8"),  # plots since then
        ("wake", "f8", (MARKS, 3)),  # time, north and east
        # Its class:
        ("label", "i8"),
        ("confidence", "f8"),
        ("voters", "f8"),  # faded count of the plots that had a class
    ],
    align=True,
)
