"""A file, gzipped or not, as large pieces of bytes."""

import gzip
import zlib
from collections.abc import Iterator
from io import SEEK_CUR, BufferedReader

CHUNK_BYTES = 1 << 20


class DamageError(Exception):
    """A file cannot be read beyond this point. The message gives the cause."""


class Chunks:
    """Reads forward through a file. Its reader hands back the unfinished record at a chunk's end."""

    def __init__(self, file: BufferedReader) -> None:
        self._stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        self._damage: str | None = None
        self.data = b""

    def advance(self, used: int, chunks: int = 1) -> bool:
        """Drop `used` bytes of `data` and add so many chunks. False at a clean end."""
        kept = len(self.data) - used
        if isinstance(self._stream, gzip.GzipFile):
            self.data = b"".join([self.data[used:], *self._unzip(chunks * CHUNK_BYTES)])
        else:  # reading the unfinished record again saves a copy of the whole chunk
            self._stream.seek(-kept, SEEK_CUR)
            self.data = self._stream.read(kept + chunks * CHUNK_BYTES)
        if len(self.data) <= kept and (self._damage or kept):
            raise DamageError(self._damage or "cut short")
        return len(self.data) > kept

    def _unzip(self, wanted: int) -> Iterator[bytes]:
        size = 0
        try:
            # Unlike `read`, `read1` loses nothing that came before a fault.
            while size < wanted and not self._damage and (piece := self._stream.read1(CHUNK_BYTES)):
                yield piece
                size += len(piece)
        except EOFError:
            self._damage = "cut short"
        except (gzip.BadGzipFile, zlib.error) as error:
            self._damage = f"damaged: {error}"
