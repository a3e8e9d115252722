"""The harvester stage."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import structlog

from pipeline.errors import InputError
from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Stage
from sapri.config import Config
from sapri.harvest import store
from sapri.harvest.matching import may_belong, sure_matches
from sapri.harvest.pairs import Pairs
from sapri.harvest.reports import Reports
from stages.messages import AisReport, Classified, Features, Flags, OwnShip, Plots, Shore
from stages.tactical.ais.offsets import Estimator, Offsets
from stages.tactical.ais.vessels import polar
from stages.tactical.ais.view import OPEN_SEA, from_shore_m

HOLD_S = 15.0  # an echo waits for the reports that follow it: half the interval of class B
LONGEST_TURN_S = 10.0
WRITE_EVERY_S, RETRY_EVERY_S = 10.0, 60.0
LIVE_WAIT_S = 0.5  # for another user of the store
MOST_WAITING, MOST_PARTICULARS = 200, 20_000  # kept while the store cannot be written
MOST_PAIRS = 4_000_000  # of a vessel and an echo; a turn with more is too crowded to be sure of
UNKNOWN_PER_BATCH = 4
QUAY_M = 30.0  # from the edge of an echo to the shore

log = structlog.get_logger()


class Harvester(Stage):
    """Stores the echoes that AIS names. Trouble with the store stops the harvest, and nothing else.

    It takes features and votes and has a `combiner` of its own, since the chain's passes on no chips.
    """

    def __init__(self, path: Path, config: Config, combiner: Stage, live: bool = False) -> None:
        self._path, self._config, self._combiner = path, config, combiner
        self._wait_s = LIVE_WAIT_S if live else store.WAIT_S
        self._reports, self._estimator = Reports(), Estimator()
        self._shore = OPEN_SEA
        self._unclassified: deque[Features] = deque()
        self._turns: deque[list[Features]] = deque()
        self._is_unknown: deque[Flags] = deque()  # for each batch of those turns
        self._before: list[Features] = []  # the turn that was matched last
        self._matches: deque[store.Matches] = deque(maxlen=MOST_WAITING)
        self._unknowns: deque[store.Unknowns] = deque(maxlen=MOST_WAITING)
        self._particulars: dict[tuple[int, str], tuple[float, float]] = {}
        self._written_s, self._stopped = math.nan, False
        self._matched = self._stored = 0
        self._write()

    def process(self, message: Message) -> Iterable[Message]:
        if isinstance(message, Features):
            self._unclassified.append(message)
        for each in self._combiner.process(message):
            self._take(each)
        return ()

    def finish(self) -> Iterable[Message]:
        for each in self._combiner.finish():
            self._take(each)
        while self._turns:
            self._match_oldest()
        self._write()
        return ()

    def counters(self) -> Counters:
        return {"harvesting": int(not self._stopped), "matched": self._matched, "harvested": self._stored}

    def _take(self, message: Message) -> None:
        if isinstance(message, OwnShip):
            self._reports.fix(message)
        elif isinstance(message, AisReport) and message.mmsi != self._config.ais.own_mmsi:
            self._hear(message)
        elif isinstance(message, Shore) and message.true_bearing:
            self._shore = message
        elif isinstance(message, Classified):
            self._see(self._unclassified.popleft(), message)
            self._advance(message.sweep.time_s)
        elif isinstance(message, Tick):
            self._advance(message.time_s)

    def _hear(self, report: AisReport) -> None:
        self._reports.hear(report)
        for name, value in (("ship_type", report.ship_type), ("length_m", report.length_m)):
            if value > 0 and len(self._particulars) < MOST_PARTICULARS:
                key, heard = (report.mmsi, name), (report.time_s, float(value))
                self._particulars[key] = max(heard, self._particulars.get(key, heard))

    def _see(self, batch: Features, classified: Classified) -> None:
        plots, sweep = batch.plots, batch.sweep
        if not isinstance(plots, Plots) or not len(plots):
            return
        # Beside a quay, an echo holds some of it or has lost a part to it.
        radius_m = np.hypot(plots.depth_m, np.radians(plots.width_deg) * plots.range_m) / 2
        by_land = from_shore_m(self._shore, polar(plots.range_m, plots.bearing_deg)) < radius_m + QUAY_M
        batch = replace(batch, plots=replace(plots, ashore=plots.ashore | by_land))
        first = self._turns[-1][0].sweep if self._turns else None
        if (
            first
            and first.turns // 1 == sweep.turns // 1
            and abs(sweep.time_s - first.time_s) < LONGEST_TURN_S
        ):
            self._turns[-1].append(batch)
        else:
            self._turns.append([batch])
        is_unknown = (classified.label < 0) & ~plots.land & ~plots.clipped
        self._is_unknown.append(is_unknown & bool(classified.members))

    def _advance(self, now_s: float) -> None:
        while self._turns and abs(now_s - self._turns[0][-1].sweep.time_s) > HOLD_S:
            self._match_oldest()
        if not abs(now_s - self._written_s) < (RETRY_EVERY_S if self._stopped else WRITE_EVERY_S):
            self._written_s = now_s
            self._write()

    def _match_oldest(self) -> None:
        turn = self._turns.popleft()
        spared: Flags = np.zeros(sum(len(batch.plots) for batch in turn), bool)
        if pairs := self._pairs(turn):
            self._estimator.add(pairs.picture.time_s, pairs.looks())
            if offsets := self._estimator.estimate():
                self._keep(pairs, offsets, turn)
            # Unknown echoes are trained on too, so none may be of a vessel that models are tested on.
            held = store.held_back(np.array([vessel.mmsi for vessel in pairs.picture.vessels]))
            spared |= may_belong(pairs, offsets)[held, : len(spared)].any(axis=0)
        for batch in turn:
            self._keep_unknown(batch, self._is_unknown.popleft() & ~spared[: len(batch.plots)])
            spared = spared[len(batch.plots) :]

    def _pairs(self, turn: list[Features]) -> Pairs | None:
        start = turn[0].sweep
        around = [
            batch
            for batch in (*self._before, *(self._turns[0] if self._turns else ()))
            if -0.3 < batch.sweep.turns - start.turns // 1 < 1.3
            and abs(batch.sweep.time_s - start.time_s) < LONGEST_TURN_S
        ]
        self._before, batches = turn, [*turn, *around]
        plots = [batch.plots for batch in batches if isinstance(batch.plots, Plots)]
        if any(np.isnan(each.heading_deg).any() for each in plots):
            return None
        middle_s = (start.time_s + turn[-1].sweep.time_s) / 2
        picture = self._reports.picture(middle_s, max(each.range_m.max() for each in plots))
        if picture is None or len(picture.vessels) * sum(map(len, plots)) > MOST_PAIRS:
            return None
        return Pairs(picture, batches, [True] * len(turn) + [False] * len(around))

    def _keep_unknown(self, batch: Features, wanted: Flags) -> None:
        if wanted.any() and isinstance(plots := batch.plots, Plots):
            rows = np.random.default_rng(batch.batch).permutation(np.flatnonzero(wanted))[:UNKNOWN_PER_BATCH]
            columns = plots.time_s[rows], plots.range_m[rows], np.full(len(rows), batch.sweep.cell_m)
            self._unknowns.append(store.Unknowns(*columns, batch.measures[rows], batch.chips[rows]))

    def _keep(self, pairs: Pairs, offsets: Offsets, turn: list[Features]) -> None:
        rows, columns = sure_matches(pairs, offsets)
        corrections, error = self._config.acquisition, pairs.error[rows, columns]
        self._matched += len(rows)
        self._matches.append(
            store.Matches(
                time_s=pairs.plots.time_s[columns],
                mmsi=np.array([vessel.mmsi for vessel in pairs.picture.vessels])[rows],
                range_m=pairs.plots.range_m[columns],
                bearing_deg=pairs.plots.bearing_deg[columns],
                aspect_deg=pairs.picture.aspect_deg[rows],
                speed_mps=pairs.speed_mps[rows],
                cell_m=pairs.cell_m[columns],
                bearing_error_deg=np.degrees(error.imag / pairs.range_m[rows, columns])
                - corrections.bearing_correction_deg,
                range_error_m=error.real - corrections.range_correction_m,
                angle_deg=pairs.angle_deg[rows],
                antenna_forward_m=np.full(len(rows), corrections.antenna_forward_m),
                antenna_starboard_m=np.full(len(rows), corrections.antenna_starboard_m),
                measures=np.concatenate([batch.measures for batch in turn])[columns],
                chips=np.concatenate([batch.chips for batch in turn])[columns],
            )
        )

    def _write(self) -> None:
        particulars = [(*key, *heard) for key, heard in self._particulars.items()]
        try:
            store.add(
                self._path, self._config.harvest, self._matches, self._unknowns, particulars, self._wait_s
            )
        except InputError as error:
            if not self._stopped:
                log.warning("the harvest has stopped", cause=str(error))
            self._stopped = True
            return
        if self._stopped:
            log.info("harvesting again", store=self._path)
        self._stopped = False
        self._stored += sum(map(len, self._matches))
        for waiting in (self._matches, self._unknowns, self._particulars):
            waiting.clear()
