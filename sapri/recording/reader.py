"""Reads one recording, as far as it is whole.

The library's readers give up at a cut or a bad checksum, and expand whatever a chunk claims to hold.
"""

import json
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import breakup_chunk

from pipeline.errors import InputError, file_faults
from pipeline.messages import Message
from sapri.recording.description import Description
from sapri.recording.format import MAGIC, MAX_CHUNK_BYTES, PROFILE, VERSION, is_ours, unpack

_RECORD = struct.Struct("<BQ")  # opcode and length
_BEFORE_THE_END = (Opcode.HEADER, Opcode.METADATA, Opcode.CHUNK, Opcode.MESSAGE_INDEX, Opcode.ATTACHMENT)
_DAMAGE = (McapError, zstandard.ZstdError, struct.error, ValueError, TypeError, LookupError, OverflowError)


class Recording:
    noun, profile, newest_version = "recording", PROFILE, VERSION
    unpack = staticmethod(unpack)

    def __init__(self, path: Path) -> None:
        self.path = path
        self.position = 0
        self.cut = False  # these two are known once it has been read
        self.damaged_chunks = 0
        self.version: int | None = None  # these two stay None if it is cut before them
        self.description: Description | None = None
        self._read_header()

    def messages(self, from_s: float = 0.0) -> Iterator[tuple[float, Message]]:
        """Each with its time, from the first chunk that reaches `from_s`."""
        self.damaged_chunks = 0
        for opcode, content in self._records():
            if opcode != Opcode.CHUNK:
                continue
            try:
                chunk = records.Chunk.read(ReadDataStream(BytesIO(content)))
                if chunk.message_end_time / 1e9 < from_s:
                    continue
                messages = _expand(chunk, self.unpack)
            except _DAMAGE:
                self.damaged_chunks += 1
                continue
            from_s = 0.0
            yield from messages

    def _records(self) -> Iterator[tuple[int, bytes]]:
        self.cut = False
        with file_faults(self.path, "read"), self.path.open("rb") as file:
            file.seek(len(MAGIC))
            while len(head := file.read(_RECORD.size)) == _RECORD.size:
                opcode, length = _RECORD.unpack(head)
                if opcode == Opcode.DATA_END:
                    return
                if opcode not in _BEFORE_THE_END or length > MAX_CHUNK_BYTES:
                    break  # a power cut can leave zeros
                if len(content := file.read(length)) < length:
                    break
                self.position = file.tell()
                yield opcode, content
        self.cut = True

    def _read_header(self) -> None:
        for opcode, content in self._records():
            if opcode == Opcode.HEADER:
                if not is_ours(MAGIC + _RECORD.pack(opcode, len(content)) + content[:64], self.profile):
                    raise InputError(f"{self.path}: an MCAP file, but not a Sapri {self.noun}")
                continue
            try:
                self._describe(records.Metadata.read(ReadDataStream(BytesIO(content))).metadata)
            except (*_DAMAGE, RecursionError):
                raise InputError(f"{self.path}: the {self.noun}'s header is damaged") from None
            return

    def _describe(self, about: dict[str, str]) -> None:
        if (version := int(about["version"])) > self.newest_version:
            raise InputError(
                f"{self.path}: the {self.noun} has format version {version}, and this Sapri reads up to "
                f"{self.newest_version}; install a newer Sapri"
            )
        if zlib.crc32(about["run"].encode()) != int(about["run_crc32"]):
            raise ValueError("wrong checksum")
        self._take_run(json.loads(about["run"]))
        self.version = version

    def _take_run(self, run: dict[str, Any]) -> None:
        self.description = Description(
            dict(run["settings"]), str(run["model"]), str(run["model_sha256"]), str(run.get("run_id", ""))
        )


def _expand(chunk: records.Chunk, unpack: Callable[[bytes], Message | None]) -> list[tuple[float, Message]]:
    if chunk.uncompressed_size > MAX_CHUNK_BYTES:
        raise ValueError("too large")
    data = zstandard.ZstdDecompressor().stream_reader(chunk.data).read(chunk.uncompressed_size)
    if zlib.crc32(data) != chunk.uncompressed_crc:
        raise ValueError("wrong checksum")
    return [
        (record.log_time / 1e9, message)
        for record in breakup_chunk(replace(chunk, compression="", data=data))
        if isinstance(record, records.Message) and (message := unpack(record.data))
    ]
