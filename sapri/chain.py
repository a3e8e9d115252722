"""Wires the stages into the radar chain.

Each builder runs in its stage's own process and imports only what that stage needs.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from pipeline.errors import InputError
from pipeline.graph import Graph, Node
from pipeline.stage import Series, Source, Stage
from sapri.config import Config
from sapri.models import DEFAULT_MODEL
from sapri.recording.description import Description, describe
from stages import scenes
from stages.messages import MEASURES
from stages.model import Model, Part

Opener = Callable[[], Source]
Kind = Literal["video", "image", "plots", "recording", "tap", "image tap"]

VOTE_DEADLINE_S = 0.25
HARVESTED_KINDS = ("video", "recording")


def radar_chain(
    open_source: Opener,
    config: Config,
    speed: float | None = None,
    *,
    kind: Kind = "video",
    live: bool = False,
    unattended: bool = False,
    await_s: float = 0.0,
) -> Graph:
    """The whole chain, fed as fast as it can go, or at `speed` times real time.

    A `live` or `unattended` one never waits for a stage, and restarts one that fails.
    A paced one waits up to `await_s` for a browser.
    """
    unattended |= live
    model = _radar_model(config.recognition.model or DEFAULT_MODEL)
    if scenes.PART in model.parts and kind not in ("image", "image tap"):
        raise InputError(scenes.images_only(model))
    classifiers = [
        Node(f"classifier_{member}", partial(_classifier, model, member), ("features",))
        for member in model.members
    ]
    voters = ("features", *(node.name for node in classifiers))
    harvesters = []
    if config.harvest.store and kind in HARVESTED_KINDS:
        build = partial(_harvester, config.harvest.store, config, model, unattended)
        harvesters.append(Node("harvester", build, voters))
    return Graph(
        Node("acquisition", partial(_acquisition, open_source, kind, config, speed, await_s)),
        *_echo_finders(config, model),
        *_recorder_if_any(config),
        *classifiers,
        Node("combiner", partial(_combiner, model, unattended), voters),
        *harvesters,
        Node("tactical", partial(_tactical, config, live), ("combiner",)),
        live=unattended,
    )


def echo_chain(open_source: Opener, config: Config) -> Graph:
    """The chain as far as the features."""
    acquisition = Node("acquisition", partial(_acquisition, open_source, "video", config, None, 0.0))
    return Graph(acquisition, *_echo_finders(config))


def up_to(graph: Graph, stage: str) -> Graph:
    """A stage and those that feed it."""
    needed = {stage}
    for node in reversed(graph.stages):
        if node.name in needed:
            needed.update(node.inputs)
    return Graph(graph.source, *(node for node in graph.stages if node.name in needed))


def _echo_finders(config: Config, model: Model | None = None) -> list[Node]:
    parts = model.parts if model else {}
    if model and scenes.PART in parts:
        segmentation, features = partial(_scene_segmentation, model), partial(_scene_features, model)
    else:
        cut_out_px = int(parts.get("cut_outs", Part()).values.get("side_px", 0))
        segmentation, features = partial(_segmentation, config, cut_out_px), partial(_features)
    return [
        Node("segmentation", segmentation, ("acquisition",)),
        Node("features", features, ("segmentation",)),
    ]


def _radar_model(path: Path) -> Model:
    model = Model.load(path)
    if model.measures != MEASURES and scenes.PART not in model.parts:
        raise InputError(f"{path}: the model was not trained on the measures of radar echoes")
    return model


def _acquisition(
    open_source: Opener, kind: Kind, config: Config, speed: float | None, await_s: float
) -> Source:
    from stages.acquisition.pacing import Paced
    from stages.acquisition.stage import Acquisition

    source = open_source()
    if kind == "tap" and speed is not None:
        from sapri.taps.source import Ticked

        source = Ticked(source)
    if kind not in ("recording", "tap", "image tap"):
        source = Acquisition(source, config.acquisition)
    return source if speed is None else Paced(source, speed, await_s=await_s)


def _recorder_if_any(config: Config) -> list[Node]:
    if not config.recorder.directory:
        return []
    description = replace(describe(config), run_id=os.urandom(16).hex())  # one for all its restarts
    build = partial(_recorder, config.recorder.directory, config, description)
    return [Node("recorder", build, ("acquisition",))]


def _recorder(directory: Path, config: Config, description: Description) -> Stage:
    from sapri.recording.recorder import Recorder

    return Recorder(directory, config.recorder, description)


def _segmentation(config: Config, cut_out_px: int) -> Stage:
    from stages.segmentation.images import CutOuts
    from stages.segmentation.stage import Segmenter

    lat, lon = config.acquisition.site_lat, config.acquisition.site_lon
    site = None if lat is None or lon is None else (lat, lon)
    segmenter = Segmenter(config.segmentation, config.plots, site)
    return Series(CutOuts(2 * cut_out_px), segmenter) if cut_out_px else segmenter


def _features() -> Stage:
    from stages.features.stage import FeatureExtractor

    return FeatureExtractor()


def _scene_segmentation(model: Model) -> Stage:
    from stages.segmentation.scenes import SceneSegmenter

    return SceneSegmenter(model)


def _scene_features(model: Model) -> Stage:
    from stages.features.scenes.stage import SceneFeatures

    return SceneFeatures(model)


def _classifier(model: Model, member: str) -> Stage:
    from stages.classifiers.stage import Classifier

    return Classifier(model, member)


def _combiner(model: Model, live: bool) -> Stage:
    from stages.combiner.stage import Combiner

    amend = None
    if "screen" in model.parts:  # it was learned from a harvest
        from sapri.learning.amendments import Amendments

        amend = Amendments(model)
    return Combiner(model, VOTE_DEADLINE_S if live else None, amend)


def _harvester(store: Path, config: Config, model: Model, live: bool) -> Stage:
    from sapri.harvest.stage import Harvester

    return Harvester(store, config, _combiner(model, live), live)


def _tactical(config: Config, live: bool) -> Stage:
    from stages.tactical.ais.stage import AisFusion
    from stages.tactical.alarms.stage import Alarms
    from stages.tactical.board import TargetBoard
    from stages.tactical.outputs.stage import outputs
    from stages.tactical.tracking.stage import Tracker

    chart = None
    if config.plots.coastline:
        from stages.segmentation.coastline import Coastline

        chart = Coastline(config.plots.coastline).covers
    return Series(
        Tracker(config.tracker),
        AisFusion(config.ais, config.plots.blank_sectors_deg, chart),
        Alarms(config.alarms, config.tracker.max_tracks, live),
        TargetBoard(),
        outputs(config.output, live=live),
    )
