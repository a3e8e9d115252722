"""Taps a chain that runs on files in this process, and so misses nothing."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pipeline.graph import Graph
from pipeline.in_process import outputs_of
from pipeline.messages import End
from pipeline.stage import Source
from sapri.chain import radar_chain, up_to
from sapri.config import Config, RecognitionSettings, load_config
from sapri.harvest.settings import HarvestSettings
from sapri.inputs import playlist, replay_settings
from sapri.taps.live import check_stage
from sapri.taps.source import TapSource
from sapri.taps.stream import Companion, Gap, Losses, Origin, Stream
from stages.tactical.outputs.settings import OutputSettings


def play(
    paths: Sequence[Path],
    stage: str,
    config: Path | None = None,
    model: Path | None = None,
    *,
    stream: str | None = None,
    pixel_m: float | None = None,
    start: str | None = None,
    drawn: bool = False,
) -> tuple[Origin, Stream]:
    """Refuses bad input at once. No later stage runs, and no configured output is sent or written."""
    settings = quiet_settings(config, model)
    files = playlist(paths, stream, pixel_m, start)
    if files.saved and files.saved.origin.stage == stage:
        return files.saved.origin, TapSource(files.saved.path).with_notes()
    settings = replay_settings(paths, settings, recorded=config is None)
    source = files.open()
    graph = radar_chain(lambda: source, settings, kind=files.kind)
    check_stage(stage, tuple(node.name for node in graph.nodes))
    if files.saved:
        files.saved.check_feeds(stage)
    return Origin.of(stage, settings), _outputs(up_to(graph, stage), stage, source, drawn)


def quiet_settings(config: Path | None, model: Path | None) -> Config:
    """Without the configuration's outputs and harvest."""
    settings = replace(load_config(config), output=OutputSettings(), harvest=HarvestSettings())
    return replace(settings, recognition=RecognitionSettings(model)) if model else settings


def _outputs(graph: Graph, stage: str, source: Source, drawn: bool) -> Stream:
    """What a saved tap lacks, its descendants lack too."""
    companion = Companion(stage, drawn=drawn)
    losses = source.losses if isinstance(source, TapSource) else Losses(ended=True)
    late = missed = 0
    with closing(outputs_of(graph, {stage, companion.stage or stage})) as outputs:
        for sender, message in outputs:
            if (losses.late, losses.missed) != (late, missed):
                yield Gap(losses.late - late, losses.missed - missed)
                late, missed = losses.late, losses.missed
            yield from [message] if sender == stage else companion.notes(message)
    if losses.ended and not losses.damaged:
        yield End()
