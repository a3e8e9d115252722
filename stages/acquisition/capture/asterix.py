"""Files of bare ASTERIX blocks. Each CAT240 block counts as a datagram."""

from collections.abc import Iterator

import numpy as np

from stages.acquisition.capture.chunks import Chunks, DamageError
from stages.acquisition.datagrams import Datagram, Datagrams
from stages.acquisition.formats.cat240 import Cat240
from stages.acquisition.formats.cat240_layout import CATEGORY

MAX_LEADING_BLOCKS = 4096  # of other categories, before the first video
CHUNKS_PER_BATCH = 4  # blocks are so quick to read that the cost of a batch counts


def is_asterix(head: bytes) -> bool:
    """Whether a chain of blocks leads from the start to one of CAT240, even if that is cut short."""
    at = 0
    for _ in range(MAX_LEADING_BLOCKS + 1):
        size = int.from_bytes(head[at + 1 : at + 3])
        if size <= 3:
            break
        block = head[at : at + size].ljust(size) if head[at] == CATEGORY else b""
        if block and Cat240.is_video(Datagrams.of([Datagram(0, 0, 0, block)]))[0]:
            return True
        at += size
    return False


def read_asterix(chunks: Chunks) -> Iterator[Datagrams]:
    from stages.acquisition.capture.blocks import BlockReader

    reader = BlockReader()
    while True:
        datagrams, used = reader.read(np.frombuffer(chunks.data, np.uint8))
        yield datagrams
        if len(length := chunks.data[used + 1 : used + 3]) == 2 and (size := int.from_bytes(length)) < 3:
            raise DamageError(f"damaged: a block claims {size} bytes")
        if not chunks.advance(used, CHUNKS_PER_BATCH):
            return
