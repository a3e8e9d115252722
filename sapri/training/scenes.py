"""From scenes with boxes to a model that finds ships in others."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Final

import numpy as np

from pipeline.errors import InputError
from sapri.datasets.scenes import LabelledScene
from sapri.training.committee import quietly
from sapri.training.dataset import Dataset
from sapri.training.ensemble import train_members
from sapri.training.recipe import DEFAULT, GateRecipe, Recipe
from sapri.training.scene_rounds import COURSES, scene_of, train_round
from stages.combiner import operating_point
from stages.features.scenes.finalists import SCENE_MEASURES, finalists
from stages.features.scenes.looks import Look
from stages.features.scenes.rounds import LEAST_SCORE, ROUNDS, Field, to_parts
from stages.messages import NON_VESSEL, Flags, Floats
from stages.model import Model, Part
from stages.scenes import MATCH, PART, TRAITS, Detector, overlaps, picture_of
from stages.segmentation.candidates import find_candidates

FOLDS: Final = 4
RUN: Final = 8  # so many scenes in a row share a fold, since neighbours often show the same place
LEAST_SCENES: Final = 8  # with ships
FEW_FALSE_ALARMS: Final = 200
DECOY: Final = (0.0, 0.0, 8.0, 8.0)
THREADS: Final = 2


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    claims: list[Floats]  # for each scene, the ships that were found in it out of fold


def train_on_scenes(scenes: Sequence[LabelledScene], recipe: Recipe = DEFAULT, seed: int = 0) -> Trained:
    with_ships = np.cumsum([len(scene.ships) > 0 for scene in scenes])
    if with_ships[-1] < LEAST_SCENES:
        raise InputError(f"training needs {LEAST_SCENES} scenes with ships, and there are {with_ships[-1]}")
    runs = with_ships // np.clip(with_ships[-1] // (8 * FOLDS), 1, RUN)
    detector, rounds, seed = Detector(), [], seed % 2**31

    def candidates(scene: LabelledScene) -> Field:
        return Field.of(*find_candidates(picture_of(scene.pixels, str(scene.path)), detector))

    pool = ThreadPoolExecutor(THREADS)
    with quietly():
        try:
            fields = list(pool.map(candidates, scenes))
            for number, course in enumerate(COURSES):
                networks, fields = train_round(course, scenes, fields, runs % FOLDS, seed + 10 * number, pool)
                rounds.append(networks)
        finally:
            pool.shutdown(cancel_futures=True)
        boxes, dataset = _finalists(scenes, fields)
        if np.count_nonzero(dataset.labels == NON_VESSEL) < FEW_FALSE_ALARMS:
            boxes, dataset = _finalists(scenes, list(map(_with_decoy, fields)))

    owners = np.repeat(np.arange(len(scenes)), list(map(len, boxes)))
    committee = train_members(
        replace(dataset, groups=runs[owners]), replace(recipe, gate=GateRecipe(0)), seed
    )
    model, score = committee.model(), committee.out_of_fold().scores[:, 1]
    least = best_threshold(score, committee.labels == 1, sum(len(scene.ships) for scene in scenes))
    parts = {PART: Part(asdict(detector)), operating_point.PART: Part({"least_score": least})}
    claims = [own[score[owners == index] >= least] for index, own in enumerate(boxes)]
    return Trained(replace(model, parts=model.parts | parts | to_parts(rounds)), claims)


def matched(boxes: Floats, ships: Floats) -> Flags:
    """The boxes that have found a ship, one to one."""
    from scipy.optimize import linear_sum_assignment

    close = overlaps(boxes, ships) >= MATCH
    rows, columns = linear_sum_assignment(close, maximize=True)
    return np.isin(np.arange(len(boxes)), rows[close[rows, columns]])


def best_threshold(score: Floats, is_ship: Flags, ships: int) -> float:
    """The middle of the thresholds whose F1 is near the best: the very best is mostly chance."""
    tried = np.linspace(0.02, 0.98, 97)
    claimed = score >= tried[:, None]
    f1 = 2 * (claimed & is_ship).sum(axis=1) / (claimed.sum(axis=1) + ships)
    return float(np.median(tried[f1 >= f1.max() - 0.002]))


def _with_decoy(field: Field) -> Field:
    """In clean scenes no false alarm lasts the rounds, and the ensemble must still learn what one is."""
    traits, scores = np.zeros((1, TRAITS), np.float32), np.full((1, ROUNDS), LEAST_SCORE, np.float32)
    boxes = np.vstack((field.boxes, DECOY))
    return Field(boxes, np.vstack((field.traits, traits)), np.vstack((field.scores, scores)))


def _finalists(scenes: Sequence[LabelledScene], fields: Sequence[Field]) -> tuple[list[Floats], Dataset]:
    boxes, parts = [], []
    for labelled, field in zip(scenes, fields, strict=True):
        scene = scene_of(labelled)
        own, measures = finalists(scene, field)
        boxes.append(own)
        parts.append((measures, matched(own, labelled.ships), Look(scene, own).chips()))
    rows, is_ship, chips = map(np.concatenate, zip(*parts, strict=True))
    labels = np.array(operating_point.CLASSES)[is_ship.astype(int)]
    return boxes, Dataset(SCENE_MEASURES, rows, labels, chips, unit="px", name="the scenes' candidates")
