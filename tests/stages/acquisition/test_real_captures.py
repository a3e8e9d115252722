import csv

import numpy as np
import pytest

from stages.acquisition.capture.reader import Capture
from stages.acquisition.files import FileSource
from stages.acquisition.formats.beacons import BEACON_GROUPS, announced
from stages.acquisition.turns import TurnCounter
from stages.messages import Frame
from tests.conftest import SHARED
from tests.stages.acquisition import builders as build

TABLE = SHARED / "data/radar/expected.tsv"
ROWS = list(csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t")) if TABLE.exists() else []
every_capture = pytest.mark.parametrize("row", ROWS, ids=[row["file"] for row in ROWS])

# The steps of the wire's angle in a turn, and where its 0 points, by make and cells.
ANGLES = {
    "navico": (4096, 0),
    "garmin": (11520, 0),
    "furuno": (8192, 0),
    "231": (250, 180),
    "512": (2048, 180),
}
TRUE_HEADING = ("3g", "halo-velocitytrack", "halo_and", "drs4d")
DOPPLER = {"halo-velocitytrack": (15, 14), "halo_and": (15, 14), "quantum2": (255, 254)}


@every_capture
def test_a_capture_matches_its_known_totals(data, row):
    name, cells = row["file"], int(row["cells"])
    source = FileSource([data / "radar" / name])
    frames = [message for message in source if isinstance(message, Frame)]
    spokes, counters = build.spokes(frames), source.counters()
    steps, zero_deg = ANGLES.get(row["make"]) or ANGLES[row["cells"]]
    wire_deg, turns = (spokes.angle_deg - zero_deg) % 360, TurnCounter()
    turns.add(wire_deg)

    assert (counters["malformed"], counters["incomplete"]) == (0, int(row["incomplete_datagrams"]))
    assert spokes.video.shape == (int(row["spokes"]), cells)
    assert spokes.video.sum() == int(row["sample_sum"])
    assert {frame.full_scale for frame in frames} == {2 ** int(row["bits"]) - 1}
    assert wire_deg[0] == pytest.approx(int(row["first_angle_raw"]) * 360 / steps)
    assert turns.turns == int(row["full_revs"])
    assert (np.diff(spokes.time_s) >= 0).all()
    assert np.ptp(spokes.time_s) == pytest.approx(float(row["seconds"]), abs=0.11)

    first_m = float(row["first_range_m"].replace("unknown", "nan"))
    assert spokes.cell_m[0] * cells == pytest.approx(first_m, abs=0.051, nan_ok=True)
    ranges_m = sorted({round(cell_m * cells) for cell_m in np.unique(spokes.cell_m) if cell_m > 0})
    assert ranges_m == [int(value) for value in row["ranges_m"].split(",")]

    headings = spokes.heading_deg[~np.isnan(spokes.heading_deg)]
    assert (f"{headings.min():.1f}..{headings.max():.1f}" if len(headings) else "none") == row["heading_deg"]
    assert frames[-1].magnetic == (len(headings) > 0 and not name.startswith(TRUE_HEADING))
    flags = next((flags for start, flags in DOPPLER.items() if name.startswith(start)), (0, 0))
    assert frames[-1].doppler == flags


@every_capture
def test_a_listener_would_find_the_video(data, row):
    groups = set(BEACON_GROUPS)
    for batch in Capture(data / "radar" / row["file"]):
        for index in np.flatnonzero(np.isin(batch.destination & 0xFFFF, (6878, 5800))):
            groups.update(announced(batch.at(index).payload))
    assert row["stream"] in {f"{group}:{port}" for group, port in groups}
