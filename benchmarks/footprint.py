"""The memory and processor time of the default live chain, on a 2048 x 1024 radar at 24 rpm."""

import sys
import time
from collections import Counter

import psutil

from benchmarks.common import heading, row
from benchmarks.live import Sender, listening_to
from sapri.simulator import DEMO_RADAR

SETTLING_S = 15.0
MEASURED_S = 30.0
MOST_MIB, MOST_OF_A_CORE = 800, 0.1


def processor_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def unshared_mib(processes: list[psutil.Process]) -> float:
    """The proportional set size if no other program used the same libraries, which would lower it."""
    anonymous, files = 0, Counter()
    for process in processes:
        maps = process.memory_maps()
        anonymous += sum(each.anonymous for each in maps)
        files |= Counter({each.path: each.rss - each.anonymous for each in maps})
    return (anonymous + files.total()) / 2**20


def main() -> None:
    sender = Sender(round((SETTLING_S + MEASURED_S) / DEMO_RADAR.turn_s))
    with listening_to(sender, "--targets") as run:
        sender.send(SETTLING_S)
        pids = {"supervisor": run.pid} | {name: each["pid"] for name, each in run.status()["stages"].items()}
        processes = {name: psutil.Process(pid) for name, pid in pids.items()} | {"display": run.display()}
        start_s, before_s = time.time(), {name: processor_s(each) for name, each in processes.items()}
        sender.send(MEASURED_S)
        wall_s, status = time.time() - start_s, run.status()
        costs = {
            name: (each.memory_full_info().pss / 2**20, (processor_s(each) - before_s[name]) / wall_s)
            for name, each in processes.items()
        }
        alone_mib = unshared_mib(list(processes.values()))
    updates = len(run.output(start_s))
    dropped = sum(stage["dropped"] for stage in status["stages"].values())
    if dropped or not (status["healthy"] and updates):
        sys.exit(f"the chain did not do its work: {status['faults']}, {dropped} drops, {updates} updates")
    costs["all"] = tuple(map(sum, zip(*costs.values(), strict=True)))
    costs["target"] = MOST_MIB, MOST_OF_A_CORE
    heading("Process", "Proportional set size, MiB", "Share of one core")
    for name, (mib, share) in costs.items():
        row(name, f"{mib:.0f}", f"{share:.1%}")
    print(f"\n{updates} target updates in {wall_s:.0f} s, and no drops.")
    print(f"If it shared no library with another program, it would take about {alone_mib:.0f} MiB.")
