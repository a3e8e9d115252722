"""The stage that marks dangerous targets and raises alarms."""

import math
from collections import deque
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import structlog

from pipeline.messages import Command, Message
from pipeline.stage import Counters, Stage
from stages.messages import LOST, TRACKING, Classified, OwnShip, Targets, Zones
from stages.tactical.alarms.collision import REPORTS_TO_CLEAR, Row
from stages.tactical.alarms.health import SILENT_S, Capacity, Sensors
from stages.tactical.alarms.own_ship import OwnRun
from stages.tactical.alarms.panel import Panel
from stages.tactical.alarms.settings import MOST_ZONES, AlarmSettings, Zone
from stages.tactical.alarms.watchlist import Watched, Watchlist
from stages.tactical.alarms.wording import approach, called, lat_lon, place, tag
from stages.tactical.alarms.zones import Area, area_of
from stages.tactical.clock import Clock

ZONE_MARGIN_M, ZONE_MARGIN_SHARE = 20.0, 0.01  # of range; a target has left once it is this far out
MOST_LOST = 100  # unacknowledged alarms of lost targets; then the oldest goes

log = structlog.get_logger()


class Alarms(Stage):
    """Fills `dangerous`, `risk` and `encounter`, and adds an `Alarm` for each change."""

    def __init__(self, settings: AlarmSettings, max_tracks: int, live: bool = False) -> None:
        self._settings = settings
        self._clock = Clock()
        self._panel = Panel(self._clock)
        self._sensors = Sensors(self._clock, self._panel, live)
        self._capacity = Capacity(self._panel, max_tracks)
        self._own = OwnRun()
        self._areas: dict[str, Area] = {}
        self._zones: dict[str, dict[str, Any]] = {}
        for zone in settings.zones:
            self._set_zone(zone)
        self._watchlist = Watchlist(self._panel)
        self._lost: deque[str] = deque()
        self._heading_deg, self._heading_s = math.nan, 0.0

    def process(self, message: Message) -> list[Message]:
        if isinstance(message, Targets):
            return [self._watch(message), *self._panel.changes()]
        if isinstance(message, Command):
            self._obey(message)
            return [*self._panel.changes(), message]  # so that who sees the command has seen its effect
        self._clock.take(message)
        self._sensors.take(message)
        if isinstance(message, OwnShip):
            self._own.take(message)
        elif isinstance(message, Classified):
            self._capacity.take(message)
            self._heading_deg, self._heading_s = message.sweep.heading_deg, self._clock.elapsed_s
        return [message, *self._panel.changes()]

    def counters(self) -> Counters:
        return {"alarms": self._panel.raised}

    def snapshot(self) -> list[Message]:
        return [*self._panel.standing.values(), Zones(tuple(self._zones.values()))]

    def inherit(self, snapshot: list[Message]) -> None:
        for message in snapshot:
            if isinstance(message, Zones):
                self._areas, self._zones = {}, {}
                for zone in message.zones:
                    self._set_zone(Zone(**zone))

    def _watch(self, targets: Targets) -> Targets:
        heading_deg = self._heading_deg if self._clock.elapsed_s < self._heading_s + SILENT_S else math.nan
        zones = [
            (cause, area.outside_m(targets, heading_deg).tolist()) for cause, area in self._areas.items()
        ]
        own = (targets.true_bearing and self._own.velocity(self._clock.now_s)) or 0j
        reach_m, count = self._own.reach_m(own), len(targets.id)
        dangerous, risk, encounters = np.zeros(count, bool), np.full(count, np.nan), [""] * count
        for index, row in enumerate(map(Row, *(getattr(targets, name).tolist() for name in Row._fields))):
            if row.status == LOST:
                self._lose(row, targets.name[index], targets.true_bearing)
                continue
            if row.has_track:
                self._capacity.count_track(row.coasting)
            if row.status != TRACKING and not row.mmsi:
                continue
            watched = self._watchlist.update(row, targets.true_bearing)
            danger = watched.danger
            danger.judge(row, self._settings, own, reach_m)
            dangerous[index], risk[index], encounters[index] = danger.stands, danger.risk, danger.encounter
            if danger.stands:
                if "cpa" not in watched.keys and danger.approach:
                    self._sound(watched, "cpa", targets, index, approach(danger.approach, danger.encounter))
            elif "cpa" in watched.keys:
                self._panel.clear(watched.keys.pop("cpa"))
            for cause, outside_m in zones:
                if outside_m[index] <= 0 and cause not in watched.keys:
                    text = f"in {cause.replace('.', ' ')}, {place(row, targets.true_bearing)}"
                    self._sound(watched, cause, targets, index, text)
                if cause in watched.keys:
                    self._see_out(watched, cause, outside_m[index] - ZONE_MARGIN_SHARE * row.range_m)
        return replace(targets, dangerous=dangerous, risk=risk, encounter=tuple(encounters))

    def _sound(self, watched: Watched, cause: str, targets: Targets, index: int, text: str) -> None:
        if self._watchlist.is_told(watched, cause, targets.true_bearing):
            return
        row, name = watched.row, targets.name[index]
        key = f"{cause}.{tag(row)}"
        while key in self._panel.standing:  # it went with the vessel to another target
            key += "_"
        watched.keys[cause] = key
        self._panel.sound(key, cause.partition(".")[0], f"{called(row, name)} {text}", row.id)

    def _see_out(self, watched: Watched, cause: str, outside_m: float) -> None:
        watched.outside[cause] = watched.outside.get(cause, 0) + 1 if outside_m > ZONE_MARGIN_M else 0
        if watched.outside[cause] >= REPORTS_TO_CLEAR:
            self._panel.clear(watched.keys.pop(cause))

    def _lose(self, row: Row, name: str, true_bearing: bool) -> None:
        if (watched := self._watchlist.remove(row.id)) is None:
            return
        for key in watched.keys.values():
            self._panel.clear(key)
        if watched.danger.stands and not watched.cancelled:
            key, text = f"lost_target.{tag(row)}", f"{called(row, name)} lost {place(row, true_bearing)}"
            self._forget_lost(key)
            self._lost.append(key)
            self._panel.sound(key, "lost_target", text + lat_lon(row), row.id)
            if len(self._lost) > MOST_LOST:
                self._forget_lost(self._lost[0])

    def _forget_lost(self, key: str) -> None:
        if key in self._lost:
            self._lost.remove(key)
            self._panel.clear(key)

    def _obey(self, command: Command) -> None:
        try:
            match command.name, command.arguments:
                case "acknowledge", {"key": str(key)}:
                    if self._panel.acknowledge(key):
                        self._forget_lost(key)
                case "cancel", {"id": int(number)}:
                    if number in self._watchlist.by_id:
                        self._watchlist.by_id[number].cancelled = True
                case "zone", arguments:
                    self._set_zone(Zone(**arguments))
                case "remove_zone", {"name": str(name)}:
                    self._remove_zone(name)
                case "acknowledge" | "remove_zone", _:
                    raise ValueError("its argument is missing or is not text")
        except (TypeError, ValueError) as error:
            log.warning(f"refused the command {command.name}: {str(error)[:200]}")

    def _set_zone(self, zone: Zone) -> None:
        cause = f"zone.{zone.name}"
        if cause not in self._areas and len(self._areas) >= MOST_ZONES:
            raise ValueError(f"there can be at most {MOST_ZONES} zones")
        self._areas[cause], self._zones[cause] = area_of(zone), asdict(zone)

    def _remove_zone(self, name: str) -> None:
        if not self._areas.pop(cause := f"zone.{name}", None):
            raise ValueError(f"no zone is called {name!r}")
        del self._zones[cause]
        for watched in self._watchlist.by_id.values():
            watched.outside.pop(cause, None)
            self._panel.clear(watched.keys.pop(cause, ""))
