"""The commands that train and use models, from start to exit."""

from pathlib import Path

import numpy as np

from benchmarks.doors import ROWS, SCRATCH, SEED, command, samples, table
from benchmarks.learning import RADARS, harvest
from pipeline.logs import configure_logs
from sapri.harvest.store import merge
from sapri.models import TYPES_MODEL

SCENES = (3, 30)


def csv_table(count: int) -> Path:
    rows, labels = samples(count)
    path, names = SCRATCH / f"{count}.csv", [f"x{column}" for column in range(rows.shape[1])]
    np.savetxt(path, np.c_[rows, labels], "%.6g", ",", header=",".join([*names, "class"]), comments="")
    return path


def stores() -> list[Path]:
    """Harvests of traffic, in which each scene has other vessels."""
    configure_logs(level="error")
    paths, radar = [SCRATCH / f"{count}.db" for count in SCENES], next(iter(RADARS.values()))
    for number in range(max(SCENES)):
        part = harvest(radar, SCRATCH, SEED + number, TYPES_MODEL)  # leaves some unknown, for `review`
        for path, count in zip(paths, SCENES, strict=True):
            if number < count:
                merge(path, part)
    return paths


def main() -> None:
    print(f"Seed {SEED}.")
    show, tables, harvests = table("Command"), list(map(csv_table, ROWS)), stores()
    for kind, paths in ("a table", tables), ("a harvest", harvests):
        show(f"`train`, {kind}", *(command("train", path, "-o", f"{path}.npz") for path in paths))
        show(f"`classify`, {kind}", *(command("classify", f"{path}.npz", path) for path in paths))
    once = "--repeats", 1, "--only-recipe"
    show("`evaluate`, one split of a table", *(command("evaluate", path, *once) for path in tables))
    show("`review`", *(command("review", path, "-o", f"{path}.review") for path in harvests))
    costs = []
    for path in harvests:
        (config := path.with_suffix(".toml")).write_text(f'[harvest]\nstore = "{path}"\n')
        costs.append(command("promote", f"{path}.npz", path, "--config", str(config), statuses=[0, 1]))
    show("`promote`", *costs)
