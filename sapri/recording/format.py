"""How messages are stored. Unlike the wire format, this must open in every later release.

A message is a msgpack pair of its topic and its fields by name. A reader skips the topics and fields
that it does not know, and gives absent fields their defaults, so a new field needs a default. Any
other change needs a new VERSION, and a reader for the old one.
"""

import math
from dataclasses import fields
from typing import Any, Final

import msgpack
import numpy as np

from pipeline.messages import Command, Message, Tick
from stages.messages import AisReport, Frame, HeadingStep, OwnShip

VERSION: Final = 1
PROFILE: Final = "sapri-recording"
MAGIC: Final = b"\x89MCAP0\r\n"
MAX_CHUNK_BYTES: Final = 80 * 2**20  # packed or expanded; the largest sector is 64 MiB
LATEST_S: Final = 2**33  # MCAP counts nanoseconds in 64 bits
TOPICS: Final[dict[type[Message], str]] = {
    Frame: "video",
    OwnShip: "own_ship",
    HeadingStep: "heading_step",
    AisReport: "ais",
    Tick: "tick",
    Command: "command",
}

_KINDS = {topic: kind for kind, topic in TOPICS.items()}
_ARRAY = 1  # a msgpack extension type
_PLAIN: dict[object, Any] = {float: int | float, int: int, bool: int, str: str, dict[str, Any]: dict}


def is_ours(head: bytes, name: str = PROFILE) -> bool:
    """Whether a file begins with an MCAP header of our profile."""
    profile = len(name).to_bytes(4, "little") + name.encode()
    return head.startswith(MAGIC + b"\x01") and head[17:].startswith(profile)


def time_of(message: Message) -> float | None:
    """A frame's is that of its last spoke. A command has none."""
    if isinstance(message, Frame):
        time_s = message.time_s[-1] if len(message.time_s) else math.nan
    else:
        time_s = getattr(message, "time_s", math.nan)
    return float(time_s) if 0 <= time_s < LATEST_S else None


def pack(message: Message) -> bytes:
    packed: bytes = msgpack.packb((TOPICS[type(message)], vars(message)), default=pack_numpy)
    return packed


def unpack(data: bytes) -> Message | None:
    """None for a topic of a later release. Raises ValueError or TypeError for what is no message."""
    topic, stored = msgpack.unpackb(data, ext_hook=unpack_numpy, use_list=False)
    if topic not in _KINDS:
        return None
    known = [field for field in fields(_KINDS[topic]) if field.name in stored]
    for field in known:
        if not isinstance(stored[field.name], _PLAIN.get(field.type, object)):
            raise TypeError(f"{topic}.{field.name} has the wrong type")
    message = _KINDS[topic](**{field.name: stored[field.name] for field in known})
    if isinstance(message, Frame):
        _check(message)
    return message


def pack_numpy(value: object) -> object:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a recording cannot hold a {type(value).__name__}")


def unpack_numpy(code: int, data: bytes) -> object:
    if code != _ARRAY:
        return None
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape)


def _check(frame: Frame) -> None:
    video = frame.video
    if not (isinstance(video, np.ndarray) and video.ndim == 2 and video.size and video.dtype.kind == "u"):
        raise ValueError("the video is not spokes of cells")
    for column in (frame.time_s, frame.angle_deg, frame.heading_deg):
        if not (
            isinstance(column, np.ndarray) and column.dtype.kind == "f" and column.shape == (len(video),)
        ):
            raise ValueError("a spoke lacks its time, angle or heading")
