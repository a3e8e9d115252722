"""The stage that turns plots into targets, sector by sector.

Plots wait until the beam is well past every track that could own them, so the outcome hardly depends on
where sectors end.
"""

import cmath
import math
from collections.abc import Iterable

import numpy as np
import structlog

from pipeline.messages import Command, Message, Tick
from pipeline.stage import Counters, Stage
from stages.common.rows import Table, joined
from stages.messages import LOST, Classified, HeadingStep, OwnShip, Plots, Sweep, Targets
from stages.settings import TrackerSettings
from stages.tactical.tracking import orders
from stages.tactical.tracking.antenna import Antenna, Beam
from stages.tactical.tracking.clutter import Strays
from stages.tactical.tracking.cycle import LONGEST_WAIT, Tally, cycle, start_track
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.plane import Plane
from stages.tactical.tracking.plots import Plot, locate, measure
from stages.tactical.tracking.report import report
from stages.tactical.tracking.status import Rules
from stages.tactical.tracking.track import Track

LONGEST_PAUSE_S = 60.0  # without video; then every track is lost
LONGEST_STEP_BACK_S = 1.0
LONGEST_STEP_TURNS = 0.4  # a wider sector is taken in steps, so that none passes a track twice
TALLIED = ("targets", "plots_over_capacity", "last_id")


