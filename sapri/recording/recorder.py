"""The recorder stage."""

import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import structlog

from pipeline.messages import Message
from pipeline.stage import Counters, Stage
from sapri.recording.description import Description
from sapri.recording.folder import Folder
from sapri.recording.format import TOPICS, pack, time_of
from sapri.recording.settings import RecorderSettings
from sapri.recording.writer import RecordingWriter
from sapri.recording.zones import KeptZones

FLUSH_EVERY_S = 1.0
FLUSH_BYTES = 4 * 2**20
RETRY_EVERY_S = 60.0
MOST_WAITING = 1024

log = structlog.get_logger()


class Recorder(Stage):
    """Writes all that it gets, in order. Trouble with the disk stops the recording, and nothing else."""

    def __init__(self, directory: Path, settings: RecorderSettings, description: Description) -> None:
        self._directory, self._settings = directory, settings
        self._description = replace(description, run_id=description.run_id or uuid4().hex)
        self._zones = KeptZones.of(description)
        self._folder = Folder(directory, settings.quota_bytes)
        self._file: RecordingWriter | None = None
        self._waiting: deque[Message] = deque(maxlen=MOST_WAITING)  # a command may come before any time
        self._now_s: float | None = None
        self._stopped_s: float | None = None  # or last tried to go on
        self._flushed_s = 0.0
        self._received = self._recorded = self._files = 0

    def process(self, message: Message) -> Iterable[Message]:
        self._received += 1
        self._waiting.append(message)
        if (time_s := time_of(message)) is not None:
            self._now_s = time_s
        while self._waiting and self._now_s is not None:
            waiting = self._waiting.popleft()
            if self._may_write(self._now_s):
                with self._stopping_on_failure():
                    self._write(waiting, self._now_s)
            self._zones = self._zones.after(waiting)
        return (message,)

    def finish(self) -> Iterable[Message]:
        with self._stopping_on_failure():
            self._close()
        return ()

    def counters(self) -> Counters:
        return {
            "recording": int(self._stopped_s is None),
            "recorded": self._recorded,
            "unrecorded": self._received - self._recorded - len(self._waiting),
            "files": self._files,
        }

    def snapshot(self) -> list[Message]:
        return [self._zones]

    def inherit(self, snapshot: list[Message]) -> None:
        self._zones = next((each for each in snapshot if isinstance(each, KeptZones)), self._zones)

    def _write(self, message: Message, now_s: float) -> None:
        try:
            topic, data = TOPICS[type(message)], pack(message)
        except (KeyError, TypeError):
            return  # counted as unrecorded
        if not self._file:
            self._file = RecordingWriter(self._folder, self._zones.put_in(self._description), now_s)
            self._files += 1
            self._flushed_s = now_s
        file = self._file
        file.add(topic, now_s, data)
        full_bytes = self._settings.file_bytes
        is_due = abs(now_s - self._flushed_s) >= FLUSH_EVERY_S or self._stopped_s is not None
        if is_due or file.waiting_bytes >= min(FLUSH_BYTES, full_bytes):
            file.flush()
            self._flushed_s = now_s
            if (
                file.written_bytes >= full_bytes
                or abs(now_s - file.started_s) >= 60 * self._settings.file_minutes
            ):
                self._close()
        self._recorded += 1
        if self._stopped_s is not None:
            self._stopped_s = None
            log.info("recording again", file=file.path)

    def _close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _may_write(self, now_s: float) -> bool:
        if self._stopped_s is None:
            return True
        if abs(now_s - self._stopped_s) < RETRY_EVERY_S:
            return False
        self._stopped_s = now_s
        with suppress(OSError):
            self._directory.mkdir(parents=True, exist_ok=True)
            return shutil.disk_usage(self._directory).free >= self._settings.file_bytes
        return False

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self._file:
                self._file.abandon()
            if self._stopped_s is None:
                log.warning("the recording has stopped", directory=self._directory, cause=error.strerror)
            self._file, self._stopped_s = None, self._now_s
