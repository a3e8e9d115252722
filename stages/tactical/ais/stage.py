"""The stage that makes one target of each vessel, whether radar, AIS or both know of it.

When a vessel passes from one id to another, the row of the new id leaves before the `lost` row of
the old one, so that no later stage finds the vessel missing.
"""

import math
from collections import OrderedDict
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from pipeline.messages import Message
from pipeline.stage import Counters, Stage
from stages.messages import (
    LOST,
    TRACKING,
    AisReport,
    Classified,
    HeadingStep,
    OwnShip,
    Plots,
    Shore,
    Targets,
)
from stages.navigation import DeadReckoning
from stages.tactical.ais.amending import better_motion, variance_of, velocity_variance
from stages.tactical.ais.calibration import Calibration
from stages.tactical.ais.matching import Comparison, Pair, Track, Tracks, expected_echoes
from stages.tactical.ais.vessels import Picture, Vessel, polar
from stages.tactical.ais.view import Chart, View
from stages.tactical.alarms.settings import AisSettings
from stages.tactical.clock import Clock

MOST_VESSELS = 5000
TURN_WITHOUT_VIDEO_S = 2.5
LONGEST_TURN_S = 10.0  # a track that is silent for longer has no video
STEADY_TURNS = 3  # that a finding must last
UNSEEN_TURNS = 10  # in clear view, before an echo counts as missing
ECHO_SIGMAS = 3.0  # from a vessel to the edge of an echo that may be hers
# By then every vessel has reported: one under way, and one that lies still.
ROUND_UNDER_WAY_S, ROUND_S = 35.0, 200.0
UNDER_WAY_MPS = 1.5
ABOARD_M, ABOARD_MPS = 30.0, 1.5
WITHOUT_FIX_S = 60.0  # for so long pairs stand unchecked


