"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pipeline.errors import InputError

AsJson = Annotated[bool, Option("--json", help="Report as JSON.")]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="Settings, in TOML.")]
ModelFile = Annotated[Path | None, Option("--model", metavar="FILE", help="In place of the shipped model.")]
PlotsFile = Annotated[Path | None, Option("--plots", metavar="FILE", help="Write each echo, as JSON Lines.")]
TargetsFile = Annotated[
    Path | None, Option("--targets", metavar="FILE", help="Write each track once a turn, as JSON Lines.")
]
AlarmsFile = Annotated[
    Path | None, Option("--alarms", metavar="FILE", help="Write each change of an alarm, as JSON Lines.")
]
GeoJsonFile = Annotated[
    Path | None, Option("--geojson", metavar="FILE", help="Write the tracks as GeoJSON, at the end.")
]
HarvestStore = Annotated[
    Path | None, Option("--harvest", metavar="STORE", help="Add the echoes that AIS names to this file.")
]
Verbose = Annotated[bool, Option("--verbose", help="Log details, and the traceback of a stage that fails.")]
StreamName = Annotated[
    str | None, Option("--stream", metavar="ADDRESS:PORT", help="Which video stream; by default the busiest.")
]
StartTime = Annotated[
    str | None,
    Option(
        "--from", metavar="TIME", help="Where to begin a recording: seconds from its start, or an ISO time."
    ),
]
PixelSize = Annotated[
    float | None,
    Option("--pixel-m", min=0.001, max=1e5, metavar="M", help="Pixel spacing of images, in metres."),
]
Display = Annotated[
    bool | None,
    Option("--display/--no-display", help="Serve the radar display to a browser.", show_default=False),
]
Port = Annotated[
    int | None,
    Option(min=0, max=65535, metavar="N", help="The display's port: 8470 if it is free, or 0 for any."),
]
ClassColumn = Annotated[
    str | None, Option(metavar="NAME", help="The table's class column, or its number; by default the last.")
]
GroupColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column that says which samples are of one vessel.")
]
RunId = Annotated[str | None, Option("--run", metavar="ID", help="Which chain, if several are running.")]


def refuse_options(path: Path, kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"{path}: --{name.replace('_', '-')} does not apply to {kind}")
