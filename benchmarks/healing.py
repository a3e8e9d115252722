"""How soon `sapri demo` is well again after each of its stages is killed, or frozen.

Well means that the stage has restarted, the status is healthy, and a confirmed radar track has been
updated since the restart.
"""

import os
import signal
import time

from benchmarks.common import heading, row
from benchmarks.live import Run, running

LIMITS_S = {signal.SIGKILL: 5, signal.SIGSTOP: 15}


def has_tracked(run: Run, since_s: float) -> bool:
    return any(
        line["has_track"] and line["status"] == "tracking" and not line["coasting"]
        for _, line in run.output(since_s)
    )


def recovery_s(run: Run, name: str, blow: signal.Signals) -> tuple[float, float]:
    """Until the status is healthy, and until targets flow too."""
    before = run.until(lambda status: status["healthy"])["stages"][name]
    start_s = time.monotonic()
    os.kill(before["pid"], blow)
    run.until(lambda status: (now := status["stages"][name])["up"] and now["restarts"] > before["restarts"])
    restarted_s = time.time()
    run.until(lambda status: status["healthy"])
    healthy_s = time.monotonic() - start_s
    run.until(lambda status: status["healthy"] and has_tracked(run, restarted_s))
    return healthy_s, time.monotonic() - start_s


def main() -> None:
    heading("Stage", "Signal", "Healthy, s", "Targets flow too, s", "Target, s")
    with running("demo", output="--targets") as run:
        names = run.until(lambda status: status["healthy"] and has_tracked(run, 0))["stages"]
        for blow, limit_s in LIMITS_S.items():
            for name in names:
                row(name, blow.name, *(f"{each_s:.1f}" for each_s in recovery_s(run, name, blow)), limit_s)
