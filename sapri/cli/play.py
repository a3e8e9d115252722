"""The commands that run the chain."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sapri.cli.options import (
    AlarmsFile,
    AsJson,
    ConfigFile,
    GeoJsonFile,
    ModelFile,
    PixelSize,
    PlotsFile,
    StartTime,
    StreamName,
    TargetsFile,
    Verbose,
)

INTERRUPTED = 130


def demo(
    turns: Annotated[int | None, Option(min=1, metavar="N", help="End after N turns of the antenna.")] = None,
    speed: Annotated[float, Option(min=0.001, metavar="X", help="Times real time.")] = 1.0,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives another sea.")] = 0,
    plots: PlotsFile = None,
    targets: TargetsFile = None,
    alarms: AlarmsFile = None,
    geojson: GeoJsonFile = None,
    model: ModelFile = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Watch simulated ships being detected, classified and tracked. Ctrl-C ends it."""
    from sapri.chain import radar_chain
    from sapri.cli.running import configure, run_and_report
    from sapri.models import TYPES_MODEL
    from sapri.simulator import FINE_RADAR, FINE_SCALE, Simulation, demo_scene

    settings = configure(
        config, model, TYPES_MODEL, plots=plots, targets=targets, alarms=alarms, geojson=geojson
    )
    graph = radar_chain(
        partial(Simulation, demo_scene(seed, FINE_SCALE), FINE_RADAR, turns),
        settings,
        speed,
        unattended=speed <= 1,
    )
    run_and_report(graph, "Simulated sea", settings, live_table=True, as_json=as_json, verbose=verbose)


def replay(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Recordings, captures, images or plot files, in order.")
    ],
    speed: Annotated[
        float | None, Option(min=0.001, metavar="X", help="Times real time; by default as fast as possible.")
    ] = None,
    plots: PlotsFile = None,
    targets: TargetsFile = None,
    alarms: AlarmsFile = None,
    geojson: GeoJsonFile = None,
    model: ModelFile = None,
    config: ConfigFile = None,
    stream: StreamName = None,
    pixel_m: PixelSize = None,
    start: StartTime = None,
    in_process: Annotated[bool, Option("--in-process", help="Run every stage in this one process.")] = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Send recordings through the chain."""
    from sapri.chain import radar_chain
    from sapri.cli.running import configure, run_and_report
    from sapri.inputs import playlist, replay_settings

    settings = configure(config, model, plots=plots, targets=targets, alarms=alarms, geojson=geojson)
    files = playlist(inputs, stream, pixel_m, start)
    settings = replay_settings(inputs, settings, recorded=config is None)
    graph = radar_chain(files.open, settings, speed, kind=files.kind)
    title = inputs[0].name if len(inputs) == 1 else f"{len(inputs)} files"
    if not run_and_report(
        graph,
        title,
        settings,
        live_table=bool(speed),
        in_process=in_process,
        as_json=as_json,
        verbose=verbose,
    ):
        raise Exit(INTERRUPTED)
