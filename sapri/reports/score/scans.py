"""Brings tracks and vessels, each sampled at its own times, to common scans a turn apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pipeline.errors import InputError
from sapri.reports.score.rows import Plane, Table, Vectors, identities, polar
from stages.messages import Flags, Floats, Integers

SHORTEST_TURN_S, USUAL_TURN_S, LONGEST_TURN_S = 0.5, 2.5, 15.0
LAST_TURN_S = 3.0  # of a run: the antenna may not have passed a track again
LONGEST_GAP_S = 400.0  # in the truth: two AIS reports of a ship at anchor, and some slack
BASELINE_S = 10.0  # for a velocity from positions
MOST_STATES = 20_000_000


class Scans(NamedTuple):
    start_s: float
    end_s: float
    turn_s: float

    @property
    def total(self) -> int:
        return int((self.end_s - self.start_s) / self.turn_s + 0.1) + 1  # the times are rounded

    def time_s(self, scan: Integers) -> Floats:
        return self.start_s + scan * self.turn_s


@dataclass(frozen=True)
class States:
    """Each track or vessel in each of its scans, in order of number and then of scan."""

    rows: Table
    row: Integers  # the one that is nearest in time
    number: Integers
    scan: Integers
    time_s: Floats  # when it was at `place`
    place: Vectors
    offset: Vectors  # from own ship
    velocity: Vectors  # over the ground

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, key: str) -> Any:
        return self.rows[key][self.row]


@dataclass(frozen=True)
class Vessels(States):
    relative_velocity: Vectors
    in_view: Flags  # only then must she be held


class Paths:
    """Rows in order of who and when. Rows of one that are close enough in time are joined."""

    def __init__(self, who: Iterable[object], time_s: Floats, longest_gap_s: float = np.inf) -> None:
        numbers: dict[str, int] = {}
        number = np.array([numbers.setdefault(str(each), len(numbers)) for each in who], np.int64)
        self.order = np.lexsort((time_s, number))
        self.number, self.time_s = number[self.order], time_s[self.order]
        self.gap_s = np.where(np.diff(self.number) == 0, np.diff(self.time_s), np.inf)  # to the next row
        self.join(longest_gap_s)

    @property
    def usual_gap_s(self) -> float | None:
        gaps = self.gap_s[np.isfinite(self.gap_s) & (self.gap_s > 0)]
        return float(np.median(gaps)) if len(gaps) else None

    def join(self, longest_gap_s: float) -> None:
        joined, rows = self.gap_s < longest_gap_s, len(self.number)
        # One axis of time for all the paths, laid end to end, so that one call interpolates them all.
        self._axis = np.append(0, np.where(joined, self.gap_s, 1).cumsum())[:rows]
        path = np.append(0, (~joined).cumsum())[:rows]
        self._first = self._axis[path.searchsorted(path)]
        self._last = self._axis[path.searchsorted(path, "right") - 1]
        self._joined = joined

    def nearest(self, scans: Scans) -> tuple[Integers, Integers]:
        """Pairs of a row and a scan that it is the nearest to. A path reaches half a turn past its ends."""
        bounds = []
        for side, edge in (-1, slice(1, None)), (1, slice(None, -1)):
            bound_s = self.time_s + side * scans.turn_s / 2
            halfway_s = (self.time_s[1:] + self.time_s[:-1]) / 2
            bound_s[edge] = np.where(self._joined, halfway_s, bound_s[edge])
            bounds.append(np.ceil((bound_s - scans.start_s) / scans.turn_s).clip(0, scans.total).astype(int))
        first, counts = bounds[0], bounds[1] - bounds[0]
        if counts.sum() > MOST_STATES:
            raise InputError(f"over {MOST_STATES:,} positions to compare; score a shorter time")
        row = np.repeat(np.arange(len(counts)), counts)
        return row, first[row] + np.arange(len(row)) - (counts.cumsum() - counts)[row]

    def at(self, values: Vectors, row: Integers, later_s: Floats) -> tuple[Vectors, Floats]:
        """The values some time after each row, or at the end of its path; and how long after it that is."""
        axis = (self._axis[row] + later_s).clip(self._first[row], self._last[row])
        return np.interp(axis, self._axis, values) if len(row) else values[row], axis - self._axis[row]

    def rate(self, values: Vectors, row: Integers, later_s: Floats) -> Vectors:
        """By a central difference. NaN on a path of one row."""
        before, from_s = self.at(values, row, later_s - BASELINE_S / 2)
        after, to_s = self.at(values, row, later_s + BASELINE_S / 2)
        return np.asarray((after - before) * np.where(to_s > from_s, to_s - from_s, np.nan) ** -1)


def on_scans(
    targets: Table, truth: Table, plane: Plane, span_s: tuple[float, float] | None
) -> tuple[Scans, States, Vessels]:
    targets, truth = (rows[np.isfinite(plane.places(rows))] for rows in (targets, truth))
    echoes = targets[targets["has_track"] != 0]
    tracks, vessels = Paths(echoes["id"], echoes["time"]), Paths(identities(truth), truth["time"])
    turn_s = min(max(tracks.usual_gap_s or USUAL_TURN_S, SHORTEST_TURN_S), LONGEST_TURN_S)
    times = (truth if len(truth) else targets)["time"].tolist() or [0.0]
    start_s, end_s = span_s or (min(times), max(times))
    scans = Scans(start_s, end_s, turn_s)
    tracks.join(3.5 * turn_s)  # an antenna may change its rate
    vessels.join(LONGEST_GAP_S)
    own = _own_ship(targets, plane, truth["time"][vessels.order])
    return (
        scans,
        _tracks(echoes[tracks.order], tracks, scans, plane),
        _vessels(truth[vessels.order], vessels, scans, plane, own),
    )


def _tracks(rows: Table, paths: Paths, scans: Scans, plane: Plane) -> States:
    """As they were reported: to interpolate would smooth their errors."""
    row, scan = paths.nearest(scans)
    confirmed = rows["status"][row] == "tracking"
    row, scan = row[confirmed], scan[confirmed]
    place = plane.places(rows)
    offset = polar(rows["range_m"], rows["bearing_deg"]) * plane.north(place)
    velocity = polar(rows["speed_mps"], rows["course_deg"]) * plane.north(place)
    return States(
        rows, row, paths.number[row], scan, paths.time_s[row], place[row], offset[row], velocity[row]
    )


def _vessels(rows: Table, paths: Paths, scans: Scans, plane: Plane, own: Vectors) -> Vessels:
    row, scan = paths.nearest(scans)
    later_s = scans.time_s(scan) - paths.time_s[row]
    places = plane.places(rows)
    offsets = polar(rows["range_m"], rows["bearing_deg"])
    offsets = np.where(np.isfinite(offsets), offsets * plane.north(places - offsets), places - own)
    (place, moved_s), (offset, _) = paths.at(places, row, later_s), paths.at(offsets, row, later_s)
    given, _ = paths.at(polar(rows["speed_mps"], rows["course_deg"]) * plane.north(places), row, later_s)
    velocity = np.where(np.isfinite(given), given, paths.rate(places, row, later_s))
    # Truth that leaves out what cannot be seen has gaps: in one, she may be held, but need not be.
    usual_s = max(paths.usual_gap_s or 0, scans.turn_s)
    gap_s = np.concatenate(([0], np.nan_to_num(paths.gap_s, posinf=0), [0]))[row + (later_s > 0)]
    listed = (gap_s < 1.5 * usual_s) | (abs(later_s) <= scans.turn_s / 2)
    in_view = listed & (rows["hidden"][row] != 1) & (rows["in_view"][row] != 0)
    time_s, relative = paths.time_s[row] + moved_s, paths.rate(offsets, row, later_s)
    return Vessels(rows, row, paths.number[row], scan, time_s, place, offset, velocity, relative, in_view)


def _own_ship(targets: Table, plane: Plane, time_s: Floats) -> Vectors:
    """Where she was, from the targets' places, ranges and bearings."""
    places, offsets = plane.places(targets), polar(targets["range_m"], targets["bearing_deg"])
    own = places - offsets * plane.north(places - offsets)
    known = np.flatnonzero(np.isfinite(own) & (targets["bearing_ref"] != "relative"))
    known = known[targets["time"][known].argsort()]
    if not len(known):
        return np.full(len(time_s), np.nan, complex)
    return np.interp(time_s, targets["time"][known], own[known], np.nan, np.nan)
