"""How soon a target leaves `sapri run` after its echo came in, on loopback, with a simulated sea.

The delay counts from the arrival of the echo's middle spoke, which is a little before its last.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.common import SAPRI, heading, row

TURNS = 10
LIMIT_S = 0.5
SETTLING_S = 7.5  # at first, video is held while its stream and format are found


def free_address() -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return "{}:{}".format(*probe.getsockname())


def arrivals(pipe: Path) -> list[tuple[float, dict]]:
    with pipe.open("rb") as lines:
        timed = [(time.time(), line) for line in lines]
    return [(time_s, json.loads(line)) for time_s, line in timed]


def measure(folder: Path, settings: str = "") -> dict[str, list[tuple[float, dict]]]:
    video, sensors, config = free_address(), free_address(), folder / "live.toml"
    config.write_text(
        f'{settings}\n[input]\nradar = "{video}"\nsensors = "udp://{sensors}"\n'
        '[output]\nplots = "plots"\ntargets = "targets"\n'
    )
    pipes = [folder / "plots", folder / "targets"]
    for pipe in pipes:
        os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        readers = {pipe.name: pool.submit(arrivals, pipe) for pipe in pipes}
        command = [*SAPRI, "run", config, "--port", "0"]
        with (
            pipes[0].open("wb"),  # so that the readers end even if the run never starts
            pipes[1].open("wb"),
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run,
        ):
            try:
                if not any("listening" in line for line in run.stderr):
                    sys.exit("sapri run did not start")
                send = ["simulate", "--send", video, "--nmea", sensors, "--turns", str(TURNS)]
                subprocess.run([*SAPRI, *send], check=True, stdout=subprocess.DEVNULL)
            finally:
                run.terminate()
                run.communicate()
    return {name: reader.result() for name, reader in readers.items()}


def main(settings: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        lines = measure(Path(folder), settings)
    start_s = min(line["time"] for _, line in lines["plots"]) + SETTLING_S
    heading("Output", "Updates", f"Within {LIMIT_S} s", "Median s", "99th percentile s", "Longest s")
    for name, timed in lines.items():
        echoes = [(at_s, line) for at_s, line in timed if not line.get("coasting") and not line.get("land")]
        delays = np.array(
            [
                at_s - line["time"]
                for at_s, line in echoes
                if line["time"] > start_s and line.get("has_track", True) and line.get("status") != "lost"
            ]
        )
        spread = (f"{delay:.3f}" for delay in np.percentile(delays, [50, 99, 100]))
        row(name, len(delays), f"{np.mean(delays <= LIMIT_S):.1%}", *spread)
