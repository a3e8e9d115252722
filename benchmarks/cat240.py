"""CAT240 from a file to sectors, beside pycatzao; and the memory that a longer file takes."""

import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import pycatzao
from structlog.testing import capture_logs

from benchmarks.common import heading, race, row, tool
from stages.acquisition.files import FileSource
from stages.acquisition.stage import Acquisition
from stages.settings import AcquisitionSettings

# A child inherits its parent's peak, so a small process stands between this one and the command.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "sapri", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main() -> None:
    write = tool("noisy_video").write
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.ast")
        heading("Spokes x cells", "Turns", "Sapri, GB/s", "pycatzao, GB/s", "Times as fast")
        for spokes, cells, turns in (2048, 1024, 4), (2048, 1024, 48), (4096, 4096, 8):
            write(path, spokes, cells, 100, turns)
            own_s, peer_s = race(partial(_sectors, path), partial(_peer, path), rounds=3)
            speeds = (f"{path.stat().st_size / time_s / 1e9:.2f}" for time_s in (own_s, peer_s))
            row(f"{spokes} x {cells}", turns, *speeds, f"{peer_s / own_s:.0f}")

        print()
        heading("Turns of 2048 x 1024", "File, MiB", "Peak of `sapri replay --in-process`, MiB")
        for turns in 24, 240:
            write(path, 2048, 1024, 100, turns)
            if turns == 24:
                _peak_mib(path)  # compiles what is not yet cached
            row(turns, path.stat().st_size >> 20, _peak_mib(path))


def _sectors(path: Path) -> None:
    with capture_logs():
        deque(Acquisition(FileSource([path]), AcquisitionSettings()), 0)


def _peer(path: Path) -> None:
    deque(pycatzao.decode_file(path, buffer_size=1 << 16), 0)


def _peak_mib(path: Path) -> int:
    command = [sys.executable, "-c", PEAK, "replay", str(path), "--in-process"]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) >> 10
