"""All that is kept of one track."""

from stages.common.rows import Row
from stages.tactical.tracking.echo import Echo
from stages.tactical.tracking.existence import Existence
from stages.tactical.tracking.imm import Imm


class Track(Row):
    imm: Imm
    existence: Existence
    echo: Echo
    id: int  # 0 while it is not reported
    status: int
    motion: int
    born_s: float
    origin: complex  # its first plot
    hits: int
    misses: int  # in a row
    merged: int  # turns in a row for which it has shared another's echo
    ashore: float  # the recent share of its plots that were
    ghost: float  # the recent share of its `tests` in which it seemed one
    tests: int
    manual: bool
    silent_until_s: float  # after it was cancelled
    # The beam:
    passed: float  # the phase of its last passing
    due: float  # and of its next
    due_s: float
    predicted: bool  # to that time
    ready: bool  # every plot that could be its own has come
    # The class:
    label: int
    confidence: float
    voters: float  # faded count of the plots that had a class
