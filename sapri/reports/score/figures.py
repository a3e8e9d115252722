"""A score as counts, which add up over runs, and the figures that follow from them."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self


class _Counts:
    def __add__(self, other: Self) -> Self:
        return type(self)(**{key: value + getattr(other, key) for key, value in vars(self).items()})


@dataclass(frozen=True)
class Holding(_Counts):
    """Each vessel in view counts once a scan."""

    in_view: int = 0
    held: int = 0
    with_known_motion: int = 0
    with_right_motion: int = 0

    def figures(self) -> dict[str, Any]:
        return {
            "held": _ratio(self.held, self.in_view),
            "held_with_right_motion": _ratio(self.with_right_motion, self.with_known_motion),
            "vessel_scans": self.in_view,
        }


@dataclass(frozen=True)
class Alarms(_Counts):
    judged_s: float = 0.0  # none in a short run, or without own ship's motion or `dangerous`
    dangers: int = 0
    late: int = 0  # the missed among them
    missed: int = 0
    false: int = 0
    false_on_vessels: int = 0


@dataclass(frozen=True)
class Score(_Counts):
    """`sum(scores, Score())` is the score of many runs."""

    duration_s: float = 0.0
    scans: int = 0
    vessels: int = 0  # that were ever in view
    all: Holding = Holding()
    under_way: Holding = Holding()
    at_rest: Holding = Holding()
    out_of_view: Holding = Holding()
    switches: int = 0
    false_tracks: int = 0
    false_tracks_under_way: int = 0
    unmatched: int = 0  # tracks on no vessel, once a scan
    gospa_m2: float = 0.0  # squared, and summed over the scans
    alarms: Alarms = Alarms()
    classes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by the true and the given class
    classes_right: int = 0
    # Sums over the matches, for the least-squares offsets.
    ranged: int = 0
    along_m: float = 0.0
    across_by_range_m2: float = 0.0
    range_m2: float = 0.0

    def figures(self) -> dict[str, Any]:
        """As `sapri score --json` gives them. What is unknown is None."""
        hours = self.duration_s / 3600
        alarms = {
            "dangers": self.alarms.dangers,
            "late_alarms": self.alarms.late,
            "missed_alarms": self.alarms.missed,
            "false_alarms": self.alarms.false,
            "false_alarms_on_vessels": self.alarms.false_on_vessels,
        }
        confusion: dict[str, dict[str, int]] = {}
        for (true, given), count in sorted(self.classes.items()):
            confusion.setdefault(true, {})[given] = count
        return {
            **self.all.figures(),
            "under_way": self.under_way.figures(),
            "at_rest": self.at_rest.figures(),
            "out_of_view": self.out_of_view.figures(),
            "switches": self.switches if self.all.in_view else None,
            "false_tracks": self.false_tracks,
            "false_tracks_per_hour": _ratio(self.false_tracks, hours),
            "false_tracks_under_way_per_hour": _ratio(self.false_tracks_under_way, hours),
            "unmatched_tracks_per_scan": _ratio(self.unmatched, self.scans),
            "gospa_m": round(math.sqrt(self.gospa_m2 / self.scans), 1) if self.scans else None,
            **(alarms if self.alarms.judged_s else dict.fromkeys(alarms)),
            "class_right": _ratio(self.classes_right, self.classes.total()),
            "class_confusion": confusion or None,
            "bearing_offset_deg": _ratio(math.degrees(self.across_by_range_m2), self.range_m2),
            "range_offset_m": _ratio(self.along_m, self.ranged),
            "vessels": self.vessels,
            "scans": self.scans,
            "duration_s": round(float(self.duration_s), 1),
        }


def _ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None
