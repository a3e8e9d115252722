"""Plays recordings."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import structlog

from pipeline.errors import InputError
from pipeline.messages import Message
from pipeline.stage import Counters, Source
from sapri.recording.description import REPLAYED_TABLES, Description
from sapri.recording.plane import SharedPlane
from sapri.recording.reader import Recording
from sapri.recording.zones import KeptZones
from stages.acquisition.turns import VideoTally
from stages.messages import Frame, OwnShip

log = structlog.get_logger()


class RecordingSource(Source):
    """Gives just what acquisition gave, so it takes the place of that stage's corrections and sectors."""

    def __init__(self, paths: Sequence[Path], from_s: float = 0.0) -> None:
        self.recordings = [Recording(path) for path in paths]
        self._from_s = from_s
        self._bytes = sum(path.stat().st_size for path in paths)
        self._video = VideoTally()
        self._damaged = 0
        self._progress = 0.0

    def __iter__(self) -> Iterator[Message]:
        from_s, done_bytes, plane = self._from_s, 0, SharedPlane()
        # The chain starts with the settings of the first file.
        zones = KeptZones.of(next((each.description for each in self.recordings if each.description), None))
        for recording in self.recordings:
            run_id, begun = recording.description.run_id if recording.description else "", False
            for time_s, message in recording.messages(from_s):
                if time_s < from_s:
                    continue
                if not begun and (run_id or from_s):
                    wanted = _zones_at(recording.path, from_s)
                    yield from zones.commands_to(wanted)
                    zones = wanted
                from_s, begun, zones = 0.0, True, zones.after(message)
                self._progress = min((done_bytes + recording.position) / self._bytes, 1.0)
                if isinstance(message, Frame):
                    self._video.add(message)
                yield plane.place(message, run_id) if isinstance(message, OwnShip) else message
            done_bytes += recording.position
            self._damaged += recording.damaged_chunks
            if recording.damaged_chunks:
                log.warning(f"{recording.path}: skipped damaged chunks", count=recording.damaged_chunks)
            if recording.cut:
                log.warning(f"{recording.path}: the recording is cut short, and was read as far as it goes")
        self._progress = 1.0

    def counters(self) -> Counters:
        return self._video.counters() | {"malformed": self._damaged, "progress": self._progress}


def _zones_at(path: Path, from_s: float) -> KeptZones:
    recording = Recording(path)
    zones = KeptZones.of(recording.description)
    for time_s, message in recording.messages() if from_s else ():
        if time_s >= from_s:
            break
        zones = zones.after(message)
    return zones


def description_of(paths: Sequence[Path]) -> Description | None:
    """That of the first file, with a warning if a later one would give other results."""
    described = [(path, each) for path in paths if (each := Recording(path).description)]
    for path, description in described[1:]:
        if _essence(description) != _essence(described[0][1]):
            log.warning(f"{path}: was recorded with other settings or another model than {described[0][0]}")
            break
    return described[0][1] if described else None


def start_time(paths: Sequence[Path], text: str | None) -> float:
    """The Unix time that `--from` means: seconds from the start, or an ISO time, by default in UTC."""
    recordings = [Recording(path) for path in paths]
    if text is None:
        return 0.0
    try:
        offset_s = float(text)
    except ValueError:
        from_s = _iso_time(text)
    else:
        if not 0 <= offset_s < math.inf:
            raise InputError(f"--from takes seconds from 0 up, not {text}")
        from_s = next(_times(recordings, 0.0), 0.0) + offset_s
    if not any(time_s >= from_s for time_s in _times(recordings, from_s)):
        raise InputError(f"{paths[-1]}: the recording ends before --from {text}")
    return from_s


def _iso_time(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"--from takes seconds, or a time such as 2025-06-15T15:06:40Z, not {text!r}"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _times(recordings: list[Recording], from_s: float) -> Iterator[float]:
    return (time_s for recording in recordings for time_s, _ in recording.messages(from_s))


def _essence(description: Description) -> list[object]:
    """Without the zones, which a replay follows from file to file."""
    tables = {name: description.settings.get(name) for name in REPLAYED_TABLES}
    if isinstance(alarms := tables["alarms"], dict):
        tables["alarms"] = alarms | {"zones": None}
    return [description.model_sha256, tables]
