"""The command that works through an archive."""

import json
import math
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from pipeline.errors import InputError
from pipeline.text import printable
from sapri.cli.options import AsJson, ConfigFile, HarvestStore, ModelFile
from sapri.cli.signals import INTERRUPTED, stopped_by_signals

if TYPE_CHECKING:
    from sapri.batch.workers import Pool
    from sapri.config import Config

MOST_NAMED = 5


def batch(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Recordings, captures, or folders of them.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where the results go.")],
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, max=1024, metavar="N", help="Local cores; by default all.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster instead.")] = None,
    close_m: Annotated[
        float, Option(min=1, max=20_000, metavar="M", help="The distance of a close encounter, in metres.")
    ] = 500.0,
    separate: Annotated[
        bool, Option("--separate", help="Do not join the recorder's files of one run.")
    ] = False,
    harvest: HarvestStore = None,
    model: ModelFile = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Replay many recordings, and report on their traffic. Run it again to resume."""
    from sapri.batch.finding import find
    from sapri.batch.job import HARVEST, Job
    from sapri.batch.progress import Bar
    from sapri.batch.run import Batch
    from sapri.batch.shelf import Shelf
    from sapri.harvest.store import check_addable, merge

    start_s = time.monotonic()
    if jobs and scheduler is not None:
        raise InputError("--jobs counts local cores, so it does not go with --scheduler")
    if math.isnan(close_m):
        raise InputError("--close-m takes a number")
    if harvest:
        check_addable(harvest)
    settings = _settings(config, model)
    job_of = partial(Job.of, config=settings, close_m=close_m, recorded=not config, harvest=bool(harvest))
    recordings, passed_over = find(inputs, output, join=not separate)
    if not recordings:
        raise InputError(f"{', '.join(map(str, inputs[:MOST_NAMED]))}: no recordings there")
    bar = Bar(recordings)
    with closing(Shelf(output)) as shelf, stopped_by_signals() as stop:
        run = Batch(recordings, shelf, bar)
        with bar.shown:
            run.work(job_of, partial(_pool, jobs, scheduler), stop)
        for _, part in run.results(HARVEST):
            if harvest and not stop.is_set():
                merge(harvest, part, settings.harvest)
        if stop.is_set():
            print("Interrupted. The same command goes on from here.", file=sys.stderr)
            raise Exit(INTERRUPTED)
        report, (page, figures) = run.report(close_m)
    summary = {"done": run.done, "kept": run.kept, "failed": run.failed, **report["totals"]}
    summary |= {"passed_over": [*map(str, passed_over)], "report": str(page), "report_json": str(figures)}
    summary["warnings"] = {
        each["name"]: each["warnings"] for each in report["recordings"] if each["warnings"]
    }
    summary["harvest"] = harvest and str(harvest)
    summary["wall_s"] = round(time.monotonic() - start_s, 3)
    print(json.dumps(summary) if as_json else "\n".join(map(printable, _lines(summary))))
    if run.failed:
        raise Exit(1)


def _settings(path: Path | None, model: Path | None) -> "Config":
    """A fault that every recording would meet is told once, before any work."""
    from dataclasses import replace

    from sapri.config import load_config
    from stages.model import Model

    config = load_config(path)
    if model := model or config.recognition.model:
        Model.load(model)
    if config.plots.coastline:
        from stages.segmentation.coastline import Coastline

        Coastline(config.plots.coastline)
    return replace(config, recognition=replace(config.recognition, model=model))


def _pool(jobs: int | None, scheduler: str | None) -> "Pool":
    import psutil

    from sapri.batch.cluster import ClusterPool
    from sapri.batch.workers import LocalPool

    return (
        LocalPool(jobs or len(psutil.Process().cpu_affinity()))
        if scheduler is None
        else ClusterPool(scheduler, lambda line: print(printable(line), file=sys.stderr, flush=True))
    )


def _lines(summary: dict[str, Any]) -> list[str]:
    lines = [
        f"Warning: {name}: {each}" for name, warnings in summary["warnings"].items() for each in warnings
    ]
    if others := [Path(path).name for path in summary["passed_over"]]:
        more = f" and {len(others) - MOST_NAMED:,} more" * (len(others) > MOST_NAMED)
        lines.append(f"Passed over, as not recordings: {', '.join(others[:MOST_NAMED])}{more}.")
    lines += [f"Failed: {each['error']}" for each in summary["failed"]]
    if summary["harvest"]:
        lines.append(f"Harvest: {summary['harvest']}")
    closing_lines = (
        "{done:,} done, {kept:,} kept from before and {faults:,} failed, in {wall_s:.1f} s.",
        "Vessels: {vessels:,}. Without AIS: {without_ais:,}. Close encounters: {encounters:,}.",
        "Other tracks: {still:,} still, {fleeting:,} faint or brief, {non_vessel:,} classed as no vessel.",
        "Report: {report}",
    )
    return lines + [line.format(**summary, faults=len(summary["failed"])) for line in closing_lines]
