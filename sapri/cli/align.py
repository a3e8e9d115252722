"""The command that finds a radar's bearing and range error."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from pipeline.errors import InputError
from sapri.cli.options import AsJson, ConfigFile, StreamName

if TYPE_CHECKING:
    from sapri.harvest.store import Harvest


def align(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="A harvest store, or recordings with AIS.")
    ],
    config: ConfigFile = None,
    stream: StreamName = None,
    as_json: AsJson = False,
) -> None:
    """Measure the radar's bearing and range error against AIS. Prints the settings that correct it."""
    from sapri.harvest.alignment import LEAST_VESSELS, alignment
    from sapri.harvest.store import is_database, read_store

    if stores := [path for path in inputs if is_database(path)]:
        if len(inputs) > 1 or config or stream:
            raise InputError(
                f"{stores[0]}: a harvest store goes alone, without --config, --stream or other files"
            )
        harvest = read_store(stores[0])
    else:
        harvest = _harvested(inputs, config, stream)
    vessels = len(set(harvest.mmsi.tolist()))
    if not (found := alignment(harvest)):
        raise InputError(
            f"{inputs[0]}: too little to tell: {vessels} AIS vessels were matched to echoes, and it takes "
            f"{LEAST_VESSELS}. Harvest for longer among traffic, with a heading and a position"
        )
    corrections = {"bearing_correction_deg": found.bearing_deg, "range_correction_m": found.range_m}
    if as_json:
        report = {key: each._asdict() for key, each in corrections.items()}
        print(json.dumps({"echoes": len(harvest), "vessels": vessels, **report}))
        return
    print(
        f"# From {len(harvest):,} echoes of {vessels:,} vessels. These replace any corrections that are set."
    )
    print("[acquisition]")
    for (key, (value, margin)), digits in zip(corrections.items(), (2, 1), strict=True):
        remark = ", so it cannot be told from 0" * (abs(value) <= margin)
        shown = max(margin, 10**-digits)  # never "give or take 0.00"
        print(f"{key} = {value:z.{digits}f}  # give or take {shown:.{digits}f} (95%){remark}")


def _harvested(inputs: list[Path], config: Path | None, stream: str | None) -> "Harvest":
    from pipeline.in_process import run_in_process
    from sapri.chain import HARVESTED_KINDS, radar_chain, up_to
    from sapri.config import load_config
    from sapri.harvest.store import read_store
    from sapri.inputs import playlist, replay_settings

    files = playlist(inputs, stream)
    if files.kind not in HARVESTED_KINDS:
        raise InputError(f"{inputs[0]}: is neither a harvest store nor radar video")
    settings = load_config(config)
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "harvest.db")
        settings = replace(settings, harvest=replace(settings.harvest, store=store))
        settings = replay_settings(inputs, settings, recorded=config is None)
        run_in_process(up_to(radar_chain(files.open, settings, kind=files.kind), "harvester"))
        return read_store(store)