class Tracker(Stage):
    """Passes every message on, and adds `Targets` for the tracks that the beam has passed."""

    def __init__(self, settings: TrackerSettings, parameters: Parameters = Parameters()) -> None:  # noqa: B008
        self._settings, self._parameters = settings, parameters
        self._rules = Rules(settings.confirm_plots, settings.coast_turns)
        self._reset()
        self._warm_up()
        self._reset()

    def _reset(self) -> None:
        self._table = np.zeros(self._settings.max_tracks, Track.dtype)
        self._tally = np.zeros(1, Tally.dtype)[0]
        self._waiting = np.empty(0, Plot.dtype)
        self._use_classes(())
        self._plane, self._strays = Plane(), Strays()
        self._antenna: Antenna | None = None
        self._whole_scans = False
        self._plots = 0

    def process(self, message: Message) -> Iterable[Message]:
        if isinstance(message, Classified):
            self._plots += len(message.plots)
            if isinstance(message.plots, Plots):
                return [
                    message,
                    *self._check_clock(message.sweep.time_s),
                    *self._track(message, message.plots),
                ]
        elif isinstance(message, Tick) and self._antenna and message.time_s > self._antenna.sweep.time_s:
            return [message, *self._check_clock(message.time_s)]
        elif isinstance(message, OwnShip):
            self._plane.take_fix(message)
        elif isinstance(message, HeadingStep):
            self._rotate(self._plane.take_step(message, self._tracks))
        elif isinstance(message, Command) and message.name in ("acquire", "cancel"):
            try:
                return [message, *(self._acquire if message.name == "acquire" else self._cancel)(message)]
            except ValueError as error:
                structlog.get_logger().warning("command ignored", command=message.name, reason=str(error))
        return [message]

    def finish(self) -> Iterable[Message]:
        """The tracks that the beam has only just passed."""
        if self._antenna is None or self._whole_scans:
            return []
        beam = self._antenna.beam(False)
        tracks = self._cycle(_moved(beam, 2 * LONGEST_WAIT))
        return self._report(tracks[tracks["due_s"] <= beam.time_s])

    def resume(self, earlier: Counters) -> None:
        self._plots = int(earlier.get("plots", 0))
        for name in TALLIED:
            self._tally[name] = earlier.get(name, 0)
        # The last report may be a moment old, and no more than a full table can have begun since.
        self._tally["last_id"] += len(self._table)

    def counters(self) -> Counters:
        return {"plots": self._plots} | {name: int(self._tally[name]) for name in TALLIED}

    @property
    def _tracks(self) -> Table:
        return self._table[: self._tally["tracks"]]

    def _track(self, message: Classified, plots: Plots) -> list[Targets]:
        sweep = message.sweep
        if message.classes != self._classes:
            self._use_classes(message.classes)
        if len(plots):
            self._whole_scans = math.isnan(plots.width_deg[0]) and bool((plots.time_s == sweep.time_s).all())
        self._rotate(self._plane.advance(sweep, self._tracks))
        self._antenna = self._antenna or Antenna(sweep, self._plane.heading_deg)
        if sweep.turns // 1 != self._antenna.sweep.turns // 1:
            self._strays.next_turn()
        swept = self._antenna.advance(sweep, self._plane.heading_deg)

        beam = self._antenna.beam(self._whole_scans)
        if len(plots):
            arrived = measure(plots, self._plane.bearings_deg(plots), message.label, message.confidence, beam)
            self._strays.weigh(arrived)
            waiting = joined([self._waiting, arrived])
            self._waiting = waiting.take(waiting["range_m"].argsort(kind="stable"))
        steps = 1 if beam.whole_scan else math.ceil(swept / LONGEST_STEP_TURNS)
        earlier = [self._cycle(_moved(beam, swept * (step / steps - 1))) for step in range(1, steps)]
        tracks = self._cycle(beam)
        return self._report(joined([*earlier, tracks]) if earlier else tracks)

    def _cycle(self, beam: Beam) -> Table:
        model = self._rules, self._parameters
        tracks, count, strays = cycle(
            self._table, self._evidence, self._tally, self._waiting, beam, self._plane.own, *model
        )
        self._waiting = self._waiting[:count]
        self._strays.add(strays)
        return tracks

    def _rotate(self, angle_deg: float) -> None:
        if angle_deg and self._antenna:
            self._antenna.rotate(angle_deg)
            self._waiting["direction"] *= cmath.rect(1.0, math.radians(angle_deg))
            self._waiting["phase"] += angle_deg / 360

    def _acquire(self, command: Command) -> list[Targets]:
        """Mark the track that the operator points at, or start one that waits there for a plot."""
        range_m = orders.number(command.arguments, "range_m", 1, orders.FARTHEST_M)
        bearing_deg = orders.number(command.arguments, "bearing_deg", -360, 360)
        if self._antenna is None:
            raise ValueError("there is no video")
        bearing = (bearing_deg + self._plane.heading_deg * (not self._plane.north_up)) / 360
        beam, aim_m, aim = (
            self._antenna.beam(self._whole_scans),
            orders.aim_m(range_m),
            np.zeros(1, Plot.dtype),
        )
        aim["time_s"], aim["range_m"], aim["direction"] = (
            beam.time_s,
            range_m,
            cmath.rect(1.0, math.tau * bearing),
        )
        aim["phase"], aim["extent"], aim["strength"] = (
            beam.phase - (beam.phase - bearing) % 1,
            aim_m * (1 + 1j),
            1,
        )
        self._strays.weigh(aim)
        locate(aim, self._plane.own)
        row = orders.pointed_at(self._tracks, beam.time_s, aim["place"][0], aim_m)
        if row is None:
            if (row := len(self._tracks)) == len(self._table):
                raise ValueError("max_tracks is reached")
            start_track(self._table[row], aim[0], self._tally, self._parameters)
            self._table["hits"][row] = 0
        track = self._table[row]
        track["manual"] = True
        if not track["id"]:
            track["id"] = self._tally["last_id"] = self._tally["last_id"] + 1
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
        return [report(tracks, self._plane, self._classes)] if len(tracks) else []

    def _check_clock(self, time_s: float) -> list[Message]:
        """Give up every track, at its last position, if the video has broken off or the antenna stopped."""
        if self._antenna is None:
            return []
        last_s = self._antenna.sweep.time_s
        if last_s - LONGEST_STEP_BACK_S <= time_s <= self._antenna.turned_s + LONGEST_PAUSE_S:
            return []
        pending = self.finish()
        lost = self._tracks[self._tracks["id"] > 0]
        lost["status"], lost["due_s"] = LOST, last_s
        self._tally["tracks"], self._waiting, self._antenna = 0, self._waiting[:0], None
        self._strays = Strays()
        return [*pending, *self._report(lost)]

    def _use_classes(self, classes: tuple[str, ...]) -> None:
        self._classes = classes
        self._evidence = np.zeros((len(self._table), len(classes)))
        for name, unknown in (("label", -1), ("confidence", math.nan), ("voters", 0)):
            self._tracks[name] = unknown
        self._waiting["label"] = -1

    def _warm_up(self) -> None:
        """Load the compiled loops, by tracking one buoy until a fix comes."""
        one, votes = np.ones(1), np.empty((0, 1, 0), np.float32)
        for turn in range(6):
            plots = Plots.of(turn * one, range_m=1000 * one, angle_deg=90 * one, heading_deg=0 * one)
            self.process(
                Classified(Sweep(turn + 0.75, turn + 1, 0), plots, (), (), (), votes, np.full(1, -1), one)
            )
            self.process(OwnShip(turn, 0, 0, 0, 0, 0, 0))
        self.process(Command("acquire", {"range_m": 100, "bearing_deg": 0}))


def _moved(beam: Beam, turns: float) -> Beam:
    return beam._replace(time_s=beam.time_s + turns * beam.period_s, phase=beam.phase + turns)
