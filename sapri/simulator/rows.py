"""The truth as the lines of its file."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from sapri.simulator.motion import bearing_of
from sapri.simulator.simulation import Simulation
from sapri.simulator.visibility import in_view
from stages.messages import Integers

BATCH_TURNS = 64


def truth_rows(simulation: Simulation) -> Iterator[dict[str, Any]]:
    """Each vessel and buoy once a turn, as the beam passes it, in order of time."""
    turns = simulation.turns
    for first in count(0, BATCH_TURNS) if turns is None else range(0, turns, BATCH_TURNS):
        batch = np.arange(first, min(first + BATCH_TURNS, turns or first + BATCH_TURNS))
        rows = (
            row for index in range(len(simulation.truth.paths)) for row in _passes(simulation, index, batch)
        )
        yield from sorted(rows, key=lambda row: row["time"])


def _passes(simulation: Simulation, index: int, turns: Integers) -> Iterator[dict[str, Any]]:
    truth, turn_s = simulation.truth, simulation.radar.turn_s
    own, pose = (path.at((turns + 0.5) * turn_s) for path in (truth.own_path, truth.paths[index]))
    angles_deg = (bearing_of(pose.place - own.place) - own.course_deg) % 360
    times_s = truth.scene.start_s + (turns + angles_deg / 360) * turn_s
    times_s = times_s[truth.paths[index].present(times_s - truth.scene.start_s)]
    clear = in_view(truth, simulation.antenna, index, times_s)
    for time_s, state, seen in zip(
        times_s.tolist(), truth.states(index, times_s), clear.tolist(), strict=True
    ):
        row = dict(vars(state))
        identity = row.pop("identity")
        who = {"time": time_s, "mmsi": identity.mmsi, "name": identity.name}
        yield who | row | {"in_view": seen, "transmits": identity.transmits}
