"""The command that runs the chain on live inputs."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from sapri.cli.options import AlarmsFile, AsJson, Display, HarvestStore, PlotsFile, Port, TargetsFile, Verbose

if TYPE_CHECKING:
    from pipeline.stage import Source
    from stages.acquisition.live.settings import InputSettings


def run(
    config: Annotated[Path, Argument(metavar="CONFIG", help="Settings, in TOML.")],
    plots: PlotsFile = None,
    targets: TargetsFile = None,
    alarms: AlarmsFile = None,
    harvest: HarvestStore = None,
    display: Display = None,
    port: Port = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Track what a radar on the network sees. SIGTERM or Ctrl-C ends it."""
    from sapri.chain import radar_chain
    from sapri.cli.displaying import Bridge
    from sapri.cli.running import run_and_report
    from sapri.cli.settings import configure

    settings = configure(config, live=True, plots=plots, targets=targets, alarms=alarms, harvest=harvest)
    bridge = Bridge.of(settings, config, display, port, live=True)
    run_and_report(
        radar_chain(partial(_open_source, settings.input), bridge.config, live=True),
        config.name,
        bridge.config,
        live_table=sys.stderr.isatty(),
        as_json=as_json,
        verbose=verbose,
        bridge=bridge,
    )


def _open_source(settings: "InputSettings") -> "Source":
    from stages.acquisition.live.source import LiveSource

    return LiveSource(settings)
