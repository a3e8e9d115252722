"""The command that finds a radar's bearing and range error, and its antenna's place."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from pipeline.errors import InputError
from sapri.cli.options import AsJson, ConfigFile, StreamName

if TYPE_CHECKING:
    from sapri.harvest.alignment import Alignment, Correction
    from sapri.harvest.store import Harvest


def align(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="A harvest store, or recordings with AIS.")
    ],
    config: ConfigFile = None,
    stream: StreamName = None,
    as_json: AsJson = False,
) -> None:
    """Measure the radar's bearing, range and antenna errors against AIS, and print the settings for them."""
    from sapri.harvest.alignment import alignment
    from sapri.harvest.store import is_database, read_store
    from stages.tactical.ais.offsets import LEAST_VESSELS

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
            f"{LEAST_VESSELS} that agree. Harvest for longer among traffic, with a heading and a position"
        )
    if as_json:
        forward, starboard = found.antenna_m or (None, None)
        corrections = {
            "bearing_correction_deg": found.bearing_deg,
            "range_correction_m": found.range_m,
            "range_share": found.range_share,
            "antenna_forward_m": forward,
            "antenna_starboard_m": starboard,
        }
        report = {key: each and each._asdict() for key, each in corrections.items()}
        verdicts = {"antenna_misplaced": found.is_misplaced, "told_apart": found.is_told_apart}
        counts = {"echoes": len(harvest), "vessels": vessels, "usual_range_m": found.usual_range_m}
        print(json.dumps(counts | report | verdicts))
        return
    print(
        f"# From {len(harvest):,} echoes of {vessels:,} vessels. These replace any corrections that are set."
    )
    print("\n".join(_settings(found)))


def _settings(found: "Alignment") -> Iterator[str]:
    """What the echoes do not bear out is a comment."""
    yield "[acquisition]"
    yield _line("bearing_correction_deg", found.bearing_deg, 2)
    in_doubt = bool(found.antenna_m) and not found.is_told_apart
    yield "# " * (in_doubt and not found.range_m.is_clear) + _line("range_correction_m", found.range_m, 1)
    if found.range_share.is_clear:
        yield (
            f"# That is at {found.usual_range_m:,.0f} m. It changes by "
            f"{1000 * found.range_share.value:+.0f} m a kilometre, which no setting corrects."
        )
    if not found.antenna_m:
        yield "# This store has no headings, so a misplaced antenna cannot be told from a range error."
        return
    if in_doubt:
        yield "# A misplaced antenna cannot be told from a range error without more vessels all round."
    if not found.is_misplaced:
        yield "# Nothing shows that the antenna's place is set wrong."
    for key, each in zip(("antenna_forward_m", "antenna_starboard_m"), found.antenna_m, strict=True):
        yield "# " * (not found.is_misplaced) + _line(key, each, 1)


def _line(key: str, correction: "Correction", digits: int) -> str:
    shown = max(correction.margin, 10**-digits)  # never "give or take 0.00"
    remark = ", so it cannot be told from 0" * (not correction.is_clear)
    return f"{key} = {correction.value:z.{digits}f}  # give or take {shown:.{digits}f} (95%){remark}"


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
