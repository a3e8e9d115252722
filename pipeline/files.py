"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def write_whole(path: Path) -> Iterator[BinaryIO]:
    """The file is replaced only if the block ends well, and then survives a power cut."""
    path = path.resolve()
    draft = path.with_name(f"sapri-{os.urandom(4).hex()}.part")
    file = draft.open("xb")
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
