"""How well a model finds ships in scenes that it was not trained on."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, Final

import numpy as np

from pipeline.stage import Series
from sapri.datasets.scenes import LabelledScene
from sapri.training import Dataset, Recipe, classify
from sapri.training.scenes import matched, train_on_scenes
from stages.features.scenes.stage import SceneFeatures
from stages.messages import Boxes, Features, Floats, Image
from stages.model import Model
from stages.scenes import SHIP
from stages.segmentation.scenes import SceneSegmenter

PARTS: Final = 5


def evaluate_scenes(
    scenes: Sequence[LabelledScene], recipe: Recipe, repeats: int, seed: int, on_split: Callable[[], None]
) -> dict[str, Any]:
    """Each repeat holds out another fifth of the scenes. The counts of all repeats are pooled."""
    random, tested, claims = np.random.default_rng(seed), [], []
    for repeat in range(repeats):
        if repeat % PARTS == 0:
            part = random.permutation(len(scenes)) % PARTS
        held = part == repeat % PARTS
        model = train_on_scenes(list(compress(scenes, ~held)), recipe, seed + repeat).model
        unseen = list(compress(scenes, held))
        tested += unseen
        claims += find_ships(model, unseen)
        on_split()
    return scores(tested, claims)


def find_ships(model: Model, scenes: Sequence[LabelledScene]) -> list[Floats]:
    """With the chain's own stages."""
    stages, found = Series(SceneSegmenter(model), SceneFeatures(model)), []
    for scene in scenes:
        (features,) = stages.process(Image(str(scene.path), scene.pixels, math.nan))
        assert isinstance(features, Features)
        assert isinstance(features.plots, Boxes)
        boxes = features.plots.box
        if len(boxes):
            answers = classify(
                model, Dataset(model.measures, features.measures, None, features.chips, unit="px")
            )
            boxes = boxes[answers.label == model.classes.index(SHIP)]
        found.append(boxes)
    return found


def scores(scenes: Sequence[LabelledScene], claims: Sequence[Floats]) -> dict[str, Any]:
    """For all scenes, and for open sea and land where the scenes say which they are."""
    counts = np.array(
        [(matched(own, s.ships).sum(), len(own), len(s.ships)) for s, own in zip(scenes, claims, strict=True)]
    )
    kinds = {
        "all": [True] * len(scenes),
        "open_sea": [scene.land is False for scene in scenes],
        "with_land": [scene.land is True for scene in scenes],
    }
    return {name: _score(sum(of), *counts[of].sum(axis=0).tolist()) for name, of in kinds.items() if any(of)}


def _score(scenes: int, hits: int, claimed: int, ships: int) -> dict[str, float]:
    return {
        "scenes": scenes,
        "ships": ships,
        "precision": round(hits / max(claimed, 1), 3),
        "recall": round(hits / max(ships, 1), 3),
        "f1": round(2 * hits / max(claimed + ships, 1), 3),
    }
