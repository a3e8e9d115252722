"""Lays the command line over the configuration file, and checks the files that a run would write."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import structlog

from pipeline.errors import InputError, file_faults
from pipeline.files import check_replaceable, head_of
from sapri.config import Config, is_for_a_radar, load_config
from sapri.harvest.store import check_target
from stages.tactical.outputs.line_file import is_stdout
from stages.tactical.outputs.settings import OutputSettings


def configure(
    path: Path | None,
    model: Path | None = None,
    usual_model: Path | None = None,
    *,
    live: bool = False,
    outputs: bool = True,
    harvest: Path | None = None,
    **files: Path | None,
) -> Config:
    """Without `outputs`, those of a live run's file are left alone."""
    config = load_config(path, live=live)
    if path and not outputs and (not path.is_file() or is_for_a_radar(path)):
        config = _without_outputs(config, path)
    recognition = replace(config.recognition, model=model or config.recognition.model or usual_model)
    given: dict[str, Any] = {name: file for name, file in files.items() if file}
    output = replace(config.output, **given)
    if live and output.geojson:
        raise InputError(f"{path}: output.geojson is for replays, since a live run has no end")
    written = [*output.line_files, *filter(None, [output.geojson])]
    for index, file in enumerate(written):
        _refuse_to_share(file, [*written[:index], config.plots.coastline])
        with file_faults(file, "write"):
            if file.is_file() and not is_stdout(file):
                check_replaceable(file, "JSON Lines", _is_json)
    if store := harvest or config.harvest.store:
        _refuse_to_share(store, [*written])
        check_target(store)
    return replace(
        config, recognition=recognition, output=output, harvest=replace(config.harvest, store=store)
    )


def _without_outputs(config: Config, path: Path | None) -> Config:
    """Old or simulated targets must reach neither the plotter, nor the recordings, nor the harvest."""
    if config.output != OutputSettings() or config.harvest.store or config.recorder.directory:
        structlog.get_logger().warning(
            f"{path}: is a live run's, so its outputs are used only with --outputs"
        )
    recorder, harvest = replace(config.recorder, directory=None), replace(config.harvest, store=None)
    return replace(config, output=OutputSettings(), recorder=recorder, harvest=harvest)


def _refuse_to_share(path: Path, others: list[Path | None]) -> None:
    if any(other and other.resolve() == path.resolve() for other in others):
        raise InputError(f"{path}: is in other use in this run, and each output needs a file of its own")


def _is_json(path: Path) -> bool:
    head = head_of(path, 4096)
    is_named_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return b"\0" not in head and (is_named_json or head[:1] in (b"", b"{"))
