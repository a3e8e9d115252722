"""How fast each real capture goes from file to sectors, as a multiple of real time."""

import csv
import gzip
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

from structlog.testing import capture_logs

from benchmarks.common import SHARED, heading, race, row
from stages.acquisition.files import FileSource
from stages.acquisition.stage import Acquisition
from stages.settings import AcquisitionSettings

RADAR = SHARED / "data" / "radar"


def play(path: Path) -> Acquisition:
    source = Acquisition(FileSource([path]), AcquisitionSettings())
    with capture_logs():
        deque(source, maxlen=0)
    return source


def main() -> None:
    captures = csv.DictReader((RADAR / "expected.tsv").read_text().splitlines(), delimiter="\t")
    heading("Make", "Capture", "Spokes", "Times real time", "Unzipped")
    with tempfile.TemporaryDirectory() as folder:
        for capture in sorted(captures, key=lambda capture: capture["make"]):
            path, plain = RADAR / capture["file"], Path(folder) / "plain"
            plain.write_bytes((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()))
            counters = play(path).counters()  # also compiles the loops
            times_s = race(partial(play, path), partial(play, plain), rounds=5)
            speeds = (f"{counters['data_s'] / time_s:.0f}" for time_s in times_s)
            row(capture["make"], path.name, counters["spokes"], *speeds)
