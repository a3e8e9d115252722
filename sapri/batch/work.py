"""A worker's process. Jobs come pickled on stdin; progress, then None or a fault, goes back on stdout."""

import gc
import json
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from pipeline.errors import InputError, RunError
from pipeline.graph import RunReport
from pipeline.in_process import run_in_process
from pipeline.logs import configure_logs
from sapri.batch.job import HARVEST, PLOTS, TARGETS, TRAFFIC, Job
from sapri.batch.survey import survey
from sapri.chain import radar_chain
from sapri.harvest import store
from sapri.inputs import playlist

MOST_WARNINGS = 20


def work(job: Job, folder: Path, progress: Callable[[float], None]) -> None:
    """Leaves the results in `folder`."""
    warnings: list[str] = []

    def note(line: str) -> None:
        if len(warnings) < MOST_WARNINGS and not line.startswith("warning: alarm "):
            warnings.append(line.removeprefix("warning: "))

    def watch(report: RunReport) -> None:
        if report.started:
            progress(float(report.stages["acquisition"].counters.get("progress", 0)))

    configure_logs(note, level="warning")
    files = playlist(job.files)
    if files.saved:
        files.saved.check_feeds("tactical")
    output = replace(job.config.output, plots=folder / PLOTS, targets=folder / TARGETS)
    harvest = replace(job.config.harvest, store=folder / HARVEST if job.harvest else None)
    if harvest.store:
        store.add(harvest.store, harvest)  # an input without video leaves it empty
    config = replace(job.config, output=output, harvest=harvest)
    stages = run_in_process(radar_chain(files.open, config, kind=files.kind), watch).stages
    if "harvester" in stages and not stages["harvester"].counters["harvesting"]:
        raise RunError("the harvest could not be written")
    read, tracked = stages["acquisition"].counters, stages["tactical"].counters
    figures = {"data_s": round(read["data_s"], 3), "turns": read["turns"], "plots": tracked["plots"]}
    traffic = figures | {"warnings": warnings} | survey(folder / TARGETS, job.close_m)
    (folder / TRAFFIC).write_text(json.dumps(traffic) + "\n")


def _listen(jobs: SimpleQueue[tuple[Job, Path]]) -> None:
    """Stdin ends when the parent does, however that dies."""
    folder = None
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            job, folder = pickle.load(sys.stdin.buffer)
            jobs.put((job, folder))
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main() -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # a library that prints must not garble a reply

    def reply(value: float | str | None) -> None:
        with suppress(BrokenPipeError):
            os.write(replies, pickle.dumps(value))

    jobs: SimpleQueue[tuple[Job, Path]] = SimpleQueue()
    Thread(target=_listen, args=(jobs,), daemon=True).start()
    while True:
        try:
            work(*jobs.get(), reply)
        except (InputError, RunError, OSError) as error:
            reply(str(error))
        except Exception as error:
            reply(repr(error))
        else:
            reply(None)
        gc.collect()


if __name__ == "__main__":
    main()
