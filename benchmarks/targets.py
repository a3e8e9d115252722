"""The speed targets, each beside its measured figure."""

import csv
import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import RADAR, SAPRI, heading, race, row, sapri, tool

ROUNDS = 3
# Spokes, cells, echoes and turns; then the whole chain's peer, and the ratio to reach.
VIDEOS = (((2048, 1024, 100, 48), "scipy", 3), ((4096, 4096, 1000, 16), "OpenCV", 2))


def judge(work: str, measured: str, target: str, met: bool) -> None:
    row(work, measured, target, "yes" if met else "**no**")


def against(work: str, times_s: list[tuple[float, float]], peer: str, least: int) -> None:
    own_ms, peer_ms = 1e3 * np.median(times_s, axis=0)
    ratio = median(theirs / ours for ours, theirs in times_s)
    measured = f"{ratio:.1f}x: {own_ms:.1f} ms a turn against {peer_ms:.0f}"
    judge(work, measured, f"{least}x {peer}", ratio >= least)


def video(path: Path, shape: tuple[int, int, int, int], peer: str, least: int) -> None:
    spokes, cells, echoes, turns = shape
    picture, _ = tool("noisy_video").write(path, *shape)
    references, size = tool("reference_detectors"), f"{spokes} x {cells}"
    peers = {"OpenCV": references.with_opencv, "scipy": references.with_scipy}
    stage, chain = [], []
    for _ in range(ROUNDS):
        report = sapri("replay", path)
        peers_s = {name: race(partial(peers[name], picture), rounds=5)[0] for name in {"OpenCV", peer}}
        stage.append((report["stages"]["segmentation"]["busy_s"] / turns, peers_s["OpenCV"]))
        chain.append((report["wall_s"] / turns, peers_s[peer]))
    against(f"Segmentation stage, {size}", stage, "OpenCV", 5)
    against(f"Whole chain, {size}, {echoes:,} echoes", chain, peer, least)
    share = report["plots"] / (echoes * turns)
    judge(f"Plots per true echo, {size}", f"{share:.2f}", "0.9 to 1.3", 0.9 <= share <= 1.3)


def captures() -> None:
    for capture in csv.DictReader((RADAR / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        if float(capture["seconds"]) > 30:
            reports = [sapri("replay", RADAR / capture["file"]) for _ in range(ROUNDS)]
            speed = median(report["data_s"] / report["wall_s"] for report in reports)
            work = f"`{capture['file']}`, {reports[0]['data_s']:.0f} s"
            judge(work, f"{speed:.0f}x", "50x real time", speed >= 50)


def first_line(*arguments: object) -> tuple[float, bytes]:
    start_s = time.monotonic()
    with subprocess.Popen([*SAPRI, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        line, wait_s = process.stdout.readline(), time.monotonic() - start_s
        errors = process.communicate()[1]
    if process.returncode:
        sys.exit(errors.decode())
    return wait_s, line


def start_up(path: Path) -> None:
    help_s = median(first_line("--help")[0] for _ in range(5))
    judge("`sapri --help`", f"{help_s:.2f} s", "0.3 s", help_s <= 0.3)
    rounds = [first_line("replay", path, "--plots", "-") for _ in range(ROUNDS)]
    plot_s = median(wait_s for wait_s, line in rounds if "range_m" in json.loads(line))
    judge("First plot of a replay, with a warm cache", f"{plot_s:.1f} s", "3 s", plot_s <= 3)


def main() -> None:
    heading("Work", "Measured", "Target", "Met")
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.ast") for number in range(len(VIDEOS))]
        for path, case in zip(paths, VIDEOS, strict=True):
            video(path, *case)
        captures()
        start_up(paths[0])
