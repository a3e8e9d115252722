"""Joins plots with their votes, and keeps the order in which the features stage sent its messages."""

import math
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Final

import numpy as np
import structlog

from pipeline.messages import Message, Tick
from pipeline.stage import Counters, Stage
from stages.combiner.fusion import misfit
from stages.combiner.operating_point import fusion_of
from stages.messages import NON_VESSEL, Boxes, Classified, Features, Plots, Singles, Votes
from stages.model import Model

LEAP_S: Final = 1.0
MAX_REMEMBERED: Final = 4096  # batches whose early votes or deadlines a live combiner keeps

Amend = Callable[[Features, Classified], Classified]  # has the last word on each batch


class Combiner(Stage):
    """Gives one `Classified` for each `Features`, and passes on all else but `Votes`.

    Without a deadline it waits for every vote. With one, it waits until the ticks have moved on
    by that much. A member that misses a deadline is behind, and nothing waits for it until it
    meets one again.
    """

    def __init__(self, model: Model, deadline_s: float | None, amend: Amend | None = None) -> None:
        self._amend = amend
        self._model, self._fusion = model, fusion_of(model)
        self._classes = model.classes
        self._members = model.members
        self._explained = False
        self._non_vessel = model.classes.index(NON_VESSEL) if NON_VESSEL in model.classes else None
        self._deadline_s = math.inf if deadline_s is None else deadline_s
        self._live = deadline_s is not None

        self._queue: deque[Message | _Ballot] = deque()
        self._open: OrderedDict[int, _Ballot] = OrderedDict()  # those that can still get a vote in time
        self._early: dict[int, dict[str, Singles]] = {}
        self._newest_batch = -1
        self._awaited = set(model.members)
        self._tick_s = math.inf
        self._elapsed_s = 0.0
        self._late_votes = 0
        self._missing_votes = 0

    def process(self, message: Message) -> list[Message]:
        if isinstance(message, Votes):
            self._take_votes(message)
        elif isinstance(message, Features):
            self._take_features(message)
        else:
            if isinstance(message, Tick):
                self._advance_clock(message.time_s)
            self._queue.append(message)
        return self._release()

    def finish(self) -> list[Message]:
        self._awaited.clear()
        return self._release()

    def counters(self) -> Counters:
        return {"late_votes": self._late_votes, "missing_votes": self._missing_votes}

    def _take_votes(self, votes: Votes) -> None:
        if ballot := self._open.get(votes.batch):
            self._count(ballot, votes.member, votes.scores)
        elif votes.batch > self._newest_batch:
            self._early.setdefault(votes.batch, {})[votes.member] = votes.scores
            if self._live and len(self._early) > MAX_REMEMBERED:
                del self._early[next(iter(self._early))]
        else:
            self._late_votes += 1

    def _take_features(self, features: Features) -> None:
        if features.batch <= self._newest_batch:  # the features stage has started again
            self._early.clear()
            self._open.clear()
        self._newest_batch = features.batch
        ballot = _Ballot(features, self._elapsed_s + self._deadline_s)
        self._queue.append(ballot)
        if ballot.echoes:
            self._open[features.batch] = ballot
            if self._live and len(self._open) > MAX_REMEMBERED:
                self._expire_oldest()
            for member, scores in self._early.pop(features.batch, {}).items():
                self._count(ballot, member, scores)

    def _count(self, ballot: "_Ballot", member: str, scores: Singles) -> None:
        if member not in self._members or scores.shape != (ballot.echoes, len(self._classes)):
            return
        # A vote before the deadline shows that its member has caught up, even if the plots have left.
        self._awaited.add(member)
        self._late_votes += ballot.released
        ballot.scores[member] = scores
        if len(ballot.scores) == len(self._members):
            del self._open[ballot.batch]

    def _advance_clock(self, time_s: float) -> None:
        # Only steps forward count, so that a clock set back holds no plot. A leap, as when a source
        # gives up a backlog, has given the members no time to vote.
        if 0 < time_s - self._tick_s <= LEAP_S:
            self._elapsed_s += time_s - self._tick_s
        self._tick_s = time_s
        while self._open and next(iter(self._open.values())).due_s <= self._elapsed_s:
            self._expire_oldest()

    def _expire_oldest(self) -> None:
        _, ballot = self._open.popitem(last=False)
        # A member that was not waited for may have caught up since.
        if not ballot.released:
            self._awaited.intersection_update(ballot.scores)

    def _release(self) -> list[Message]:
        released: list[Message] = []
        while self._queue:
            head = self._queue[0]
            if isinstance(head, _Ballot):
                if self._open.get(head.batch) is head and not self._awaited <= head.scores.keys():
                    break
                head = self._fuse(head)
            released.append(head)
            self._queue.popleft()
        return released

    def _fuse(self, ballot: "_Ballot") -> Classified:
        ballot.released = True
        features, scores = ballot.features, ballot.scores
        plots = features.plots
        missing = tuple([name for name in self._members if name not in scores]) if ballot.echoes else ()
        members = tuple([name for name in self._members if name not in missing])
        self._missing_votes += len(missing)
        if scores:
            votes = np.array([scores[name] for name in members])
        else:
            votes = np.empty((len(members), ballot.echoes, len(self._classes)), np.float32)
        if self._suits(features) and scores:
            # The mean of the others stands in for a missing member, so that every rule can answer.
            seats = [scores.get(name, votes.mean(axis=0)) for name in self._members] if missing else votes
            answers = self._fusion(np.asarray(seats), features.measures, features.chips)
            label, confidence = answers.label, np.where(answers.label < 0, np.nan, answers.confidence)
        else:
            label, confidence = np.full(ballot.echoes, -1), np.full(ballot.echoes, np.nan)
        if self._non_vessel is not None and isinstance(plots, Plots):
            label[plots.land] = self._non_vessel
            confidence[plots.land] = 1.0
        fused = Classified(features.sweep, plots, self._classes, members, missing, votes, label, confidence)
        return self._amend(features, fused) if self._amend else fused

    def _suits(self, features: Features) -> bool:
        unit = features.plots.unit if isinstance(features.plots, Boxes) else "m"
        cause = misfit(self._model, unit, features.sweep.cell_m)
        if cause and not self._explained:
            self._explained = True
            structlog.get_logger().warning(f"every class is unknown: {cause}")
        return not cause


class _Ballot:
    """One batch of plots and the votes that have come for it."""

    def __init__(self, features: Features, due_s: float) -> None:
        self.batch = features.batch
        self.features = features
        self.echoes = len(features.plots)
        self.due_s = due_s
        self.scores: dict[str, Singles] = {}
        self.released = False
