"""Each stage's memory over a simulated day, played without loss as fast as the processes can take it.

One lap of the demo's circuit is simulated and then repeated with later times. The range is short, so
ships sail in and out of it. They get new MMSIs on each lap, and strangers are heard once each.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from benchmarks.common import heading, row
from pipeline.graph import RunReport
from pipeline.logs import configure_logs
from pipeline.messages import Message, Tick
from pipeline.stage import Source
from pipeline.supervisor import run_in_processes
from sapri.chain import radar_chain
from sapri.config import Config
from sapri.recording.settings import RecorderSettings
from sapri.simulator import DEMO_RADAR, Simulation, demo_scene
from sapri.simulator.demo import DEMO_LAP_S
from stages.messages import AisReport, OwnShip
from stages.settings import AcquisitionSettings
from stages.tactical.outputs.settings import OutputSettings

RADAR = replace(DEMO_RADAR, spokes=512, cells=256, cell_m=12.0, pulse_m=30.0, beam_deg=2.0, rpm=6.0)
QUOTA_GB = 0.02
FIX_EVERY_S = 2
STRANGER_EVERY_S = 10


class Voyage(Source):
    def __init__(self, hours: int) -> None:
        self._laps = hours * 3600 // DEMO_LAP_S
        self._lap = list(Simulation(demo_scene(), RADAR, round(DEMO_LAP_S / RADAR.turn_s)))

    def __iter__(self) -> Iterator[Message]:
        strangers = count(201_000_000)
        for lap in range(self._laps):
            for first in self._lap:
                message = replace(first, time_s=first.time_s + lap * DEMO_LAP_S)
                if isinstance(message, AisReport):
                    yield replace(message, mmsi=message.mmsi + 100 * lap)
                elif not isinstance(message, OwnShip):
                    yield message
                elif message.time_s % FIX_EVERY_S == 0:
                    yield message
                    if message.time_s % STRANGER_EVERY_S == 0:
                        yield AisReport(
                            message.time_s, next(strangers), lat=message.lat + 0.2, lon=message.lon
                        )
                        yield Tick(message.time_s)


def main(hours: int = 24) -> None:
    marks = sorted({1, hours // 4, hours // 2, 3 * hours // 4, hours} - {0})
    memory: dict[int, dict[str, float]] = {}
    recordings: set[Path] = set()

    def watch(report: RunReport) -> None:
        recordings.update(folder.glob("recordings/*.mcap"))
        data_s = report.stages["acquisition"].counters["data_s"] if report.started else 0
        for hour in marks:
            if hour not in memory and data_s > hour * 3600 - RADAR.turn_s:
                processes = {"supervisor": None} | {name: stage.pid for name, stage in report.stages.items()}
                memory[hour] = {
                    name: psutil.Process(pid).memory_info().rss / 2**20 for name, pid in processes.items()
                }

    configure_logs(level="warning")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = Config(
            acquisition=AcquisitionSettings(sector_deg=90),
            output=OutputSettings(targets=folder / "targets", alarms=folder / "alarms"),
            recorder=RecorderSettings(folder / "recordings", QUOTA_GB),
        )
        report = run_in_processes(radar_chain(partial(Voyage, hours), config), watch)
        with (folder / "targets").open() as lines:
            seen = {(each["id"], each["has_track"], each["mmsi"]) for each in map(json.loads, lines)}
        with (folder / "alarms").open() as lines:
            alarms = Counter(each["kind"] for each in map(json.loads, lines) if each["state"] == "raised")
        kept = [path.stat().st_size for path in folder.glob("recordings/*.mcap")]
    heading("Resident MiB", *(f"Hour {hour}" for hour in marks), "Growth")
    for hour in marks:
        memory[hour]["all"] = sum(memory[hour].values())
    for name, first in memory[1].items():
        row(name, *(f"{memory[hour][name]:.1f}" for hour in marks), f"{memory[hours][name] / first - 1:+.1%}")
    tracks, mmsis = {number for number, tracked, _ in seen if tracked}, {mmsi for *_, mmsi in seen if mmsi}
    print(
        f"\n{hours} h in {report.wall_s:.0f} s: {len(tracks):,} tracks, {len(mmsis):,} MMSIs,",
        f"alarms {dict(alarms)}. Of {len(recordings):,} recordings seen, {len(kept)} are kept:",
        f"{sum(kept) / 1e6:.1f} MB under a quota of {QUOTA_GB * 1e3:.0f} MB.",
    )
