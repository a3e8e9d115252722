"""Draws the README's picture from the simulator: `python docs/draw_pictures.py`."""

import json
import subprocess
import sys
from collections import deque
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from sapri.simulator import FINE_RADAR, FINE_SCALE, Simulation, demo_scene
from stages.messages import Frame

TURNS, VECTOR_S, NM = 16, 60, 1852

command = ["-m", "sapri", "demo", "--turns", str(TURNS), "--speed", "1000", "--targets", "/dev/stdout"]
lines = subprocess.run([sys.executable, *command], check=True, capture_output=True).stdout.splitlines()
targets = {row["id"]: row for row in map(json.loads, lines)}
frames = deque(
    (frame for frame in Simulation(demo_scene(0, FINE_SCALE), FINE_RADAR, TURNS) if isinstance(frame, Frame)),
    8,
)
video = np.concatenate([frame.video for frame in frames])
bearing = np.radians(np.concatenate([frame.angle_deg + frame.heading_deg for frame in frames]))

figure, axes = plt.subplots(figsize=(7, 7), subplot_kw={"projection": "polar"}, facecolor="#0b1320")
axes.set(theta_zero_location="N", theta_direction=-1, xticks=[], ylim=(0, FINE_RADAR.range_m))
axes.pcolormesh(
    bearing, np.arange(FINE_RADAR.cells) * FINE_RADAR.cell_m, video.T, cmap="cividis", vmin=60, vmax=200
)
axes.set_rgrids([NM / 2, NM], ["0.5 NM", "1 NM"], angle=215, color="silver", size=8)
axes.grid(alpha=0.25)
for row in targets.values():
    if row["status"] == "tracking" and row["class"] != "non_vessel" and row["speed_mps"] is not None:
        here = row["range_m"] * np.exp(1j * np.radians(row["bearing_deg"]))
        ends = here + np.array([0, VECTOR_S * row["speed_mps"]]) * np.exp(1j * np.radians(row["course_deg"]))
        axes.plot(np.angle(ends), abs(ends), "o-", markevery=[0], color="w", mfc="none", ms=5, lw=1)
        if row["speed_mps"] > 1:
            label = f"{row['class']} {row['speed_mps'] * 3600 / NM:.0f} kn"
            place = np.angle(here), abs(here)
            axes.annotate(label, place, (0, -22), textcoords="offset points", ha="center", color="w", size=8)
figure.savefig(Path(__file__).with_name("demo.jpg"), dpi=130, bbox_inches="tight")
