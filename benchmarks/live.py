"""A running Sapri, watched from outside, and a simulated radar that feeds it on loopback."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Thread

import psutil

from benchmarks.common import SAPRI
from benchmarks.latency import free_address
from sapri.health import Status
from sapri.monitor import read_status
from sapri.simulator import DEMO_RADAR, demo_scene
from sapri.simulator.sending import resolve, send
from sapri.simulator.traffic import Packet, Traffic

PATIENCE_S = 180.0


def _private(folder: Path) -> dict[str, str]:
    return os.environ | {
        "XDG_RUNTIME_DIR": str(folder),
        "XDG_STATE_HOME": str(folder),
        "RUNTIME_DIRECTORY": "",
    }


class Run:
    def __init__(self, folder: Path, pid: int) -> None:
        self.pid = pid
        self._lines: list[tuple[float, bytes]] = []
        self._folder = folder

    @property
    def environment(self) -> dict[str, str]:
        return _private(self._folder)

    @property
    def directory(self) -> Path:
        return next(self._folder.glob("sapri-*"), self._folder)

    def status(self) -> Status:
        """What `sapri status` would say."""
        return read_status(self.directory)

    def display(self) -> psutil.Process:
        return next(
            child for child in psutil.Process(self.pid).children() if child.cmdline()[-1] == "display"
        )

    def until(self, is_so: Callable[[Status], object]) -> Status:
        deadline_s = time.monotonic() + PATIENCE_S
        while not is_so(status := self.status()):
            if time.monotonic() > deadline_s:
                sys.exit(f"gave up waiting: {status['faults']}")
            time.sleep(0.05)
        return status

    def read(self, pipe: Path) -> None:
        with pipe.open("rb") as lines:
            self._lines.extend((time.time(), line) for line in lines)

    def output(self, since_s: float) -> list[tuple[float, dict]]:
        """Each line with the time at which it came."""
        lines = self._lines[bisect(self._lines, (since_s,)) :]
        return [(at_s, json.loads(line)) for at_s, line in lines]


@contextmanager
def running(*arguments: object, output: str) -> Iterator[Run]:
    """A command, with folders and a port of its own. `output` is the option whose lines are wanted."""
    with tempfile.TemporaryDirectory() as name:
        pipe = Path(name, "lines")
        os.mkfifo(pipe)
        with subprocess.Popen(
            [*SAPRI, *map(str, arguments), "--port", "0", output, pipe],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=_private(Path(name)),
        ) as process:
            try:
                run = Run(Path(name), process.pid)
                Thread(target=run.read, args=(pipe,), daemon=True).start()
                with pipe.open("wb"):  # so that the reader outlasts a restart of the writer
                    run.until(lambda status: status["stages"] or process.poll() is not None)
                    if process.returncode is not None:
                        sys.exit(f"sapri {arguments[0]} did not start")
                    yield run
            finally:
                process.terminate()


def _bundled(packets: Iterator[Packet], spokes: int) -> Iterator[Packet]:
    held = []
    for packet in packets:
        if packet.kind != "video":
            yield packet
            continue
        held.append(packet.payload)
        if len(held) == spokes:
            yield packet._replace(payload=b"".join(held))
            held = []


class Sender:
    """The demo's sea as CAT240, NMEA and AIS. It is simulated beforehand, and repeats after `turns`."""

    def __init__(self, turns: int, spokes_per_datagram: int = 1) -> None:
        traffic = Traffic(demo_scene(), DEMO_RADAR, turns)
        packets = list(_bundled(traffic.datagrams(), spokes_per_datagram))
        self.addresses = {"video": free_address(), "nmea": free_address()}
        self._stream = (
            packet._replace(time_s=packet.time_s - packets[0].time_s + lap * traffic.duration_s)
            for lap in count()
            for packet in packets
        )
        self._sent_s = 0.0

    def send(self, duration_s: float, speed: float = 1.0) -> float:
        """Returns the speed that it reached."""
        start_s = time.monotonic()
        self._sent_s += duration_s * speed
        addresses = {kind: resolve(text) for kind, text in self.addresses.items()}
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            send(self._due(), link, addresses, speed)
        return duration_s * speed / (time.monotonic() - start_s)

    def _due(self) -> Iterator[Packet]:
        for packet in self._stream:
            yield packet
            if packet.time_s >= self._sent_s:
                return


@contextmanager
def listening_to(sender: Sender, output: str) -> Iterator[Run]:
    """`sapri run`, with nothing set but its inputs."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        config.write('[input]\nradar = "{video}"\nsensors = "udp://{nmea}"\n'.format_map(sender.addresses))
        config.flush()
        with running("run", config.name, output=output) as run:
            run.until(lambda status: status["stages"]["acquisition"]["messages_per_s"])
            yield run
