"""The commands that work on video, and those that talk to a running chain, from start to exit."""

import shutil
from functools import partial
from pathlib import Path

from benchmarks.doors import CELLS, SCRATCH, SEED, SPOKES, TURNS, command, sea, size_of, table
from benchmarks.live import running

# Each takes a capture, and the name of an output.
ON_VIDEO = {
    "replay": lambda path, out: (path, "--plots", f"{out}.plots", "--targets", f"{out}.targets"),
    "replay --in-process": lambda path, _: (path,),
    "inspect": lambda path, _: (path,),
    "tap combiner --json": lambda path, _: ("--input", path),
    "batch": lambda path, out: (path, "-o", f"{out}.batch"),
    "align": lambda path, _: (path,),
}


def simulate(turns: int):
    path, radar = SCRATCH / "simulated.pcap", ("--spokes", SPOKES, "--cells", CELLS)
    cost = command("simulate", str(path), "--scene", "traffic", "--seed", SEED, "--turns", turns, *radar)
    return cost._replace(size=size_of(Path(shutil.move(path, SCRATCH / f"sea-{turns}.pcap"))))


def orders(show) -> None:
    with running("demo", "--seed", SEED, output="--targets") as run:
        run.until(lambda status: status["healthy"] and run.output(0))
        order = partial(command, environment=run.environment)
        show("`status`", order("status"))
        show("`acquire`", order("acquire", 1, 90))
        show("`cancel`", order("cancel", 1))
        show("`acknowledge`, of no alarm", order("acknowledge", "cpa.0", statuses=[2]))


def main() -> None:
    print(f"Seed {SEED}.")
    show = table("Command")
    show("`simulate`", *map(simulate, TURNS))
    for name, rest in ON_VIDEO.items():
        costs = (command(*name.split(), *rest(sea(turns), SCRATCH / str(turns))) for turns in TURNS)
        show(f"`{name}`", *costs)
    hurried = "demo", "--no-display", "--speed", 1000, "--seed", SEED, "--turns"
    show("`demo`, hurried, 3 and 60 turns", *(command(*hurried, turns) for turns in (3, 60)))
    (config := SCRATCH / "live.toml").write_text('[input]\nradar = "127.0.0.1:4000"\n')
    show("`check`", command("check", str(config)))
    orders(show)
