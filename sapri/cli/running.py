"""Runs the chain for a command, with all that watches it."""

import sys
from contextlib import ExitStack

from pipeline.errors import RunError
from pipeline.graph import Graph, RunReport, Watcher
from pipeline.in_process import run_in_process
from pipeline.logs import configure_logs
from pipeline.supervisor import run_in_processes
from sapri.cli.displaying import Bridge
from sapri.cli.screen import Screen
from sapri.cli.signals import stopped_by_signals
from sapri.cli.summary import print_summary
from sapri.config import Config
from sapri.monitor import Monitor
from sapri.taps.live import Notice
from stages.tactical.outputs.line_file import is_stdout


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
            print_summary(report, title, sys.stderr if piped else sys.stdout, as_json)
        harvester = report.stages.get("harvester")
        if harvester and not graph.live and harvester.counters.get("harvesting") == 0:
            raise RunError(f"{config.harvest.store}: the harvest could not be written")
        if linger and not stop.is_set():
            print("The display stays up until Ctrl-C.", file=sys.stderr)
            stop.wait()
            return True
    return not stop.is_set()
