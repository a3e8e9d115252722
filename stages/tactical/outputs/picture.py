"""What the encoders share: the present state of own ship and of the radar's tracks."""

import math
from abc import ABC, abstractmethod
from collections import OrderedDict

from pipeline.messages import Message, Tick
from stages.messages import Alarm, Classified, OwnShip, Sweep, Targets
from stages.navigation import STALE_S, DeadReckoning
from stages.tactical.outputs.rows import Row, Rows, target_rows

FORGOTTEN_S = 120.0  # a track that has not been reported for this long is lost
_STEP_BACK_S = 30.0  # more is the start of another recording


class Picture:
    """Ends every track with one `lost` row, and leaves out vessels that are known only from AIS."""

    def __init__(self) -> None:
        self.time_s = 0.0
        self.sweep = Sweep(math.nan, math.nan, math.nan)
        self._navigation = DeadReckoning()
        self._tracks: OrderedDict[int, tuple[float, Row]] = OrderedDict()

    @property
    def own(self) -> OwnShip | None:
        return self._navigation.fix(self.time_s)

    @property
    def heading_deg(self) -> float:
        return self.sweep.heading_deg if self.time_s - self.sweep.time_s <= STALE_S else math.nan

    def update(self, message: Message) -> Rows:
        """Returns the tracks that have changed."""
        rows = []
        if isinstance(message, Tick):
            self._advance(message.time_s)
        elif isinstance(message, OwnShip):
            self._navigation.update(message)
        elif isinstance(message, Classified):
            self.sweep = message.sweep
            self._advance(message.sweep.time_s)
        elif isinstance(message, Targets):
            self._advance(float(message.time_s.max(initial=self.time_s)))
            for row in target_rows(message):
                known = self._tracks.pop(row["id"], None)
                if (
                    row["has_track"]
                    and row["status"] != "lost"
                    and None not in (row["range_m"], row["bearing_deg"])
                ):
                    self._tracks[row["id"]] = self.time_s, row
                    rows.append(row)
                elif known:
                    rows.append(_lost(known[1]))
        while self._tracks and abs(self.time_s - next(iter(self._tracks.values()))[0]) > FORGOTTEN_S:
            rows.append(_lost(self._tracks.popitem(last=False)[1][1]))
        return rows

    def end(self) -> Rows:
        return [_lost(row) for _, row in self._tracks.values()]

    def _advance(self, time_s: float) -> None:
        if time_s > self.time_s or time_s < self.time_s - _STEP_BACK_S:
            self.time_s = time_s


def _lost(row: Row) -> Row:
    return row | {"status": "lost"}


class Encoder(ABC):
    """Turns the picture into messages for one output. It has no socket and no clock."""

    @abstractmethod
    def encode(self, rows: Rows, picture: Picture, now_s: float) -> list[bytes]:
        """Called for every message of the chain, so mostly with no rows."""

    def alarm(self, alarm: Alarm) -> list[bytes]:
        return []

    def recap(self) -> list[bytes]:
        """What a reader that has missed messages would not learn from those to come."""
        return []

    def finish(self) -> list[bytes]:
        return []
