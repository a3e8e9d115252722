"""What the commands that run the chain have in common: settings, signals and the closing report."""

import json
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any, TextIO

from rich.console import Console

from pipeline.errors import InputError, RunError
from pipeline.graph import Graph, RunReport, Watcher
from pipeline.in_process import run_in_process
from pipeline.logs import configure_logs, is_journal
from pipeline.supervisor import run_in_processes
from sapri.cli.displaying import Bridge
from sapri.cli.screen import Screen, target_table
from sapri.config import Config, load_config
from sapri.harvest.store import check_target
from sapri.monitor import Monitor
from sapri.taps.live import Notice
from stages.tactical.outputs.line_file import is_stdout


def configure(
    path: Path | None,
    model: Path | None = None,
    usual_model: Path | None = None,
    *,
    live: bool = False,
    harvest: Path | None = None,
    **files: Path | None,
) -> Config:
    """The file's settings, with the command line's laid over them."""
    config = load_config(path, live=live)
    recognition = replace(config.recognition, model=model or config.recognition.model or usual_model)
    given: dict[str, Any] = {name: file for name, file in files.items() if file}
    output = replace(config.output, **given)
    if live and output.geojson:
        raise InputError(f"{path}: output.geojson is for replays, since a live run has no end")
    written = [*output.line_files, *filter(None, [output.geojson])]
    for index, file in enumerate(written):
        _refuse_to_share(file, [*written[:index], config.plots.coastline])
        _refuse_to_overwrite(file)
    if store := harvest or config.harvest.store:
        _refuse_to_share(store, [*written])
        check_target(store)
    return replace(
        config, recognition=recognition, output=output, harvest=replace(config.harvest, store=store)
    )


def _refuse_to_share(path: Path, others: list[Path | None]) -> None:
    if any(other and other.resolve() == path.resolve() for other in others):
        raise InputError(f"{path}: is in other use in this run, and each output needs a file of its own")


def _refuse_to_overwrite(path: Path) -> None:
    """A slip such as `--plots *.pcap` must not cost a recording, a table or a model."""
    try:
        if not path.is_file() or is_stdout(path):
            return
        with path.open("rb") as file:
            head = file.read(4096)
        is_named_json = path.suffix.lower() in ("", ".json", ".jsonl", ".ndjson")
        if b"\0" in head or not (is_named_json or head[:1] in (b"", b"{")):
            raise InputError(f"{path}: exists and is not JSON Lines, so it will not be overwritten")
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def run_and_report(
    graph: Graph,
    title: str,
    config: Config,
    *,
    live_table: bool,
    as_json: bool,
    verbose: bool,
    in_process: bool = False,
    bridge: Bridge | None = None,
    linger: bool = False,
) -> bool:
    """Returns whether the input was played to its end."""
    configure_logs(level="debug" if verbose else "info")
    piped = any(map(is_stdout, config.output.line_files))
    with stopped_by_signals() as stop, ExitStack() as displayed:
        watchers: list[Watcher] = [bridge.zones.show] if bridge else []
        watchers.append(Notice(config).show)
        if bridge and config.display.enabled:
            host = displayed.enter_context(bridge.host(graph, title))
            watchers.append(host.show)
            address = f"Display: {host.url}{'?token=TOKEN' if config.display.token else ''}"
            print(address, file=sys.stderr if piped or as_json else sys.stdout, flush=True)
        with Screen(title, live_table=live_table) as screen, Monitor(config.metrics) as monitor:

            def watch(report: RunReport) -> None:
                for watcher in (*watchers, screen.show):
                    watcher(report)
                monitor.show(report, stopping=stop.is_set())

            if in_process:
                report = run_in_process(graph, watch, stop)
            else:
                report = run_in_processes(graph, watch, stop, verbose=verbose)
        if report.started:
            _print_summary(report, title, sys.stderr if piped else sys.stdout, as_json)
        harvester = report.stages.get("harvester")
        if harvester and not graph.live and harvester.counters.get("harvesting") == 0:
            raise RunError(f"{config.harvest.store}: the harvest could not be written")
        if linger and not stop.is_set():
            print("The display stays up until Ctrl-C.", file=sys.stderr)
            stop.wait()
            return True
    return not stop.is_set()


def _print_summary(report: RunReport, title: str, stream: TextIO, as_json: bool) -> None:
    summary = summarise(report)
    if as_json:
        print(json.dumps(summary), file=stream, flush=True)
    elif "images" in summary:
        print("{plots:,} boxes in {images:,} images, in {wall_s:.2f} s.".format_map(summary), file=stream)
    else:
        if not is_journal(1):
            Console(file=stream).print(target_table(title, report))
        print(_sentence(summary), file=stream, flush=True)


def summarise(report: RunReport) -> dict[str, Any]:
    read, tracked = report.stages["acquisition"].counters, report.stages["tactical"].counters
    optional = {name: read[name] for name in ("images",) if name in read}
    if harvester := report.stages.get("harvester"):
        optional["harvested"] = harvester.counters.get("harvested", 0)
    return optional | {
        "spokes": read.get("spokes", 0),
        "turns": read["turns"],
        "plots": tracked["plots"],
        "targets": tracked["targets"],
        "dropped": sum(stage.dropped + stage.counters.get("dropped", 0) for stage in report.stages.values()),
        "unsent": tracked.get("unsent", 0) + tracked.get("unwritten", 0),
        "malformed": read.get("malformed", 0),
        "incomplete": read.get("incomplete", 0),
        "data_s": round(read["data_s"], 3),
        "wall_s": round(report.wall_s, 4),
        "stages": {
            name: {"pid": stage.pid, "busy_s": round(stage.busy_s, 5)}
            for name, stage in report.stages.items()
        },
    }


def _sentence(summary: dict[str, Any]) -> str:
    read = (
        "{turns:,} scans"
        if summary["turns"] > summary["spokes"]
        else "{spokes:,} spokes ({turns:,} whole turns)"
    )
    sentence = "{plots:,} plots and {targets:,} tracked targets from " + read
    sentence += ": {data_s:.1f} s of data in {wall_s:.2f} s."
    if summary["malformed"] or summary["incomplete"]:
        sentence += " Skipped datagrams: {malformed:,} malformed, {incomplete:,} incomplete."
    if "harvested" in summary:
        sentence += " Harvested {harvested:,} echoes, before the store's caps."
    if summary["unsent"]:
        sentence += " Outputs missed {unsent:,} messages."
    return sentence.format_map(summary)


@contextmanager
def stopped_by_signals() -> Iterator[Event]:
    """The first signal asks the chain to drain. A later one does not wait for that."""
    stop, patient_until_s = Event(), math.inf

    def handle(*_: object) -> None:
        nonlocal patient_until_s
        if time.monotonic() > patient_until_s:
            raise KeyboardInterrupt
        if patient_until_s == math.inf:
            patient_until_s = time.monotonic() + 1  # `timeout` sends each signal twice
            stop.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup sets it
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
