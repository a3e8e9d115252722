"""What travels along the radar chain.

    acquisition -Frame-> segmentation -Echoes-> features -Features-> classifiers -Votes->
    combiner -Classified-> tactical -Targets->

Own ship, AIS, ticks and commands travel the same way, but skip the classifiers. Times are Unix
seconds, angles are degrees clockwise, and an unknown number is NaN.
"""

import math
from dataclasses import fields
from functools import cache
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from pipeline.messages import Message, Record

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Video = NDArray[Any]  # spokes x cells, of unsigned integers

NON_VESSEL: Final = "non_vessel"
UNKNOWN: Final = "unknown"
STATUSES: Final = ("acquiring", "tracking", "lost")
ACQUIRING, TRACKING, LOST = range(len(STATUSES))
MOTIONS: Final = (None, "at_rest", "under_way")
UNDECIDED, AT_REST, UNDER_WAY = range(len(MOTIONS))
CHIP_SIDE: Final = 32
MEASURES: Final = (
    "log_length",  # along the echo's main axis
    "log_width",
    "log_area",
    "log_depth",  # along the beam
    "log_span",  # across the beam
    "log_core_depth",  # of the part above half the peak
    "log_core_span",
    "log_length_spread",  # standard deviations, weighted by brightness
    "log_width_spread",
    "log_depth_spread",
    "log_span_spread",
    "log_cell_depth",  # the resolution at the echo
    "log_cell_span",
    "log_raggedness",  # outline squared over area; 0 for a square
    "log_contrast",
    "log_kurtosis",  # of brightness along the main axis
    "fill",  # area over length times width
    "along_beam",  # cosine between the main axis and the beam
    "slant",  # correlation of depth and span
    "skew",
    "peak",  # as shares of full scale
    "mean",
    "deviation",
    "background",
    "flat_share",  # of the cells, those near the peak
    "core_share",
    "log_range",
    "log_true_length",  # with beam width and pulse length taken off
    "log_point_depth",  # the extent of a small echo at this range
    "log_point_span",
    "log_depth_in_points",
    "log_span_in_points",
)


def _blank(kind: Any, time_s: Floats) -> dict[str, Any]:
    count = len(time_s)
    blanks = np.full(count, np.nan), np.zeros(count, bool), np.zeros(count, np.int64), ("",) * count
    return {name: blanks[index] for name, index in _column_kinds(kind)} | {"time_s": time_s}


@cache
def _column_kinds(kind: Any) -> list[tuple[str, int]]:
    kinds: list[object] = [Floats, Flags, Integers, tuple[str, ...]]
    return [(each.name, kinds.index(each.type)) for each in fields(kind) if each.type in kinds]


class Frame(Message):
    """Consecutive spokes at one range scale, a row of `video` each."""

    perishable = True

    video: Video  # spokes x cells
    full_scale: float  # the largest value that a cell can hold
    start_m: float  # range of the middle of the first cell
    cell_m: float  # the depth of a cell
    time_s: Floats  # of each spoke
    angle_deg: Floats  # from the bow
    heading_deg: Floats  # true, once it has left acquisition
    magnetic: bool = False  # the heading that a decoder found is magnetic
    doppler: tuple[int, int] = (0, 0)  # the cell values that flag approaching and receding; 0 for none

    @property
    def scale(self) -> tuple[object, ...]:
        """Equal for frames whose spokes can be laid side by side."""
        cells = self.video.shape[1], self.video.dtype, self.full_scale, self.doppler
        return self.start_m, self.cell_m, self.magnetic, *cells


class Image(Message):
    """One whole radar picture, such as a satellite scene."""

    source: str  # its file
    pixels: Bytes | Singles  # none negative
    pixel_m: float  # NaN if it is measured in pixels


class OwnShip(Message):
    """A fix of the antenna's position and motion over the ground."""

    time_s: float
    north_m: float  # in a plane that starts at the first fix, with true north at the ship
    east_m: float
    lat: float
    lon: float
    course_deg: float  # true
    speed_mps: float


class HeadingStep(Message):
    """Another compass has taken over: headings now read this much more, though the bow has not swung."""

    time_s: float
    step_deg: float


class AisReport(Message):
    """What one AIS message says of another vessel: its position, its particulars, or both."""

    time_s: float
    mmsi: int
    class_b: bool = False  # false for class A
    lat: float = math.nan
    lon: float = math.nan
    course_deg: float = math.nan
    speed_mps: float = math.nan
    heading_deg: float = math.nan
    at_anchor: bool = False  # true also if moored
    name: str = ""
    ship_type: int = 0  # the AIS code; 0 is unknown
    length_m: float = math.nan
    beam_m: float = math.nan


class Sweep(Record):
    """How far the antenna has come. Every echo that ended before it has been reported."""

    time_s: float
    turns: float  # rotation since the start; the fraction is the angle from the bow
    heading_deg: float
    cell_m: float = math.nan  # the resolution of the video or image
    beam_deg: float = math.nan  # the extent of a small echo
    pulse_m: float = math.nan
    reach_m: float = math.nan  # to the end of the video


