"""The wire format: a msgpack header, then a raw frame for each large array."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack
import numpy as np

from pipeline.messages import Message, Record

FORMAT_VERSION = 1
# A frame of its own saves a copy, but costs more than copying an array smaller than this.
_INLINE_BYTES = 16384


class WireError(Exception):
    """The frames are not a message of this format."""


class Envelope(NamedTuple):
    run_id: str
    sequence: int  # counts the sender's messages, so that a gap shows a loss
    message: Message
    sent_s: float = 0.0  # on the machine's monotonic clock


def encode(envelope: Envelope) -> list[Any]:
    frames: list[Any] = []

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray):
            if value.nbytes <= _INLINE_BYTES:
                return {"$array": (value.dtype.str, value.shape, value.tobytes())}
            frames.append(np.ascontiguousarray(value))
            return {"$array": (value.dtype.str, value.shape, len(frames))}
        if isinstance(value, Record):
            return {"$kind": type(value).__name__, **vars(value)}
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"a message cannot carry a {type(value).__name__}")

    header = msgpack.packb((FORMAT_VERSION, *envelope), default=plain)
    return [header, *frames]


def decode(frames: Sequence[Any]) -> Envelope:
    def revive(fields: dict[str, Any]) -> object:
        if "$array" in fields:
            dtype, shape, data = fields["$array"]
            return np.frombuffer(frames[data] if type(data) is int else data, dtype).reshape(shape)
        if "$kind" in fields:
            return Record.kinds[fields.pop("$kind")](**fields)
        return fields

    try:
        version, *body = msgpack.unpackb(frames[0], object_hook=revive, use_list=False)
        envelope = Envelope(*body)
    except (ValueError, TypeError, LookupError) as error:
        raise WireError(f"not a message of format {FORMAT_VERSION}: {error!r}") from error
    if version != FORMAT_VERSION:
        raise WireError(f"a message of format {version!r}, where {FORMAT_VERSION} is understood")
    return envelope