class AisFusion(Stage):
    """Corrects and names the rows of tracks, and adds a row a turn for each vessel without a track."""

    def __init__(
        self,
        settings: AisSettings,
        blank_sectors_deg: tuple[tuple[float, float], ...] = (),
        chart: Chart | None = None,
    ) -> None:
        self._own_mmsi = settings.own_mmsi
        self._clock, self._navigation = Clock(), DeadReckoning()
        self._view = View(blank_sectors_deg, chart)
        self._vessels: OrderedDict[int, Vessel] = OrderedDict()  # the longest silent first
        self._current: dict[int, Vessel] = {}
        self._tracks: dict[int, Track] = {}
        self._pairs: dict[int, Pair] = {}
        self._unpaired: dict[int, int] = {}  # turns, by track
        self._picture: Picture | None = None
        self._first_heard_s = self._heard_s = self._video_s = self._reviewed_s = -math.inf
        self._placed_s = -math.inf
        self._turn = 0.0
        self._calibration = Calibration()

    def process(self, message: Message) -> list[Message]:
        self._clock.take(message)
        if isinstance(message, OwnShip):
            self._navigation.update(message)
        elif isinstance(message, AisReport):
            return [message, *self._hear(message)]
        elif isinstance(message, Shore) and message.true_bearing:
            self._view.shore = message
        elif isinstance(message, HeadingStep):
            self._calibration.take_step(message.step_deg)
        now_s = self._clock.elapsed_s
        if not self._current and not self._pairs and now_s > self._heard_s + ROUND_S:
            self._tracks, self._unpaired = {}, {}
            return [self._calibration.correct(message) if isinstance(message, Targets) else message]
        if isinstance(message, Targets):
            return self._name(message)
        if isinstance(message, Classified) and isinstance(message.plots, Plots):
            self._view.take(message.sweep, message.plots)
            self._video_s = now_s
            if (turn := message.sweep.turns // 1) != self._turn:
                self._turn = turn
                return [message, *self._review(swept=True)]
        has_video = now_s < self._video_s + TURN_WITHOUT_VIDEO_S
        if now_s >= self._reviewed_s + (LONGEST_TURN_S if has_video else TURN_WITHOUT_VIDEO_S):
            return [message, *self._review(swept=False)]
        return [message]

    def finish(self) -> list[Targets]:
        """The vessels that were first heard too late in a recording to be reported yet."""
        own = self._navigation.motion(self._clock.now_s)
        new = [each for each in self._current.values() if not (each.shown or each.on_track)]
        if own is None or math.isnan(own.lat) or not new:
            return []
        picture = Picture.of(new, own, self._clock.now_s, self._clock.elapsed_s)
        self._spot_own_ship(picture)
        return self._show(picture, [n for n, each in enumerate(new) if not each.is_own])

    def counters(self) -> Counters:
        counters: Counters = {"ais_vessels": len(self._current), "ais_matched": len(self._pairs)}
        return counters | self._calibration.counters()

    def _hear(self, report: AisReport) -> list[Targets]:
        now_s = self._clock.elapsed_s
        if report.mmsi == self._own_mmsi:
            return []
        if now_s > self._heard_s + ROUND_S:
            self._first_heard_s = now_s
        self._heard_s = now_s
        vessel = self._vessels.setdefault(report.mmsi, Vessel(report.mmsi))
        self._vessels.move_to_end(report.mmsi)
        ahead_s = report.time_s - self._clock.now_s
        vessel.take(report, now_s + (ahead_s if ahead_s < LONGEST_TURN_S else 0))
        if vessel.fix:
            self._current[vessel.mmsi] = vessel
        if len(self._vessels) <= MOST_VESSELS:
            return []
        mmsi, oldest = self._vessels.popitem(last=False)
        oldest.fix = None
        self._current.pop(mmsi, None)
        return self._withdraw([oldest])

    def _review(self, swept: bool) -> list[Message]:
        """Once a turn: match afresh, and report the vessels that have no track."""
        now_s = self._reviewed_s = self._clock.elapsed_s
        known = list(self._current.values())
        self._current = {each.mmsi: each for each in known if each.is_current(now_s)}
        self._tracks = {n: each for n, each in self._tracks.items() if now_s < each.steady_s + LONGEST_TURN_S}
        own = self._navigation.motion(self._clock.now_s)
        if own is None or math.isnan(own.lat):
            self._picture = None
            if now_s > self._placed_s + WITHOUT_FIX_S:
                self._pairs, self._unpaired = {}, {}
            self._view.next_turn()
            return [*self._withdraw(known)]

        picture = Picture.of(list(self._current.values()), own, self._clock.now_s, now_s)
        self._spot_own_ship(picture)
        if any(each.is_own for each in picture.vessels):
            others = [each for each in picture.vessels if not each.is_own]
            picture = Picture.of(others, own, self._clock.now_s, now_s)
        # A vessel that has just left its track waits a turn, until that track has been seen without it.
        # One that coasts has nothing to be alarmed by, so she leaves it at once, and takes its alarms along.
        seen = {n for n, track in self._tracks.items() if not track.coasting}
        taken = {pair.vessel for n, pair in self._pairs.items() if n in seen}
        self._picture, self._placed_s = picture, now_s
        self._match(picture, now_s)
        taken = {each for each in taken.union(pair.vessel for pair in self._pairs.values()) if each.on_track}
        alone = [row for row, vessel in enumerate(picture.vessels) if vessel not in taken]
        self._look_for_echoes(picture, alone, swept)
        gone = [each for each in known if each.mmsi not in self._current]
        return [*self._show(picture, alone), *self._withdraw(gone)]

    def _match(self, picture: Picture, now_s: float) -> None:
        if not (self._tracks and picture.vessels):
            self._pairs = {}
        else:
            comparison = Comparison(picture, Tracks.of(self._tracks), self._view.sweep, now_s)
            self._calibration.learn(comparison, now_s)
            self._pairs = comparison.match(self._pairs, self._calibration.offsets)
        self._unpaired = {
            n: self._unpaired.get(n, 0) + track.true_bearing
            for n, track in self._tracks.items()
            if n not in self._pairs
        }

    def _spot_own_ship(self, picture: Picture) -> None:
        """A separate receiver hears own transponder: a vessel that has never been anywhere but aboard."""
        for row, vessel in enumerate(picture.vessels):
            if vessel.is_new_fix and vessel.is_own is not False and not self._own_mmsi:
                near = abs(picture.offset[row]) < ABOARD_M + np.nan_to_num(vessel.length_m)
                if vessel.is_own is None:
                    vessel.first_range_m = abs(picture.offset[row])
                near &= abs(abs(picture.offset[row]) - vessel.first_range_m) < ABOARD_M
                vessel.is_own = bool(
                    near and not abs(picture.velocity[row] - picture.own_velocity) > ABOARD_MPS
                )
            vessel.is_new_fix = False

    def _look_for_echoes(self, picture: Picture, rows: list[int], swept: bool) -> None:
        sweep = self._view.sweep
        shown, variance = expected_echoes(picture, sweep, self._calibration.offsets)
        slack_m = ECHO_SIGMAS * np.sqrt((picture.variance.real + picture.variance.imag) / 2 + variance.real)
        clear, echo = self._view.look(shown[rows], slack_m[rows])
        missing = clear & ~echo & (swept and not math.isnan(sweep.heading_deg))
        for row, is_clear, is_missing in zip(rows, clear.tolist(), missing.tolist(), strict=True):
            vessel = picture.vessels[row]
            # A stray plot takes away a few turns, so it neither makes nor ends a finding.
            unseen = vessel.unseen + 1 if is_missing else (vessel.unseen - STEADY_TURNS) * is_clear
            if unseen >= UNSEEN_TURNS and self._view.is_behind_coast(picture.own, picture.offset[row]):
                unseen = 0
            vessel.unseen = min(max(unseen, 0), 2 * UNSEEN_TURNS)
        self._view.next_turn()

    def _show(self, picture: Picture, rows: list[int]) -> list[Targets]:
        if not rows:
            return []
        vessels = [picture.vessels[row] for row in rows]
        findings = tuple("no_echo" * (each.unseen >= UNSEEN_TURNS) for each in vessels)
        targets = picture.targets(rows, TRACKING, findings)
        for index, vessel in enumerate(vessels):
            vessel.shown, vessel.on_track = (targets, index), False
        return [targets]

    def _withdraw(self, vessels: list[Vessel]) -> list[Targets]:
        """The last rows of those that had rows of their own, as lost."""
        shown = [each.shown for each in vessels if each.shown]
        for vessel in vessels:
            vessel.shown, vessel.unseen = None, 0
        return [
            as_lost(targets, [index for _, index in rows], self._clock.now_s)
            for targets, rows in groupby(shown, lambda row: row[0])
        ]

    def _name(self, seen: Targets) -> list[Message]:
        targets = self._calibration.correct(seen)
        ids, status, picture = targets.id.tolist(), targets.status.tolist(), self._picture
        self._remember(seen, targets)
        mmsi, names, findings = np.zeros(len(ids), np.int64), [""] * len(ids), [""] * len(ids)
        length_m, ais_length = targets.length_m.copy(), np.zeros(len(ids), bool)
        merged, bereft, agreeing = [], [], {}
        for index, (number, speed_mps) in enumerate(zip(ids, targets.speed_mps.tolist(), strict=True)):
            if pair := self._pairs.get(number):
                mmsi[index], names[index], findings[index] = pair.vessel.mmsi, pair.vessel.name, pair.finding
                if pair.finding == "matched" and pair.vessel.length_m > 0:
                    length_m[index], ais_length[index] = pair.vessel.length_m, True
                if status[index] == LOST:
                    bereft.append(self._pairs.pop(number).row)
                    continue
                merged.append(pair.vessel)
                pair.vessel.on_track = True
                if pair.finding == "matched":
                    agreeing[index] = pair.row
            elif status[index] == TRACKING and self._would_have_reported(number, speed_mps):
                findings[index] = "no_ais"
        columns: dict[str, Any] = {"mmsi": mmsi, "name": tuple(names), "ais": tuple(findings)}
        if agreeing and picture and targets.true_bearing:
            indices, rows = np.array(list(agreeing.items())).T
            columns |= better_motion(targets, indices, picture, rows)
        heirs = self._show(picture, bereft) if picture else []
        named = replace(targets, length_m=length_m, ais_length=ais_length, **columns)
        return [*heirs, named, *self._withdraw(merged)]

    def _remember(self, seen: Targets, targets: Targets) -> None:
        columns = (
            seen.time_s + (self._clock.elapsed_s - self._clock.now_s),
            polar(seen.range_m, seen.bearing_deg),
            polar(targets.relative_speed_mps, targets.relative_course_deg),
            variance_of(seen.range_error_m, seen.cross_error_m),
            velocity_variance(seen),
            seen.length_m,
            seen.status == TRACKING,
            seen.coasting,
            np.full(len(seen.id), seen.true_bearing),
        )
        tracks = map(Track, *(column.tolist() for column in columns))
        for number, status, track in zip(seen.id.tolist(), seen.status.tolist(), tracks, strict=True):
            before = self._tracks.pop(number, None)
            if track.coasting and before:  # its errors grow, but that makes it no more hers
                track = track._replace(variance=before.variance, velocity_variance=before.velocity_variance)
            if status != LOST:
                self._tracks[number] = track

    def _would_have_reported(self, number: int, speed_mps: float) -> bool:
        now_s, round_s = self._clock.elapsed_s, ROUND_UNDER_WAY_S if speed_mps > UNDER_WAY_MPS else ROUND_S
        listening = self._first_heard_s + round_s <= now_s <= self._heard_s + ROUND_S
        return listening and self._unpaired.get(number, 0) >= STEADY_TURNS


def as_lost(targets: Targets, rows: list[int], time_s: float) -> Targets:
    columns: dict[str, Any] = {
        name: tuple(column[row] for row in rows) if isinstance(column, tuple) else column[rows]
        for name, column in vars(targets).items()
        if not isinstance(column, bool)
    }
    columns.update(status=np.full(len(rows), LOST), time_s=np.full(len(rows), time_s))
    return replace(targets, **columns)
