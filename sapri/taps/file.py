"""A saved tap: an MCAP file like a recording, but of any stage's messages.

A record is a msgpack map of its kind and its fields by name. A reader skips the kinds and fields that it
does not know, and gives absent fields their defaults. Any other change needs a new VERSION.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, BinaryIO, Final

import msgpack

from pipeline.errors import InputError, file_faults
from pipeline.files import check_replaceable, claim, head_of
from pipeline.messages import Message, Record
from sapri.recording.format import LATEST_S, MAX_CHUNK_BYTES, is_ours, pack_numpy, unpack_numpy
from sapri.recording.reader import Recording
from sapri.recording.writer import start_file
from sapri.taps.stream import Backdrop, Lull, Origin, is_classifier, is_of_image
from stages.messages import Frame

VERSION: Final = 1
PROFILE: Final = "sapri-tap"
FLUSH_EVERY_S = 0.5
FLUSH_BYTES = 4 * 2**20
MAX_MESSAGE_BYTES = MAX_CHUNK_BYTES - 2 * FLUSH_BYTES

_ORDER = ("acquisition", "segmentation", "features", "classifier", "combiner", "tactical")


def _pack(value: object) -> object:
    return {"$kind": type(value).__name__, **vars(value)} if isinstance(value, Record) else pack_numpy(value)


def _revive(stored: dict[str, Any]) -> object:
    if "$kind" not in stored:
        return stored
    kind: Any = Record.kinds.get(stored["$kind"])
    build = getattr(kind, "of", kind)  # which leaves absent columns blank
    return kind and build(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored})


def _unpack(data: bytes) -> Message | None:
    message = msgpack.unpackb(data, object_hook=_revive, ext_hook=unpack_numpy, use_list=False)
    return message if isinstance(message, Message) else None


class SavedTap(Recording):
    noun, profile, newest_version = "tap", PROFILE, VERSION
    unpack = staticmethod(_unpack)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if not self.version:
            raise InputError(f"{path}: the tap is cut short before its first message")

    def is_of_images(self) -> bool:
        for _, message in self.messages():
            if is_of_image(message) or isinstance(message, Frame) or hasattr(message, "sweep"):
                return is_of_image(message)
        return False

    def check_feeds(self, stage: str) -> None:
        """Stages pass on what is not meant for them, so a tap can enter the chain at its start."""
        own = self.origin.stage
        if is_classifier(own):
            cause = "holds votes without their plots, so it feeds no stage (a tap of features does)"
        elif _place(own) >= _place(stage):
            cause = (
                "feeds no stage, being the last" if own == "tactical" else "feeds only the stages after it"
            )
        else:
            return
        raise InputError(f"{self.path}: a tap of {own} {cause}; read it with `sapri tap {own} --input FILE`")

    def _take_run(self, run: dict[str, Any]) -> None:
        super()._take_run(run)
        assert self.description
        self.origin = Origin(str(run["stage"]), self.description, tuple(map(str, run["classes"])))
        _place(self.origin.stage)


def _place(stage: str) -> int:
    return _ORDER.index("acquisition" if stage == "recorder" else stage.partition("_")[0])


def check_tap_path(path: Path) -> None:
    check_replaceable(path, "a saved tap", lambda held: is_ours(head_of(held, 64), PROFILE))


class TapWriter:
    """Writes a chunk twice a second, so a killed tap loses no more than that."""

    def __init__(self, path: Path, file: BinaryIO, origin: Origin) -> None:
        self._path = path
        run = {**asdict(origin.description), "stage": origin.stage, "classes": origin.classes}
        self._writer = start_file(file, PROFILE, VERSION, run)
        self._channels: dict[str, int] = {}
        self._flush()

    def add(self, message: Message, time_s: float) -> None:
        if not isinstance(message, Backdrop | Lull):
            kind, data = type(message).__name__, msgpack.packb(message, default=_pack)
            if len(data) > MAX_MESSAGE_BYTES:
                raise InputError(f"{self._path}: cannot save a message over {MAX_MESSAGE_BYTES >> 20} MiB")
            if kind not in self._channels:
                self._channels[kind] = self._writer.register_channel(kind, "msgpack", 0)
            time_ns = round(time_s * 1e9) if 0 <= time_s < LATEST_S else 0
            self._writer.add_message(self._channels[kind], time_ns, data, time_ns)
            self._waiting_bytes += len(data)
        if self._waiting_bytes >= FLUSH_BYTES or time.monotonic() >= self._due_s:
            self._flush()

    def finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]

    def _flush(self) -> None:
        with file_faults(self._path, "write"):
            self._writer.flush()  # type: ignore[no-untyped-call]
        self._waiting_bytes: int = 0
        self._due_s: float = time.monotonic() + FLUSH_EVERY_S


@contextmanager
def saving(path: Path, origin: Origin) -> Iterator[TapWriter]:
    check_tap_path(path)
    with file_faults(path, "write"):
        file = path.open("ab")
    try:
        with file_faults(path, "write"):
            if not claim(file):
                raise InputError(f"{path}: another tap is being saved there")
            file.seek(0)
            file.truncate()
            writer = TapWriter(path, file, origin)
        try:
            yield writer
        finally:
            with file_faults(path, "write"):
                writer.finish()
                file.flush()
                os.fsync(file)
    finally:
        with suppress(OSError):  # told already
            file.close()
