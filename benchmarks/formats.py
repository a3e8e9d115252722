"""Each kind of input through `sapri.replay`: to the acquisition stage's messages, and to targets."""

import gzip
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
import pycatzao
from PIL import Image

import sapri
from benchmarks.common import RADAR, tool
from benchmarks.doors import SCRATCH, SEED, TURNS, Cost, called, command, sea, size_of, table
from pipeline.logs import configure_logs
from sapri.config import Config
from sapri.recording.description import describe
from sapri.recording.recorder import Recorder

CAPTURES = {
    "Navico, pcap with NMEA and AIS": "halo_and_0183.pcap",
    "Navico, gzip": "halo20-ranges.pcap.gz",
    "Garmin, gzip": "garmin_xhd.pcap.gz",
    "Furuno, gzip": "drs4dnxt-furuno1.pcap.gz",
    "Raymarine Quantum, gzipped pcapng": "quantum2-solent-gain-sea-rain.pcapng.gz",
    "Raymarine E-series, pcapng": "e120-mfd.pcapng",
}
SIDES = (300, 3300)  # of an image; the usual one has a million pixels
SCANS = (10, 2400)


def raw(turns: int) -> Path:
    tool("noisy_video").write(path := SCRATCH / f"{turns}.ast", 1024, 2112, 130, turns, SEED)
    return path


def recording(turns: int) -> Path:
    (folder := SCRATCH / f"recording-{turns}").mkdir()
    recorder = Recorder(folder, Config().recorder, describe(Config()))
    for message in sapri.replay(sea(turns), "acquisition"):
        deque(recorder.process(message), 0)
    deque(recorder.finish(), 0)
    return folder


def saved_tap(turns: int) -> Path:
    path = SCRATCH / f"{turns}.mcap"
    command("tap", "acquisition", "--input", sea(turns), "--save", path)
    return path


def image(suffix: str, side: int) -> Path:
    rng = np.random.default_rng(SEED)
    pixels = rng.rayleigh(14, (side, side))
    for top, left in rng.integers(side - 20, size=(side**2 // 20_000, 2)):
        pixels[top : top + 5, left : left + 17] += 130
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path := SCRATCH / f"{side}.{suffix}")
    return path


def plot_file(scans: int) -> Path:
    """A hundred vessels that circle at 6 m/s."""
    rng, time_s = np.random.default_rng(SEED), 2.5 * np.arange(scans)[:, None]
    centres = rng.uniform(2000, 9000, 100) * np.exp(2j * np.pi * rng.random(100))
    places = centres + 1000 * np.exp(1j * (0.006 * time_s + rng.uniform(0, 7, 100)))
    columns = np.broadcast_arrays(time_s, abs(places), np.angle(places, deg=True) % 360)
    path, header = SCRATCH / f"{scans}.csv", "time,range_m,bearing_deg"
    np.savetxt(path, np.reshape(columns, (3, -1)).T, "%.2f", ",", header=header, comments="")
    return path


def play(paths: list[Path], stage: str) -> None:
    deque(sapri.replay(paths, stage), 0)


def cost(paths: list[Path], stage: str) -> Cost:
    def peer() -> None:
        deque(pycatzao.decode_file(paths[0], buffer_size=1 << 16), 0)

    has_peer = stage == "acquisition" and paths[0].suffix == ".ast"
    size = sum(
        len(gzip.decompress(path.read_bytes())) if path.suffix == ".gz" else size_of(path) for path in paths
    )
    return called(size, partial(play, paths, stage), peer if has_peer else None)


def main() -> None:
    configure_logs(level="error")
    print(f"Seed {SEED}.")
    inputs = {name: [[RADAR / file], [RADAR / file] * 10] for name, file in CAPTURES.items()}
    inputs["CAT240, raw"] = [[raw(turns)] for turns in TURNS]
    inputs["CAT240, pcap with NMEA and AIS"] = [[sea(turns)] for turns in TURNS]
    inputs["Recording"] = [sorted(recording(turns).glob("*.mcap")) for turns in TURNS]
    inputs["Saved tap"] = [[saved_tap(turns)] for turns in TURNS]
    for suffix in "png", "jpeg", "tiff":
        inputs[suffix.upper()] = [[image(suffix, side)] for side in SIDES]
    inputs["Plot file"] = [[plot_file(scans)] for scans in SCANS]
    whole = {name: inputs[name] for name in ("CAT240, raw", "PNG", "Plot file")}
    for title, peer, stage, chosen in (
        ("Reading", "pycatzao", "acquisition", inputs),
        ("The whole chain", None, "tactical", whole),
    ):
        show = table(title, peer)
        for name, sizes in chosen.items():
            play(sizes[0], stage)  # loads the compiled loops
            show(name, *(cost(paths, stage) for paths in sizes))
