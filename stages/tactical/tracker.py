"""The stage that turns plots into targets, sector by sector.

Plots wait until the beam is well past every track that could own them, so the outcome does not
depend on where sectors end.
"""

import math
from collections.abc import Iterable

import numpy as np
import structlog

from pipeline.messages import Command, Message, Tick
from pipeline.stage import Counters, Stage
from stages.messages import LOST, NON_VESSEL, Classified, OwnShip, Plots, Sweep, Targets
from stages.navigation import DeadReckoning
from stages.settings import TrackerSettings
from stages.tactical import clutter, lifecycle, orders
from stages.tactical.association import associate
from stages.tactical.beam import Antenna, Beam, schedule
from stages.tactical.measurement import measure, place
from stages.tactical.reference import Reference, carry_over
from stages.tactical.report import report
from stages.tactical.tables import PLOT, TRACK, Table

LONGEST_PAUSE_S = 60.0  # without video; then every track is lost
LONGEST_STEP_BACK_S = 1.0
LONGEST_STEP_TURNS = 0.4  # a wider sector is taken in steps, so that none passes a track twice
FIX_JUMP_MPS = 50.0  # a fix that leaves the reckoning this fast has moved the plane, not the ship


class Tracker(Stage):
    """Passes every message on, and adds `Targets` for the tracks that the beam has passed."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._reset()
        self._warm_up()
        self._reset()

    def _reset(self) -> None:
        self._table = np.zeros(self._settings.max_tracks, TRACK)
        self._count = self._last_id = 0
        self._waiting = np.empty(0, PLOT)
        self._use_classes(())
        self._strays = clutter.new_map()
        self._navigation = DeadReckoning()
        self._reference = Reference.best(None, math.nan)
        self._antenna: Antenna | None = None
        self._whole_scans = False
        self._counters: Counters = {"plots": 0, "targets": 0, "plots_over_capacity": 0}

    def process(self, message: Message) -> Iterable[Message]:
        if isinstance(message, Classified):
            self._counters["plots"] += len(message.plots)
            if isinstance(message.plots, Plots):
                return [
                    message,
                    *self._check_clock(message.sweep.time_s),
                    *self._track(message, message.plots),
                ]
        if isinstance(message, Tick) and self._antenna and message.time_s > self._antenna.sweep.time_s:
            return [message, *self._check_clock(message.time_s)]
        if isinstance(message, OwnShip):
            self._take_fix(message)
        if isinstance(message, Command) and message.name in ("acquire", "cancel"):
            try:
                return [message, *(self._acquire if message.name == "acquire" else self._cancel)(message)]
            except ValueError as error:
                structlog.get_logger().warning("command ignored", command=message.name, reason=str(error))
        return [message]

    def finish(self) -> Iterable[Message]:
        if self._antenna is None or self._whole_scans:
            return []
        return self._report(self._step(self._beam(self._antenna), final=True))

    def resume(self, earlier: Counters) -> None:
        # The last report may be a moment old, and no more than a full table can have begun since.
        self._last_id = int(earlier.get("last_id", 0)) + len(self._table)
        self._counters = {name: earlier.get(name, 0) for name in self._counters}

    def counters(self) -> Counters:
        return self._counters | {"last_id": self._last_id}

    @property
    def _tracks(self) -> Table:
        return self._table[: self._count]

    def _track(self, message: Classified, plots: Plots) -> list[Targets]:
        sweep = message.sweep
        if message.classes != self._classes:
            self._use_classes(message.classes)
        if len(plots):
            self._whole_scans = math.isnan(plots.width_deg[0]) and bool((plots.time_s == sweep.time_s).all())

        if self._antenna is None:
            self._antenna, swept, swing = Antenna(sweep), 0.0, 0.0
        else:
            swept, swing = self._antenna.advance(sweep)
        self._choose_reference(sweep, swing)
        clutter.age(self._strays, float(swept))

        beam = self._beam(self._antenna)
        arrived = measure(message, plots, beam)
        reports = []
        steps = 1 if beam.whole_scan else math.ceil(swept / LONGEST_STEP_TURNS)
        for step in range(1, steps):
            back = swept * (1 - step / steps)
            earlier = beam._replace(time_s=beam.time_s - back * beam.period_s, phase=beam.phase - back)
            passed = arrived["phase"] <= earlier.phase
            self._admit(arrived[passed])
            arrived = arrived[~passed]
            reports.append(self._step(earlier))
        self._admit(arrived)
        reports.append(self._step(beam))
        return self._report(_join(reports))

    def _admit(self, plots: Table) -> None:
        plots = _join([self._waiting, plots])
        self._waiting = plots.take(plots["range_m"].argsort(kind="stable"))

    def _step(self, beam: Beam, final: bool = False) -> Table:
        """Settle the tracks that are ready, start new ones, and return those to report."""
        tracks, plots, own = self._tracks, self._waiting, self._reference.own
        schedule(tracks, beam, own)
        place(plots, own)
        match = associate(tracks, plots, beam, own, self._strays)
        if final:
            tracks["ready"] = (tracks["due"] <= beam.phase) | (match >= 0)
        reports, count, confirmed, self._last_id = lifecycle.settle(
            tracks, self._evidence, plots, match, beam, self._rules, self._strays, self._last_id
        )
        started, refused, waiting = lifecycle.start(
            self._table[count:], self._evidence[count:], plots, self._strays
        )
        self._count, self._waiting = count + started, plots[:waiting]
        self._counters["targets"] += confirmed
        self._counters["plots_over_capacity"] += refused
        return reports

    def _acquire(self, command: Command) -> list[Targets]:
        """Mark the track that the operator points at, or start one that waits there for a plot."""
        range_m = orders.number(command.arguments, "range_m", 1, orders.FARTHEST_M)
        bearing = orders.number(command.arguments, "bearing_deg", -360, 360) / 360 % 1
        if self._antenna is None:
            raise ValueError("there is no video")
        beam, aim = self._beam(self._antenna), np.zeros(1, PLOT)
        aim["time_s"], aim["range_m"], aim["bearing"], aim["label"] = beam.time_s, range_m, bearing, -1
        aim["phase"] = beam.phase - (beam.phase - bearing) % 1
        aim["extent"], aim["guess"] = orders.aim_m(range_m), (orders.aim_m(range_m) / 2) ** 2
        place(aim, self._reference.own)
        row = orders.pointed_at(self._tracks, aim[0])
        if row is None:
            row = self._count
            if not lifecycle.start(self._table[row:], self._evidence[row:], aim, clutter.new_map())[0]:
                raise ValueError("max_tracks is reached")
            self._table["hits"][row] = self._table["strays"][row] = 0
            self._count += 1
        track = self._table[row]
        track["manual"], track["score"] = True, max(track["score"], lifecycle.REPORT_SCORE)
        if not track["id"]:
            track["id"] = self._last_id = self._last_id + 1
        return []

    def _cancel(self, command: Command) -> list[Targets]:
        """The track lives on unreported, so that its echo starts no other."""
        rows = np.flatnonzero(self._tracks["id"] == orders.number(command.arguments, "id", 1, 2**53))
        if self._antenna is None or not len(rows):
            raise ValueError("no target has this id")
        lost, time_s = self._tracks[rows], self._antenna.sweep.time_s
        lost["status"], lost["due_s"] = LOST, time_s
        track = self._table[rows[0]]
        track["id"], track["manual"], track["silent_until_s"] = 0, False, time_s + orders.CANCELLED_S
        return self._report(lost)

    def _report(self, tracks: Table) -> list[Targets]:
        return [report(tracks, self._reference, self._classes)] if len(tracks) else []

    def _beam(self, antenna: Antenna) -> Beam:
        return Beam(float(antenna.sweep.time_s), float(antenna.phase), antenna.period_s, self._whole_scans)

    def _check_clock(self, time_s: float) -> list[Message]:
        """Give up every track, at its last position, if the video has broken off."""
        if self._antenna is None:
            return []
        last_s = self._antenna.sweep.time_s
        if -LONGEST_STEP_BACK_S <= time_s - last_s <= LONGEST_PAUSE_S:
            return []
        pending = self.finish()
        lost = self._tracks[self._tracks["id"] > 0]
        lost["status"], lost["due_s"] = LOST, last_s
        self._count, self._waiting, self._antenna = 0, self._waiting[:0], None
        return [*pending, *self._report(lost)]

    def _take_fix(self, fix: OwnShip) -> None:
        before = self._navigation.motion(fix.time_s)
        self._navigation.update(fix)
        after = self._navigation.motion(fix.time_s)
        if before and after and self._reference.grounded:
            jump_m = math.dist(before.position(after.time_s), after.position(after.time_s))
            if jump_m > FIX_JUMP_MPS * max(after.time_s - before.time_s, 1):
                old = self._reference._replace(own=before)
                self._reference = old._replace(own=after)
                carry_over(self._tracks, old, self._reference)

    def _choose_reference(self, sweep: Sweep, swing: float) -> None:
        old = self._reference
        new = self._reference = Reference.best(self._navigation.motion(sweep.time_s), sweep.heading_deg)
        if old.north_up != new.north_up:
            carry_over(self._tracks, old, new, swing)
            self._waiting["bearing"] += swing
            self._waiting["phase"] += swing
        elif old.grounded != new.grounded:
            carry_over(self._tracks, old, new)

    def _use_classes(self, classes: tuple[str, ...]) -> None:
        self._classes = classes
        self._evidence = np.zeros((len(self._table), len(classes)))
        for name, unknown in (("label", -1), ("confidence", math.nan), ("voters", 0)):
            self._tracks[name] = unknown
        self._waiting["label"] = -1
        non_vessel = classes.index(NON_VESSEL) if NON_VESSEL in classes else -1
        self._rules = lifecycle.Rules(self._settings.confirm_plots, self._settings.coast_turns, non_vessel)

    def _warm_up(self) -> None:
        """Load the compiled loops, by tracking one buoy."""
        one = np.ones(1)
        for turn in range(4):
            plots = Plots.of(turn * one, range_m=1000 * one, angle_deg=90 * one, heading_deg=0 * one)
            votes = np.empty((0, 1, 0), np.float32)
            self.process(
                Classified(Sweep(turn + 0.75, turn + 1, 0), plots, (), (), (), votes, np.full(1, -1), one)
            )


def _join(tables: list[Table]) -> Table:
    """Concatenate as bytes: numpy would compare the fields one by one, at many times the cost."""
    return np.concatenate([table.view(np.uint8) for table in tables]).view(tables[0].dtype)
