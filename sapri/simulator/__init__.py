"""Radar video with its ground truth, made from a seed."""

from sapri.simulator.demo import DEMO_RADAR, FINE_RADAR, FINE_SCALE, demo_scene
from sapri.simulator.hulls import SHIP_TYPES
from sapri.simulator.scenarios import random_radar, random_scene, traffic_scene
from sapri.simulator.scene import Land, Leg, Own, Radar, Scene, Shower, Vessel, Weather
from sapri.simulator.simulation import Simulation
from sapri.simulator.truth import Truth

__all__ = [
    "DEMO_RADAR",
    "FINE_RADAR",
    "FINE_SCALE",
    "SHIP_TYPES",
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
    "traffic_scene",
]
