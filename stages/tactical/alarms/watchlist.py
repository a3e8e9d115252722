"""Which target holds which alarms, as vessels pass between radar and AIS."""

import cmath
import math
from dataclasses import dataclass, field

from stages.tactical.alarms.collision import Danger, Row
from stages.tactical.alarms.panel import Panel

MATCHING_REPORTS = 5  # by when a track has been matched with its AIS vessel, if it has one
SAME_PLACE_M, SAME_PLACE_SHARE = 100.0, 0.03  # of range


@dataclass(slots=True)
class Watched:
    row: Row
    danger: Danger = field(default_factory=Danger)
    keys: dict[str, str] = field(default_factory=dict)  # of its alarms, by cause: "cpa" or "zone.NAME"
    outside: dict[str, int] = field(default_factory=dict)  # reports in a row, by cause
    mmsi: int = 0
    former_mmsi: int = 0
    unmatched: int = 0  # reports in a row without an MMSI, of those with the heading that a match needs
    cancelled: bool = False


class Watchlist:
    def __init__(self, panel: Panel) -> None:
        self.by_id: dict[int, Watched] = {}  # until the row that says it is lost
        self._panel = panel
        self._holders: dict[int, Watched] = {}  # by MMSI
        self._former_tracks: dict[int, Watched] = {}  # by the MMSI that each last had

    def update(self, row: Row, true_bearing: bool) -> Watched:
        watched = self.by_id.get(row.id) or self.by_id.setdefault(row.id, Watched(row))
        watched.row = row
        watched.unmatched = 0 if row.mmsi else watched.unmatched + true_bearing
        if watched.mmsi != row.mmsi:
            self._release(watched)
            if row.mmsi in self._holders:
                self._inherit(watched, self._holders[row.mmsi])
            if row.mmsi:
                watched.mmsi, self._holders[row.mmsi] = row.mmsi, watched
        return watched

    def remove(self, number: int) -> Watched | None:
        if watched := self.by_id.pop(number, None):
            self._release(watched)
            self._forget_former(watched)
        return watched

    def is_told(self, watched: Watched, cause: str, true_bearing: bool) -> bool:
        """Whether the alarm stands for the same vessel already, under a target that is yet to be matched."""
        if not watched.row.has_track:
            track = self._former_tracks.get(watched.mmsi)
            return bool(track and _awaits_match(track) and cause in track.keys)
        return _awaits_match(watched) and any(
            cause in vessel.keys
            and not vessel.row.has_track
            and (mmsi == watched.former_mmsi or (true_bearing and _coincide(watched.row, vessel.row)))
            for mmsi, vessel in self._holders.items()
        )

    def _release(self, watched: Watched) -> None:
        self._holders.pop(watched.mmsi, None)
        if watched.mmsi and watched.row.has_track:
            self._forget_former(watched)
            watched.former_mmsi, self._former_tracks[watched.mmsi] = watched.mmsi, watched
        watched.mmsi = 0

    def _forget_former(self, watched: Watched) -> None:
        if self._former_tracks.get(watched.former_mmsi) is watched:
            del self._former_tracks[watched.former_mmsi]

    def _inherit(self, heir: Watched, former: Watched) -> None:
        """A vessel that passes between radar and AIS keeps its alarms, acknowledged or not."""
        self._release(former)
        if not heir.danger.stands:
            heir.danger = former.danger
        for cause, key in former.keys.items():
            if heir.keys.setdefault(cause, key) == key:
                self._panel.hand_over(key, heir.row.id)
            else:
                self._panel.clear(key)
        former.danger, former.keys, former.outside = Danger(), {}, {}


def _awaits_match(track: Watched) -> bool:
    return not track.mmsi and track.unmatched <= MATCHING_REPORTS


def _coincide(one: Row, other: Row) -> bool:
    apart = cmath.rect(one.range_m, math.radians(one.bearing_deg - other.bearing_deg)) - other.range_m
    return abs(apart) < SAME_PLACE_M + SAME_PLACE_SHARE * one.range_m
