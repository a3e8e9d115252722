"""Tracking scenarios 2 and 4, from simulated video through the whole chain."""

from functools import partial

import pytest

from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.stage import Collector
from sapri.chain import radar_chain
from sapri.config import Config
from sapri.simulator import Radar, Scene, Simulation, Vessel
from stages.messages import Targets
from tests.stages.tactical.scene import EPOCH, polar
from tests.stages.tactical.test_scenarios import KNOT, NM, SCENARIO_4, scenario_2


def through_the_chain(source):
    collector, nodes = Collector(), radar_chain(source, Config()).nodes
    run_in_process(Graph(*nodes, Node("collector", lambda: collector, ("tactical",))))
    return collector.messages


def vessel(target):
    place, kind = polar(target.range * NM, target.bearing), ("patrol", 40) if target.speed else ("buoy", 3)
    return Vessel(
        *kind, place.real, place.imag, target.course, target.speed * KNOT, transmits=False, rcs_m2=100
    )


@pytest.mark.parametrize(
    ("scenario", "rpm"),
    [(scenario_2(1), 24), (scenario_2(-1), 48), (SCENARIO_4, 24), (SCENARIO_4, 48)],
    ids=["2 to starboard", "2 to port", "4 slow", "4 fast"],
)
def test_scenario(scenario, rpm):
    radar = Radar(spokes=512, cells=400, cell_m=40, rpm=rpm, beam_deg=2, pulse_m=80)
    scene = Scene(tuple(map(vessel, scenario.targets)), scenario.own, start_s=EPOCH)
    messages = through_the_chain(
        partial(Simulation, scene, radar, round(scenario.measured_s[-1] / radar.turn_s) + 2)
    )
    scenario.check([message for message in messages if isinstance(message, Targets)])
