"""Synthetic plots with known truth, cut into sectors as the chain delivers them."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from stages.messages import Classified, OwnShip, Plots, Sweep, Targets
from stages.settings import TrackerSettings
from stages.tactical.outputs.rows import target_rows
from stages.tactical.tracking.stage import Tracker

EPOCH = 1.7e9
CLASSES = ("small", "large", "non_vessel")


def polar(length, degrees):
    """North is the real part and east the imaginary, so an angle is a bearing."""
    return length * np.exp(1j * np.radians(degrees))


@dataclass
class Ship:
    range_m: float
    bearing_deg: float
    course_deg: float = 0
    speed_mps: float = 0
    depth_m: float = 15
    width_deg: object = 2  # or a function of the turn
    seen: object = lambda turn: True
    label: object = lambda turn: 0
    land: bool = False
    length_m: object = lambda turn: math.nan

    def at(self, time):
        return polar(self.range_m, self.bearing_deg) + polar(self.speed_mps, self.course_deg) * time


@dataclass
class Scene:
    ships: list
    turns: float = 30
    own: Ship = field(default_factory=lambda: Ship(0, 0))
    period_s: float = 2.5
    sector_deg: float = 45
    first_turn: float = 0
    heading: object = lambda time: 0.0
    has_heading: object = lambda time: True
    has_fix: object = lambda time: True
    has_video: object = lambda time: True
    noise: float = 0  # as a share of the echo's extent
    seed: int = 1
    merging: bool = False  # echoes that touch give one plot
    false_plots: int = 0  # a turn
    clutter_range_m: float = 3000
    lat_lon: tuple = (math.nan, math.nan)

    def time(self, turns):
        return (turns - self.first_turn) * self.period_s

    def echoes(self):
        """Rows of (turns at which it is complete, turns, range, depth, width, label, land, length)."""
        random = np.random.default_rng(self.seed)
        for ship in self.ships:
            turns = self.first_turn + (self._angle(ship, self.first_turn) - self.first_turn) % 1
            for turn in range(2 * math.ceil(self.turns)):
                for _ in range(8):
                    turns += (self._angle(ship, turns) - turns + 0.5) % 1 - 0.5
                if turns > self.first_turn + self.turns:
                    break
                if ship.seen(turn):
                    width = ship.width_deg(turn) if callable(ship.width_deg) else ship.width_deg
                    along, across = self.noise * random.normal(size=2)
                    range_m = abs(self._offset(ship, turns)) + along * ship.depth_m
                    middle = turns + across * width / 720
                    yield (
                        middle + width / 720,
                        middle,
                        range_m,
                        ship.depth_m,
                        width,
                        ship.label(turn),
                        ship.land,
                        ship.length_m(turn),
                    )
                turns += 1
        for _ in range(int(self.false_plots * self.turns)):
            turns = self.first_turn + random.uniform(0, self.turns)
            yield turns + 1 / 360, turns, random.uniform(50, self.clutter_range_m), 15, 2, 0, False, math.nan

    def messages(self):
        echoes = sorted(self.echoes())
        echoes = np.array(sorted(merge(echoes)) if self.merging else echoes, float).reshape(-1, 8)
        second, step = 0, self.sector_deg / 360
        for sector in range(1, round(self.turns / step) + 1):
            start, end = self.first_turn + (sector - 1) * step, self.first_turn + sector * step
            while second <= self.time(end):
                if self.has_fix(second):
                    own, place = self.own, self.own.at(second)
                    yield OwnShip(
                        EPOCH + second, place.real, place.imag, *self.lat_lon, own.course_deg, own.speed_mps
                    )
                second += 1
            if self.has_video(self.time(end)):
                rows = echoes[slice(*echoes[:, 0].searchsorted([start, end]))]
                _, turns, range_m, depth, width, label, land, length = rows.T
                headings = np.array([self._compass(each) for each in turns])
                plots = Plots.of(
                    EPOCH + self.time(turns),
                    range_m=range_m,
                    angle_deg=turns % 1 * 360,
                    heading_deg=headings,
                    depth_m=depth,
                    width_deg=width,
                    land=land > 0,
                    length_m=length,
                    clipped=depth < 0,
                )
                yield classified(
                    Sweep(EPOCH + self.time(end), end, self._compass(end)), plots, label.astype(int)
                )

    def run(self, **settings):
        return track(self.messages(), Tracker(TrackerSettings(**settings)))

    def _offset(self, ship, turns):
        return ship.at(self.time(turns)) - self.own.at(self.time(turns))

    def _angle(self, ship, turns):
        return (np.angle(self._offset(ship, turns), deg=True) - self.heading(self.time(turns))) / 360

    def _compass(self, turns):
        return self.heading(self.time(turns)) % 360 if self.has_heading(self.time(turns)) else math.nan


def merge(echoes):
    """Join neighbours that touch, into a plot between them with the extent of both."""
    joined = []
    for echo in echoes:
        end, turns, range_m, depth, width, *rest = echo
        if joined:
            _, last_turns, last_range_m, last_depth, last_width, *_ = joined[-1]
            along, across = abs(range_m - last_range_m), abs(turns - last_turns) * 360
            mean_depth, mean_width = (depth + last_depth) / 2, (width + last_width) / 2
            if along < mean_depth and across < mean_width:
                middle = 0.6 * turns + 0.4 * last_turns, 0.6 * range_m + 0.4 * last_range_m
                joined[-1] = (end, *middle, mean_depth + along, mean_width + across, *rest)
                continue
        joined.append(echo)
    return joined


def classified(sweep, plots, label):
    votes = np.float32(0.1 + 0.7 * (label[:, None] == np.arange(3)))[None]
    return Classified(sweep, plots, CLASSES, ("mlp",), (), votes, label, np.where(label < 0, np.nan, 0.8))


def scan(number, time_s, range_m, bearing_deg):
    """One scan of a plot file."""
    zeros = np.zeros(len(range_m))
    plots = Plots.of(
        zeros + time_s, range_m=zeros + range_m, angle_deg=zeros + bearing_deg, heading_deg=zeros
    )
    return classified(Sweep(time_s, number, 0), plots, np.full(len(zeros), -1))


def track(messages, tracker):
    """Each id's rows, with times from the epoch, and with `sent`: the time of the sweep that gave them."""
    tracks, sent = defaultdict(list), 0

    def outputs():
        for message in messages:
            yield from tracker.process(message)
        yield from tracker.finish()

    for message in outputs():
        if isinstance(message, Classified):
            sent = message.sweep.time_s - EPOCH
        elif isinstance(message, Targets):
            for row in target_rows(message):
                tracks[row["id"]].append(row | {"time": row["time"] - EPOCH, "sent": sent})
    return list(tracks.values())
