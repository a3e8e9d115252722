"""Writes one recording."""

import json
import zlib
from contextlib import suppress
from dataclasses import asdict
from threading import Thread
from typing import Any, BinaryIO

from mcap.writer import IndexType, Writer

from pipeline.files import sync
from sapri.recording.description import Description
from sapri.recording.folder import Folder
from sapri.recording.format import MAX_CHUNK_BYTES, PROFILE, TOPICS, VERSION

# At most this much is added by MCAP to a message, to a chunk with its index, and to a file's end.
_MESSAGE_BYTES, _CHUNK_BYTES, _END_BYTES = 32, 256, 2048


def start_file(file: BinaryIO, profile: str, version: int, run: dict[str, Any]) -> Writer:
    """Writes the header of a recording or a saved tap."""
    writer = Writer(file, MAX_CHUNK_BYTES, index_types=IndexType.CHUNK | IndexType.METADATA)
    writer.start(profile)
    text = json.dumps(run)
    checksum = zlib.crc32(text.encode())  # MCAP has none for metadata
    writer.add_metadata(profile, {"version": str(version), "run": text, "run_crc32": str(checksum)})
    return writer


class RecordingWriter:
    """Any call may raise OSError, after which only `abandon` is of use."""

    def __init__(self, folder: Folder, description: Description, time_s: float) -> None:
        self._folder = folder
        self.started_s = time_s
        self.waiting_bytes = self._chunks = 0
        self._syncing = Thread()
        self.path, self._file = folder.create(time_s)
        try:
            self._writer = start_file(self._file, PROFILE, VERSION, asdict(description))
            self._channels = {
                name: self._writer.register_channel(name, "msgpack", 0) for name in TOPICS.values()
            }
            self.flush()
        except OSError:
            self.abandon()
            self.path.unlink(missing_ok=True)
            raise

    @property
    def written_bytes(self) -> int:
        return self._file.tell()

    def add(self, topic: str, time_s: float, data: bytes) -> None:
        time_ns = round(time_s * 1e9)
        self._writer.add_message(self._channels[topic], time_ns, data, time_ns)
        self.waiting_bytes += len(data) + _MESSAGE_BYTES

    def flush(self) -> None:
        self._chunks += 1
        at_worst = self.waiting_bytes + self.waiting_bytes // 128  # zstd can enlarge noise a little
        self._folder.make_room(self.written_bytes + at_worst + self._chunks * _CHUNK_BYTES + _END_BYTES)
        self._writer.flush()  # type: ignore[no-untyped-call]
        self.waiting_bytes = 0
        if not self._syncing.is_alive():
            self._sync()

    def close(self) -> None:
        self.flush()
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        self._sync()
        self._file.close()

    def abandon(self) -> None:
        """Leaves a cut file, which opens as far as it goes."""
        with suppress(OSError):
            self._file.close()

    def _sync(self) -> None:
        """Against a power cut. In a thread, so that the chain does not wait for a slow card."""
        self._syncing = Thread(target=sync, args=(self.path,), daemon=True)
        self._syncing.start()
