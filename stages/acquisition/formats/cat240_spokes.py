"""Joins CAT240 records into spokes, and lays spokes side by side."""

import numpy as np

from stages.acquisition.formats.cat240_layout import MAX_CELLS, SPOKE, Table
from stages.acquisition.formats.cat240_records import read_only
from stages.compiled import compiled
from stages.messages import Bytes, Video

EXACT_GROWTHS = 3  # after these, the window grows by a quarter more than it must
SHRINK_AFTER_SPOKES = 8192  # a turn or more


def join(records: Table) -> Table:
    """Records at one azimuth and scale are one spoke, as long as each adds cells at either end."""
    spokes = np.empty(len(records), SPOKE)
    return spokes[: _join(records, spokes)]


def paint(video: Video, near: int, records: Table, spokes: Table, data: Bytes, store: bytearray) -> None:
    """Fill little-endian video that starts at cell `near`. What no record covers is 0."""
    _paint(video.view(np.uint8), near, records, spokes, read_only(data), read_only(store))


@compiled
def _join(records: Table, spokes: Table) -> int:
    count = 0
    for row in range(len(records)):
        record = records[row]
        near, far = record["near"], record["near"] + max(record["cells"], 1)
        if count:
            spoke, previous = spokes[count - 1], records[row - 1]
            nearest, farthest = min(near, spoke["near"]), max(far, spoke["far"])
            if (
                record["angle_deg"] == previous["angle_deg"]
                and record["cell_m"] == previous["cell_m"]
                and record["bits"] == previous["bits"]
                and (near >= spoke["far"] or far <= spoke["near"])
                and farthest - nearest <= MAX_CELLS
            ):
                spoke["near"], spoke["far"] = nearest, farthest
                spoke["parts"] += 1
                spoke["cells"] += record["cells"]
                continue
        spoke = spokes[count]
        spoke["record"], spoke["parts"], spoke["cells"] = row, 1, record["cells"]
        spoke["near"], spoke["far"] = near, far
        count += 1
    return count


@compiled
def fit(windows: Table, records: Table, spokes: Table, most_cells: int) -> int:
    """Move the window to suit the first spoke. Return how many spokes it holds before it must move again.

    Every move breaks the stream, so the window grows at once and shrinks late.
    """
    window = windows[0]
    for count in range(len(spokes)):
        spoke = spokes[count]
        record = records[spoke["record"]]
        near, far = min(window["near"], spoke["near"]), max(window["far"], spoke["far"])
        rescaled = record["cell_m"] != window["cell_m"] or record["bits"] != window["bits"]
        grows = far - near > window["far"] - window["near"]
        used_near, used_far = min(window["used_near"], spoke["near"]), max(window["used_far"], spoke["far"])
        ripe = window["age"] >= SHRINK_AFTER_SPOKES
        shrinks = ripe and used_far - used_near < far - near
        if count and (rescaled or grows or shrinks or count * (far - near) >= most_cells):
            return count

        if rescaled or far - near > MAX_CELLS:
            near, far = spoke["near"], spoke["far"]
            window["cell_m"], window["bits"], window["growths"] = record["cell_m"], record["bits"], 0
        elif grows:
            window["growths"] += 1
            if window["growths"] > EXACT_GROWTHS:
                margin = min((far - near) // 4, (MAX_CELLS - (far - near)) // 2)
                near = max(near - margin * (near < window["near"]), 0)
                far += margin * (far > window["far"])
        elif shrinks:
            near, far, window["growths"] = used_near, used_far, 0
        if rescaled or grows or ripe:
            used_near, used_far, window["age"] = spoke["near"], spoke["far"], 0
        window["near"], window["far"] = near, far
        window["used_near"], window["used_far"] = used_near, used_far
        window["age"] += 1
    return len(spokes)


@compiled
def _paint(video: Bytes, near: int, records: Table, spokes: Table, data: Bytes, store: Bytes) -> None:
    for row in range(len(spokes)):
        spoke = spokes[row]
        bits = records[spoke["record"]]["bits"]
        width = max(bits // 8, 1)
        if spoke["cells"] * width < video.shape[1]:
            video[row] = 0
        for part in range(spoke["record"], spoke["record"] + spoke["parts"]):
            record = records[part]
            packed = (store if record["stored"] else data)[record["at"] :]
            cells = video[row, (record["near"] - near) * width :]
            size = record["cells"] * width
            if bits == 8:
                for index in range(size):
                    cells[index] = packed[index]
            elif bits > 8:
                for index in range(size):
                    cells[index] = packed[index ^ (width - 1)]
            else:
                for index in range(size):
                    bit = index * bits
                    cells[index] = packed[bit >> 3] >> (8 - bits - (bit & 7)) & ((1 << bits) - 1)
