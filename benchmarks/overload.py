"""The live chain under three times the input that it can take, and its recovery.

The load is the demo's radar, sped up. It rises in steps until the chain drops something or falls
behind. That speed, which is more than the chain can take, is then tripled. Datagrams hold
16 spokes, so that the sender is much faster than the chain.
"""

import math
import time

from benchmarks.common import heading, row
from benchmarks.latency import LIMIT_S
from benchmarks.live import Run, Sender, listening_to

STEP, STEP_S = 1.4, 3.0
STEPS = range(6, 18)  # powers of STEP: from 7.5 to 300 times real time
OVERLOAD_S = 30.0
LONGEST_RECOVERY_S = 60.0
CALM_S = 5.0
LOOK_S = 0.25


def delays_s(run: Run, since_s: float) -> list[float]:
    """From an echo's arrival to its plot's output."""
    return [at_s - line["time"] for at_s, line in run.output(since_s) if not line["land"]]


def drops(run: Run) -> dict[str, int]:
    return {name: stage["dropped"] for name, stage in run.status()["stages"].items()}


def too_fast(run: Run, sender: Sender) -> float:
    before = drops(run)
    for step in STEPS:
        speed = sender.send(STEP_S, STEP**step)
        if drops(run) != before or min(delays_s(run, time.time() - 1), default=math.inf) > 1:
            return speed
    raise SystemExit("the sender cannot overload the chain")


def recovery_s(run: Run, sender: Sender) -> float:
    """At normal input, the time until the status is healthy and plots are on time, and they stay so."""
    start_s = ill_s = time.time()
    while (now_s := time.time()) < ill_s + CALM_S or not delays_s(run, ill_s):
        if now_s > start_s + LONGEST_RECOVERY_S:
            return math.inf
        sender.send(LOOK_S)
        if not run.status()["healthy"] or max(delays_s(run, now_s), default=0) > LIMIT_S:
            ill_s = time.time()
    return ill_s - start_s


def main() -> None:
    sender = Sender(turns=24, spokes_per_datagram=16)
    with listening_to(sender, "--plots") as run:
        recovery_s(run, sender)
        capacity = too_fast(run, sender)
        recovery_s(run, sender)
        start_s, before = time.time(), drops(run)
        speed = sender.send(OVERLOAD_S, 3 * capacity)
        faults, end_s = run.status()["faults"], time.time()
        recovered_s = recovery_s(run, sender)
        dropped = {name: total - before[name] for name, total in drops(run).items() if total > before[name]}
        restarts = sum(stage["restarts"] for stage in run.status()["stages"].values())
    heading("Measure", "Value")
    row("Too fast for the chain", f"{capacity:.1f} times real time")
    row("Sent", f"{speed / capacity:.2f} times that, for {OVERLOAD_S:.0f} s")
    row("Plots meanwhile", sum(at_s < end_s for at_s, _ in run.output(start_s)))
    row("Longest delay", f"{max(delays_s(run, start_s), default=math.inf):.1f} s")
    row("Status", "; ".join(faults) or "healthy")
    row("Drops counted", ", ".join(f"{name} {number:,}" for name, number in dropped.items()))
    row("Restarts", restarts)
    row("Full recovery", f"{recovered_s:.1f} s")
