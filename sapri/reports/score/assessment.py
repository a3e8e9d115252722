"""Compares targets with truth, scan by scan."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from sapri.reports.score import findings
from sapri.reports.score.classes import confusion
from sapri.reports.score.figures import Alarms, Holding, Score
from sapri.reports.score.matching import errors, gospa_m2, match
from sapri.reports.score.rows import TARGET, TRUTH, Plane, Row, Table, table
from sapri.reports.score.scans import on_scans
from stages.messages import Flags
from stages.tactical.alarms.settings import AlarmSettings

UNDER_WAY_MPS = 1.0
RIGHT_WITHIN_MPS, RIGHT_WITHIN_SHARE = 1.0, 0.2  # of the true speed


def score(
    targets: Iterable[Row],
    truth: Iterable[Row],
    limits: AlarmSettings | None = None,
    span_s: tuple[float, float] | None = None,
) -> Score:
    """Rows as in a `--targets` file against rows as in the simulator's truth, in any order.

    `limits` are those that the targets were judged dangerous by. `span_s` is the first and the last time
    to score: by default those of the truth or, if that is empty, of the targets.
    """
    return Assessment(table(targets, TARGET), table(truth, TRUTH), limits or AlarmSettings(), span_s).score()


class Assessment:
    def __init__(
        self, targets: Table, truth: Table, limits: AlarmSettings, span_s: tuple[float, float] | None = None
    ) -> None:
        self.plane = Plane(targets, truth)
        scans, tracks, vessels = on_scans(targets, truth, self.plane, span_s)
        matched = match(vessels, tracks)
        self.scans, self.tracks, self.vessels, self.matched = scans, tracks, vessels, matched
        self.on_vessel = np.isin(np.arange(len(tracks)), matched)
        self.findings = [
            *findings.misses(vessels, matched, scans),
            *findings.switches(vessels, tracks, matched, scans),
            *findings.false_tracks(tracks, self.on_vessel),
        ]
        has_own_ship = not len(vessels) or np.isfinite(vessels.relative_velocity).any()
        is_long = scans.end_s - scans.start_s > findings.TIMELY_S
        self._judges_alarms = is_long and has_own_ship and not np.isnan(tracks["dangerous"]).any()
        if self._judges_alarms:
            self.findings += findings.dangers(vessels, tracks, matched, scans, limits)
            self.findings += findings.false_alarms(vessels, tracks, matched, limits)

    def score(self) -> Score:
        vessels, tracks, in_view = self.vessels, self.tracks, self.vessels.in_view
        duration_s = max(self.scans.end_s - self.scans.start_s, self.scans.turn_s)
        vessel = np.flatnonzero(in_view & (self.matched >= 0))
        classes, classes_right = confusion(vessels, tracks, vessel, self.matched[vessel])
        vessel = vessel[np.isfinite(vessels.offset[vessel])]
        error, range_m = errors(vessels, tracks, vessel, self.matched[vessel]), abs(vessels.offset[vessel])
        kinds = Counter(finding.kind for finding in self.findings)
        alarms = Alarms(
            judged_s=duration_s * self._judges_alarms,
            dangers=kinds["alarm"] + kinds["late_alarm"] + kinds["missed_alarm"],
            late=kinds["late_alarm"] + kinds["missed_alarm"],
            missed=kinds["missed_alarm"],
            false=kinds["false_alarm"],
            false_on_vessels=self._mostly("false_alarm", self.on_vessel),
        )
        return Score(
            duration_s=duration_s,
            scans=self.scans.total,
            vessels=len(np.unique(vessels.number[in_view])),
            all=self._holding(in_view),
            under_way=self._holding(in_view & (abs(vessels.velocity) >= UNDER_WAY_MPS)),
            at_rest=self._holding(in_view & (abs(vessels.velocity) < UNDER_WAY_MPS)),
            out_of_view=self._holding(~in_view),
            switches=kinds["switch"],
            false_tracks=kinds["false_track"],
            false_tracks_under_way=self._mostly("false_track", abs(tracks.velocity) >= UNDER_WAY_MPS),
            unmatched=int((~self.on_vessel).sum()),
            gospa_m2=gospa_m2(vessels, tracks, ~np.isin(np.arange(len(tracks)), self.matched[~in_view])),
            alarms=alarms,
            classes=classes,
            classes_right=classes_right,
            ranged=len(vessel),
            along_m=float(error.real.sum()),
            across_by_range_m2=float(error.imag @ range_m),
            range_m2=float(range_m @ range_m),
        )

    def _holding(self, chosen: Flags) -> Holding:
        matched, true = self.matched[chosen], self.vessels.velocity[chosen]
        error_mps = abs(np.append(self.tracks.velocity, np.nan)[matched] - true)
        right = error_mps <= RIGHT_WITHIN_MPS + RIGHT_WITHIN_SHARE * abs(true)
        return Holding(len(matched), *(int(each.sum()) for each in (matched >= 0, np.isfinite(true), right)))

    def _mostly(self, kind: str, flags: Flags) -> int:
        """How many findings of a kind have the flag in most of their states."""
        return sum(bool(flags[each.states].mean() > 0.5) for each in self.findings if each.kind == kind)
