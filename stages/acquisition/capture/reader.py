"""Opens a file of any known container and reads its datagrams."""

import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from pipeline.errors import InputError
from stages.acquisition.capture.asterix import is_asterix, read_asterix
from stages.acquisition.capture.chunks import Chunks, DamageError
from stages.acquisition.capture.pcap import PCAP_MAGICS, PCAPNG_MAGIC, read_pcap, read_pcapng
from stages.acquisition.capture.udp import UdpReader
from stages.acquisition.datagrams import Datagrams

Container = Callable[[Chunks, UdpReader], Iterator[Datagrams]]

# A test of the file's first chunk, and the reader of a file that passes it.
CONTAINERS: list[tuple[Callable[[bytes], bool], Container]] = [
    (lambda head: head[:4] in PCAP_MAGICS, lambda chunks, udp: map(udp.read, read_pcap(chunks))),
    (lambda head: head[:4] == PCAPNG_MAGIC, lambda chunks, udp: map(udp.read, read_pcapng(chunks))),
    (is_asterix, lambda chunks, _: read_asterix(chunks)),
]


class Capture:
    """The datagrams of one file, in batches that are never empty.

    Pass the same `udp` for files that follow each other, and a datagram may straddle two.
    """

    def __init__(self, path: Path, udp: UdpReader | None = None) -> None:
        self.path = path
        self.udp = udp or UdpReader()
        self.position = 0  # bytes of the file that have been read
        self.damage: str | None = None  # why reading ended early

    def __iter__(self) -> Iterator[Datagrams]:
        try:
            mode = self.path.stat().st_mode
            if not stat.S_ISREG(mode):
                raise self.fault("is a directory" if stat.S_ISDIR(mode) else "is not a regular file")
            with self.path.open("rb") as file:
                chunks = Chunks(file)
                if not chunks.advance(0):
                    raise self.fault("is empty")
                read = next((read for knows, read in CONTAINERS if knows(chunks.data)), None)
                if not read:
                    raise self.fault("is not a capture in a known format (pcap, pcapng or ASTERIX CAT240)")
                for datagrams in read(chunks, self.udp):
                    self.position = file.tell()
                    if len(datagrams):
                        yield datagrams
        except DamageError as error:
            self.damage = str(error)
        except OSError as error:
            raise self.fault(f"cannot be read: {error.strerror}") from None

    def fault(self, cause: str) -> InputError:
        name = str(self.path)
        return InputError(f"{name if name.isprintable() else repr(name)} {cause}")
