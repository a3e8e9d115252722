"""The traffic of all recordings. It takes them one at a time, and keeps totals and the top of each list."""

from collections import Counter, defaultdict
from typing import Any

from sapri.batch.density import Grid

VERSION = 2
MOST_LISTED = 200
FINDINGS = ("matched", "no_ais", "undecided")
OTHER_KINDS = ("still", "fleeting", "non_vessel")

Row = dict[str, Any]


class Traffic:
    def __init__(self, close_m: float) -> None:
        self._close_m = close_m
        self._recordings: list[Row] = []
        self._classes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._encounters: list[Row] = []
        self._silent: list[Row] = []
        self._grids: list[Grid] = []

    def add(self, name: str, files: list[str], traffic: Row) -> None:
        by_id = {vessel["id"]: vessel for vessel in traffic["tracks"]}
        tracked = [vessel for vessel in by_id.values() if vessel["ais"] != "ais_only"]
        vessels = [vessel for vessel in tracked if vessel["kind"] == "vessel"]
        for vessel in vessels:
            self._classes[vessel["class"]][vessel["ais"]] += 1
        silent = [{"recording": name, **vessel} for vessel in vessels if vessel["ais"] == "no_ais"]
        self._silent += silent
        self._silent.sort(key=lambda vessel: vessel["first_time"] - vessel["last_time"])
        self._encounters += [
            {"recording": name, **each, "vessels": [by_id.get(number) for number in each["ids"]]}
            for each in traffic["encounters"]
        ]
        self._encounters.sort(key=lambda each: each["distance_m"])
        del self._silent[MOST_LISTED:], self._encounters[MOST_LISTED:]
        for grid in map(Grid.read, traffic["density"]):
            for near in [each for each in self._grids if each.is_near(grid)]:
                self._grids.remove(near)
                grid.absorb(near)
            self._grids.append(grid)
        self._recordings.append(
            {"name": name, "files": files}
            | {key: traffic[key] for key in ("data_s", "turns", "plots", "warnings")}
            | {"vessels": len(vessels), "ais_only": len(by_id) - len(tracked)}
            | {kind: sum(each["kind"] == kind for each in tracked) for kind in OTHER_KINDS}
            | {"under_way": sum(vessel["under_way"] for vessel in vessels)}
            | {"without_ais": len(silent), "encounters": len(traffic["encounters"])}
        )

    def report(self, failed: list[Row]) -> Row:
        summed = ("data_s", "plots", "vessels", "under_way", "ais_only", "without_ais", "encounters")
        classes = sorted(self._classes.items(), key=lambda item: (-item[1].total(), item[0]))
        return {
            "version": VERSION,
            "close_m": self._close_m,
            "totals": {
                key: round(sum(each[key] for each in self._recordings), 3) for key in (*summed, *OTHER_KINDS)
            },
            "classes": {name: {key: counts[key] for key in FINDINGS} for name, counts in classes},
            "encounters": self._encounters,
            "without_ais": self._silent,
            "density": [grid.plain() for grid in sorted(self._grids, key=lambda grid: -grid.cells.total())],
            "recordings": self._recordings,
            "failed": failed,
        }
