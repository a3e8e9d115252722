"""The commands that say whether a chain is well, and whether a configuration is."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from pipeline.errors import InputError
from pipeline.text import printable
from sapri.cli.options import AsJson, RunId
from sapri.taps.finding import find_run


def status(
    as_json: AsJson = False,
    run: RunId = None,
) -> None:
    """Say how a running chain is. The exit status is 0 only if it is healthy."""
    from pipeline.run_directory import no_chain, running
    from sapri.monitor import read_status

    report: dict[str, Any] = {"healthy": False, "faults": [no_chain()], "stages": {}, "inputs": {}}
    if running():
        report = read_status(find_run(run).path)
    print(json.dumps(report) if as_json else "\n".join(map(printable, _lines(report))))
    raise Exit(0 if report["healthy"] else 1)


def check(
    config: Annotated[Path, Argument(metavar="CONFIG", help="Settings, in TOML.")], as_json: AsJson = False
) -> None:
    """Check a configuration. Reads its model, coastline and harvest store too, and starts nothing."""
    from pipeline.stage import Source
    from sapri.chain import radar_chain
    from sapri.cli.settings import configure
    from sapri.harvest.store import check_addable
    from stages.tactical.outputs.line_file import is_stdout

    settings = configure(config, live=True)
    radar_chain(Source, settings, live=True)
    for file in settings.output.line_files:
        if not is_stdout(file):
            _check_writable(file if file.exists() else file.parent, file)
    if folder := settings.recorder.directory:
        _check_folder(folder, folder)
    if store := settings.harvest.store:
        _check_folder(store.resolve().parent, store)  # SQLite keeps its journal there
        if os.access(store, os.F_OK):
            _check_writable(store, store)
            check_addable(store)
    if settings.plots.coastline:
        from stages.segmentation.coastline import Coastline

        Coastline(settings.plots.coastline)
    print(json.dumps({"valid": True}) if as_json else printable(f"{config}: valid"))


def _check_folder(folder: Path, wanted: Path) -> None:
    """One that is absent will be made."""
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    _check_writable(nearest, wanted, is_folder=True)


def _check_writable(path: Path, wanted: Path, *, is_folder: bool = False) -> None:
    if not os.access(path, os.W_OK) or path.is_dir() != (is_folder or path != wanted):
        raise InputError(f"{wanted}: this user cannot write there")


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield "Healthy" if report["healthy"] else f"Not healthy: {'; '.join(report['faults'])}"
    if not report["stages"]:
        return
    yield f"{'stage':<31}{'pid':>8}{'out/s':>7}{'delay ms':>9}{'dropped':>8}{'restarts':>9}{'MiB':>6}"
    for name, stage in report["stages"].items():
        delay, memory = _number(stage["delay_s"], 1e-3), _number(stage["memory_bytes"], 2**20)
        counts = f"{stage['dropped']:>8}{stage['restarts']:>9}"
        yield f"{name:<31}{stage['pid']:>8}{stage['messages_per_s']:>7.0f}{delay:>9}{counts}{memory:>6}"
    for name, feed in report["inputs"].items():
        yield f"{name}: " + ("never heard" if feed["age_s"] is None else f"heard {feed['age_s']:.1f} s ago")
    yield "In: {malformed} malformed packets, {sensor_failures} failed connections".format_map(
        report["errors"]
    )
    yield "Out: {unsent} messages unsent, {unwritten} lines unwritten".format_map(report["errors"])
    yield _offsets(report["offsets"])


def _offsets(offsets: dict[str, Any]) -> str:
    if offsets["bearing_deg"] is None:
        return "Offsets: not measured; that takes three AIS vessels with echoes"
    source = f"by {offsets['vessels']} AIS vessels" if offsets["vessels"] else "as last measured"
    added = "bearings {bearing_deg:+z.1f} deg, ranges {range_m:+z.0f} m {range_share:+z.1%}"
    return f"Offsets: {added.format_map(offsets)}, {source}"


def _number(value: float | None, unit: float) -> str:
    return "-" if value is None else f"{value / unit:.0f}"
