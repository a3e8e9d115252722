"""`sapri batch` on simulated captures: two cores against one, and memory against their number."""

import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.common import heading, row, sapri

RECORDINGS, TURNS, ROUNDS = 16, 24, 3
COUNTS = (8, 32, 96)


def archive(folder: Path, count: int, *options: object) -> Path:
    """Hard links to one capture."""
    capture = folder.with_suffix(".pcap")
    sapri("simulate", capture, "--scene", "random", *options)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.pcap").hardlink_to(capture)
    return folder


def batch(folder: Path, jobs: int) -> tuple[float, float, float]:
    """Seconds from start to exit, and the peak MB of the command and of its largest worker."""
    out, peaks = folder.with_name("out"), [0, 0]
    command = [sys.executable, "-m", "sapri", "batch", str(folder), "-o", str(out), "--jobs", str(jobs)]
    start_s = time.monotonic()
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peaks[0] = max(peaks[0], process.memory_info().rss)
                peaks[1] = max([peaks[1], *(child.memory_info().rss for child in process.children())])
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
    wall_s = time.monotonic() - start_s
    if process.returncode:
        sys.exit(f"sapri batch ended with status {process.returncode}")
    shutil.rmtree(out)
    return wall_s, peaks[0] / 1e6, peaks[1] / 1e6


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = archive(Path(scratch, "speed"), RECORDINGS, "--turns", TURNS)
        rounds = [(batch(folder, 1)[0], batch(folder, 2)[0]) for _ in range(ROUNDS)]
        one_s, two_s = map(statistics.median, zip(*rounds, strict=True))
        heading("Recordings", "One core", "Two cores", "Gain", "Target")
        row(RECORDINGS, f"{one_s:.1f} s", f"{two_s:.1f} s", f"{one_s / two_s:.2f}x", "1.7x")
        print()
        heading("Recordings", "The command", "The largest worker")
        for count in COUNTS:
            small = "--turns", 10, "--spokes", 512, "--cells", 256, "--cell-m", 20
            _, *peaks_mb = batch(archive(Path(scratch, str(count)), count, *small), 2)
            row(count, *(f"{peak_mb:.0f} MB" for peak_mb in peaks_mb))
