"""The commands that run the chain."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pipeline.errors import InputError
from sapri.cli.options import (
    AlarmsFile,
    AsJson,
    ConfigFile,
    Display,
    GeoJsonFile,
    HarvestStore,
    ModelFile,
    PixelSize,
    PlotsFile,
    Port,
    StartTime,
    StreamName,
    TargetsFile,
    Verbose,
)
from sapri.cli.signals import INTERRUPTED
from stages.units import NAUTICAL_MILE_M

AWAIT_BROWSER_S = 15.0


def demo(
    turns: Annotated[int | None, Option(min=1, metavar="N", help="End after N turns of the antenna.")] = None,
    speed: Annotated[float, Option(min=0.001, metavar="X", help="Times real time.")] = 1.0,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives another sea.")] = 0,
    plots: PlotsFile = None,
    targets: TargetsFile = None,
    alarms: AlarmsFile = None,
    geojson: GeoJsonFile = None,
    harvest: HarvestStore = None,
    model: ModelFile = None,
    config: ConfigFile = None,
    outputs: Annotated[
        bool, Option("--outputs", help="Use a live run's [output] and [recorder] too.")
    ] = False,
    display: Display = None,
    port: Port = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Watch a simulated sea being tracked, in a browser. Ctrl-C ends it."""
    from sapri.chain import radar_chain
    from sapri.cli.displaying import Bridge
    from sapri.cli.running import run_and_report
    from sapri.cli.settings import configure
    from sapri.harvest.store import check_addable
    from sapri.models import TYPES_MODEL
    from sapri.simulator import FINE_RADAR, FINE_SCALE, Simulation, demo_scene

    settings = configure(
        config,
        model,
        TYPES_MODEL,
        outputs=outputs,
        plots=plots,
        targets=targets,
        alarms=alarms,
        geojson=geojson,
        harvest=harvest,
    )
    settings = replace(settings, harvest=replace(settings.harvest, store=harvest))  # never the ship's store
    if harvest:
        check_addable(harvest)
    if config is None:  # on so short a range, the usual 2 NM would make every ship dangerous
        settings = replace(
            settings, alarms=replace(settings.alarms, cpa_m=0.2 * NAUTICAL_MILE_M, tcpa_s=180.0)
        )
    bridge = Bridge.of(settings, config, display, port)
    graph = radar_chain(
        partial(Simulation, demo_scene(seed, FINE_SCALE), FINE_RADAR, turns),
        bridge.config,
        speed,
        unattended=speed <= 1,
    )
    run_and_report(
        graph,
        "Simulated sea",
        bridge.config,
        live_table=True,
        as_json=as_json,
        verbose=verbose,
        bridge=bridge,
    )


def replay(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Recordings, captures, images, plot files or a tap.")
    ],
    speed: Annotated[
        float | None,
        Option(
            min=0.001,
            metavar="X",
            help="Times real time; by default as fast as possible, or 1 with --display.",
        ),
    ] = None,
    plots: PlotsFile = None,
    targets: TargetsFile = None,
    alarms: AlarmsFile = None,
    geojson: GeoJsonFile = None,
    harvest: HarvestStore = None,
    model: ModelFile = None,
    config: ConfigFile = None,
    outputs: Annotated[
        bool, Option("--outputs", help="Use a live run's [output] and harvest store too.")
    ] = False,
    display: Display = None,
    port: Port = None,
    stream: StreamName = None,
    pixel_m: PixelSize = None,
    start: StartTime = None,
    in_process: Annotated[bool, Option("--in-process", help="Run every stage in this one process.")] = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Send recordings through the chain."""
    from sapri.chain import HARVESTED_KINDS, radar_chain
    from sapri.cli.displaying import Bridge
    from sapri.cli.running import run_and_report
    from sapri.cli.settings import configure
    from sapri.harvest.store import check_addable
    from sapri.inputs import playlist, replay_settings

    settings = configure(
        config,
        model,
        outputs=outputs,
        plots=plots,
        targets=targets,
        alarms=alarms,
        geojson=geojson,
        harvest=harvest,
    )
    files = playlist(inputs, stream, pixel_m, start)
    if harvest and files.kind not in HARVESTED_KINDS:
        raise InputError(f"{inputs[0]}: --harvest applies only to captures and recordings of radar video")
    if settings.harvest.store and files.kind in HARVESTED_KINDS:
        check_addable(settings.harvest.store)
    if files.saved:
        files.saved.check_feeds("tactical")
    settings = replay_settings(inputs, settings, recorded=config is None)
    bridge = None
    if display or (port is not None and display is None):
        if in_process or files.kind in ("image", "image tap"):
            raise InputError(f"the display cannot show {'a run --in-process' if in_process else 'images'}")
        bridge = Bridge.of(settings, config or inputs[0], True, port)
        settings, speed = bridge.config, speed or 1.0
    graph = radar_chain(
        files.open, settings, speed, kind=files.kind, await_s=AWAIT_BROWSER_S if bridge else 0
    )
    title = inputs[0].name if len(inputs) == 1 else f"{len(inputs)} files"
    if not run_and_report(
        graph,
        title,
        settings,
        live_table=bool(speed),
        in_process=in_process,
        as_json=as_json,
        verbose=verbose,
        bridge=bridge,
        linger=bool(bridge) and sys.stdout.isatty(),
    ):
        raise Exit(INTERRUPTED)