class Plots(Record):
    """Where echoes are, a row each."""

    time_s: Floats
    range_m: Floats
    angle_deg: Floats  # from the bow
    heading_deg: Floats
    depth_m: Floats  # extent in range
    width_deg: Floats  # extent in bearing
    land: Flags  # too large for a vessel: rain, or land that is not yet remembered
    clipped: Flags  # the video broke off within the echo, so its bearing is a poor guess
    length_m: Floats  # with beam width and pulse length taken off
    doppler: Integers  # 1 is approaching, -1 receding, 0 not flagged
    fixed: Flags  # it has stayed in one place, as a buoy or an anchored ship does
    ashore: Flags  # on land or in its shadow, where only what moves is a target
    strength: Floats  # depth times width in degrees, summed over its cells by their share of full scale
    clutter: Floats  # false plots that the video around it suggests, per square metre and turn

    @classmethod
    def of(cls, time_s: Floats, **known: Any) -> "Plots":
        """With the other numbers unknown, and the other flags off."""
        return cls(**_blank(cls, time_s) | known)

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def bearing_deg(self) -> Floats:
        """True where the heading is known, else from the bow."""
        return (self.angle_deg + np.nan_to_num(self.heading_deg)) % 360


class Boxes(Record):
    """Where the echoes of one image are, a row each."""

    source: str
    unit: str  # of the echoes' sizes: "m" or "px"
    box: Floats  # x0, y0, x1, y1, in pixel edges

    def __len__(self) -> int:
        return len(self.box)


class Patches(Record):
    """The video under each echo: small pictures of unequal size, laid end to end."""

    shape: Integers  # echoes x (rows, columns)
    spacing: Floats  # echoes x (between rows, between columns), in metres or pixels
    background: Floats  # the level around each echo, as a share of full scale
    values: Singles  # as a share of full scale
    mask: Flags  # which of the values belong to the echo


class Echoes(Message):
    """The echoes that were completed by one frame; often none."""

    perishable = True

    sweep: Sweep
    plots: Plots | Boxes  # boxes for an image
    patches: Patches


class Shore(Message):
    """The land that the radar knows of, once a turn."""

    perishable = True

    time_s: float
    true_bearing: bool  # the bearings are true; else from the bow
    range_m: Floats  # of the nearest land in each degree of bearing; infinite where there is none


class Candidates(Message):
    """Whatever could be a ship in one image, for a model of scenes. Many of the boxes overlap."""

    image: Image
    box: Floats  # candidates x (x0, y0, x1, y1)
    traits: Singles  # how each was found


class Features(Message):
    """Echoes as the classifiers see them."""

    perishable = True

    batch: int  # counts these messages, so that votes find their plots
    sweep: Sweep
    plots: Plots | Boxes
    measures: Singles  # echoes x MEASURES
    chips: Bytes  # echoes x 32 x 32, with the main axis along the rows


class Votes(Message):
    """One classifier's answer for one batch of features."""

    batch: int  # that of the features
    member: str  # the classifier's name
    scores: Singles  # echoes x classes, each in [0, 1]


class Classified(Message):
    """Plots with their class, and the votes that it rests on."""

    perishable = True

    sweep: Sweep
    plots: Plots | Boxes
    classes: tuple[str, ...]
    members: tuple[str, ...]  # those that voted in time
    missing: tuple[str, ...]  # those that did not vote in time
    votes: Singles  # members x echoes x classes
    label: Integers  # index into `classes`; -1 is unknown
    confidence: Floats  # the calibrated probability of the class


class Targets(Message):
    """Tracks that the antenna has just passed, a row each: every track comes once a turn."""

    time_s: Floats
    id: Integers  # never used again
    status: Integers  # index into STATUSES
    range_m: Floats
    bearing_deg: Floats
    true_bearing: bool  # the bearings are true; else from the bow
    north_m: Floats
    east_m: Floats
    lat: Floats
    lon: Floats
    course_deg: Floats  # true, over the ground
    speed_mps: Floats
    relative_course_deg: Floats  # of the motion relative to own ship, referred like the bearing
    relative_speed_mps: Floats
    cpa_m: Floats  # the distance at the closest point of approach
    tcpa_s: Floats  # negative once past
    label: tuple[str, ...]  # the class, built up over the track's plots
    confidence: Floats
    length_m: Floats
    manual: Flags  # acquired by hand
    coasting: Flags  # it had no plot this turn
    motion: Integers  # index into MOTIONS: over the ground, or without a fix relative to own ship
    range_error_m: Floats  # standard errors of the place, along the line of sight
    cross_error_m: Floats  # and across it
    range_rate_error_mps: Floats  # and of the velocity
    cross_rate_error_mps: Floats
    range_rate_mps: Floats  # the estimate of the relative velocity, whatever `motion` says
    cross_rate_mps: Floats  # clockwise
    # The tracker leaves the rest blank, for the stages after it.

    has_track: Flags  # false if it is known only from AIS
    mmsi: Integers  # 0 is none
    name: tuple[str, ...]
    ais: tuple[str, ...]  # "matched", "no_ais", "no_echo", "position_differs", "size_differs" or empty
    ais_motion: Flags  # its motion is what AIS reports
    ais_length: Flags  # and its length
    dangerous: Flags  # within the limits of CPA and TCPA
    risk: Floats  # for ranking, from 0 to 1: how near, how soon and how sure the closest approach is
    encounter: tuple[str, ...]  # "head_on", "crossing", "overtaking", "overtaken" or empty

    @classmethod
    def of(cls, time_s: Floats, **known: Any) -> "Targets":
        """With the other numbers unknown, the other flags off, and the other texts empty."""
        return cls(**_blank(cls, time_s) | known)


class Zones(Message):
    """The guard zones that are in force."""

    zones: tuple[dict[str, Any], ...]  # each has the keys of a zone in the configuration


class Alarm(Message):
    """A change in the state of one alarm."""

    time_s: float
    key: str  # names the alarm for as long as it lasts, such as "cpa.17"; letters, digits, _ and dots
    kind: str  # "cpa", "shore", "zone", "lost_target", "lost_sensor" or "capacity"
    state: str  # "raised", "acknowledged" or "cleared"
    text: str  # what to tell the watchkeeper
    target: int = 0  # its id; 0 is none
