"""Shares out the few target numbers that equipment has."""

from collections import deque

from pipeline.messages import Message
from stages.tactical.outputs.picture import Encoder
from stages.tactical.outputs.rows import Row, Rows

NEARER = 0.8  # a target must be this much nearer to take another's number, or two would keep swapping


class Numbering(Message):
    """Which numbers a plotter knows, for the process that may have to take over."""

    free: tuple[int, ...]
    held: dict[int, int]  # by target id


class Numbers:
    """A number is freed by a `lost` row, and then rests for as long as possible."""

    def __init__(self, count: int) -> None:
        self._free = deque([*range(1, count), 0])
        self._held: dict[int, tuple[int, Row]] = {}

    def numbering(self) -> Numbering:
        return Numbering(tuple(self._free), {key: number for key, (number, _) in self._held.items()})

    def inherit(self, earlier: Numbering, rows: Rows) -> list[int]:
        """Returns the numbers that these rows hold."""
        self._held = {row["id"]: (earlier.held[row["id"]], row) for row in rows if row["id"] in earlier.held}
        self._free = deque(earlier.free)
        self._free.extend(number for key, number in earlier.held.items() if key not in self._held)
        return [number for number, _ in self._held.values()]

    def assign(self, rows: Rows) -> list[tuple[int, Row]]:
        """The rows that have a number, and a `lost` one for each target that has to give up its own."""
        numbered, new = [], []
        for row in rows:
            if row["id"] in self._held:
                number = self._held[row["id"]][0]
                self._held[row["id"]] = number, row
                numbered.append(self._release(row) if row["status"] == "lost" else (number, row))
            elif row["status"] != "lost":
                new.append(row)
        crowded = len(new) > len(self._free)
        holders = sorted((row for _, row in self._held.values()), key=_rank) if crowded else []
        for row in sorted({row["id"]: row for row in new}.values(), key=_rank):
            if not self._free:
                if not holders or _rank(row, 1 / NEARER) >= _rank(holders[-1]):
                    break
                numbered.append(self._release(holders.pop()))
            self._held[row["id"]] = self._free.popleft(), row
            numbered.append(self._held[row["id"]])
        return numbered

    def _release(self, row: Row) -> tuple[int, Row]:
        number, _ = self._held.pop(row["id"])
        self._free.append(number)
        return number, row | {"status": "lost"}


class Numbered(Encoder):
    """For equipment that knows a target by a number, which must outlast a restart."""

    def __init__(self, count: int) -> None:
        self._numbers = Numbers(count)

    def numbering(self) -> Numbering:
        return self._numbers.numbering()

    def inherit(self, earlier: Numbering, rows: Rows) -> None:
        self._numbers.inherit(earlier, rows)


def _rank(row: Row, handicap: float = 1.0) -> tuple[int, float]:
    """Lowest for the target that matters most."""
    if row["dangerous"]:
        return 0, -(row["risk"] or 0) / handicap
    return 1 if row["manual"] else 2 if row["status"] == "tracking" else 3, row["range_m"] * handicap
