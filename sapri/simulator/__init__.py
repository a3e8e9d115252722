"""Radar video with its ground truth, made from a seed."""

from sapri.simulator.demo import DEMO_RADAR, FINE_RADAR, FINE_SCALE, demo_scene
from sapri.simulator.hulls import SHIP_TYPES
from sapri.simulator.logged import real_scene
from sapri.simulator.radars import ship_radar, yacht_radar
from sapri.simulator.rows import truth_rows
from sapri.simulator.scenarios import random_radar, random_scene, traffic_scene
from sapri.simulator.scene import Coast, Land, Leg, Own, Radar, Scene, Shower, Vessel, Weather
from sapri.simulator.simulation import Simulation
from sapri.simulator.truth import Truth
from sapri.simulator.waters import WATERS, site_scene, water_scene

__all__ = [
    "DEMO_RADAR",
    "FINE_RADAR",
    "FINE_SCALE",
    "SHIP_TYPES",
    "WATERS",
    "Coast",
    "Land",
    "Leg",
    "Own",
    "Radar",
    "Scene",
    "Shower",
    "Simulation",
    "Truth",
    "Vessel",
    "Weather",
    "demo_scene",
    "random_radar",
    "random_scene",
    "real_scene",
    "ship_radar",
    "site_scene",
    "traffic_scene",
    "truth_rows",
    "water_scene",
    "yacht_radar",
]
