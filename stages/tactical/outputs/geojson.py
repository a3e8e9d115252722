"""The tracks of a whole replay, as GeoJSON."""

import math
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import structlog

from pipeline.errors import InputError, RunError
from pipeline.files import write_whole
from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Targets
from stages.tactical.outputs.line_file import is_stdout
from stages.tactical.outputs.rows import Row, json_line, target_rows

Line = list[tuple[float, float]]

log = structlog.get_logger()


class GeoJson(Stage):
    """A feature for each confirmed track. The file appears whole, at the end."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._points: dict[int, array[float]] = defaultdict(lambda: array("d"))  # time, lon, lat
        self._confirmed: dict[int, dict[str, Any]] = {}
        try:
            if is_stdout(path) or (path.exists() and not path.is_file()):
                raise InputError(f"{path}: GeoJSON needs an ordinary file")
            TemporaryFile(dir=self._path.parent).close()  # fail now, and not after the whole replay
        except OSError as error:
            raise InputError(f"{path}: cannot write: {error.strerror}") from None

    def process(self, message: Message) -> Iterable[Message]:
        if isinstance(message, Targets):
            for row in target_rows(message):
                if row["has_track"] and row["status"] != "lost":
                    self._note(row)
        return [message]

    def finish(self) -> Iterable[Message]:
        placed = [number for number in sorted(self._confirmed) if number in self._points]
        if missing := len(self._confirmed) - len(placed):
            log.warning(
                f"{missing} tracks are not in the GeoJSON: they have no position, "
                "which needs own ship's position and heading, or a fixed site"
            )
        try:
            with write_whole(self._path) as file:
                if self._path.exists():
                    os.fchmod(file.fileno(), self._path.stat().st_mode)
                file.write(b'{"type":"FeatureCollection","features":[\n')
                for index, number in enumerate(placed):
                    file.write(b"," * bool(index) + json_line(self._feature(number)))
                file.write(b"]}\n")
        except OSError as error:
            raise RunError(f"{self._path}: cannot write: {error.strerror}") from None
        return ()

    def _note(self, row: Row) -> None:
        if row["status"] == "tracking":
            keys = ("id", "class", "confidence", "length_m", "mmsi", "name")
            self._confirmed[row["id"]] = {key: row[key] for key in keys}
        if row["lat"] is not None and row["lon"] is not None:
            self._points[row["id"]].extend((row["time"], row["lon"], row["lat"]))

    def _feature(self, number: int) -> dict[str, Any]:
        points = self._points[number]
        return {
            "type": "Feature",
            "id": number,
            "geometry": geometry(list(zip(points[1::3], points[2::3], strict=True))),
            "properties": self._confirmed[number] | {"first_time": points[0], "last_time": points[-3]},
        }


def geometry(points: Line) -> dict[str, Any]:
    """Cut at longitude 180, or a map would draw the track around the Earth."""
    if len(points) == 1:
        return {"type": "Point", "coordinates": points[0]}
    lines = [[points[0]]]
    for lon, lat in points[1:]:
        last_lon, last_lat = lines[-1][-1]
        if abs(lon - last_lon) > 180:
            edge = math.copysign(180, last_lon)
            span = lon + 2 * edge - last_lon
            cut_lat = round(last_lat + (lat - last_lat) * (edge - last_lon) / span, 7) if span else lat
            lines[-1].append((edge, cut_lat))
            lines.append([(-edge, cut_lat)])
        lines[-1].append((lon, lat))
    if len(lines) == 1:
        return {"type": "LineString", "coordinates": lines[0]}
    return {"type": "MultiLineString", "coordinates": lines}
