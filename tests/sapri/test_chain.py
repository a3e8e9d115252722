"""Simulated video through the whole chain, against the simulator's truth."""

from functools import partial

import numpy as np
import pytest

from pipeline.in_process import run_in_process
from sapri.chain import radar_chain
from sapri.config import Config, OutputSettings
from sapri.simulator import Land, Own, Radar, Scene, Simulation, Truth, Vessel, Weather
from tests.sapri.command import read_lines

SCENE = Scene(
    vessels=(
        Vessel("tanker", 230, 3500, 1500, 250, 6.0),
        Vessel("container", 280, -2500, -2500, 20, 9.0),
        Vessel("tug", 35, 2000, -1500, 100, 4.0),
        Vessel("fishing", 18, -1500, 1500, 300, 3.0),
        Vessel("patrol", 40, 2600, 300, 80, 12.0),  # crosses the bow
        Vessel("yacht", 14, 200, -2000, 180, 2.5),
    ),
    own=Own(15, 5.0),
    land=(Land(0, 7000, 2500),),
    weather=Weather(sea_db=6, sea_reach_m=400, interference=0.01),
    seed=11,
)


@pytest.mark.parametrize(
    "radar",
    [Radar(), Radar(style="logarithmic", rpm=40), Radar(style="thresholded", bits=4, beam_deg=3, pulse_m=40)],
    ids=lambda radar: radar.style,
)
def test_every_ship_in_the_clear_is_tracked_with_its_course_and_speed(radar, tmp_path):
    config = Config(output=OutputSettings(targets=tmp_path / "targets"))
    run_in_process(radar_chain(partial(Simulation, SCENE, radar, round(90 / radar.turn_s)), config))
    truth = Truth(SCENE)
    rows = [
        row for row in read_lines(tmp_path / "targets") if row["status"] == "tracking" and row["has_track"]
    ]
    states = [truth.at(row["time"]) for row in rows]
    for index, vessel in enumerate(SCENE.vessels):
        near = [
            row
            for row, state in zip(rows, states, strict=True)
            if np.hypot(row["north_m"] - state[index].north_m, row["east_m"] - state[index].east_m)
            < 50 + vessel.length_m / 2
        ]
        assert len({row["id"] for row in near}) == 1, vessel
        assert len(near) >= 75 / radar.turn_s
        assert abs((near[-1]["course_deg"] - vessel.course_deg + 180) % 360 - 180) < 5, vessel
        assert near[-1]["speed_mps"] == pytest.approx(vessel.speed_mps, abs=0.5), vessel
        assert near[-1]["class"] != "non_vessel", vessel
